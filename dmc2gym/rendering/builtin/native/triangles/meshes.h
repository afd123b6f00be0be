// The triangles of all a scene's meshes. They lie outside its record, and only the CPU draws them.
#pragma once

#include <vector>

#include "flat/scene.h"
#include "scene/scene.h"
#include "triangles/aligned_vector.h"
#include "triangles/triangle_shadows.h"

namespace dmc2gym {

// A triangle of a transparent mesh, which may hold samples of some pixels.
struct TransparentFace {
  Rectangle pixels;  // its right and top are just outside
  int32_t number;    // as PlacedMesh::first_triangle counts
  Vec3 corners[3];   // in clip coordinates
};

// For each sample of a band of rows, the nearest triangle.
struct TriangleBuffer {
  // Makes it empty, for the rows from `bottom` to `top`.
  void clear(int bottom, int top, int width, int sample_count);
  // Of a pixel's first sample, which the others follow.
  size_t at(int x, int y) const { return (static_cast<size_t>(y - bottom) * stride + x) * samples; }

  int bottom = 0;
  int stride = 0;
  int samples = 0;
  Rectangle drawn;  // no pixel outside it has a triangle; its right and top are just outside
  AlignedVector<float> depth;
  AlignedVector<int32_t> triangle;  // its number, as PlacedMesh::first_triangle counts
};

// What one CameraView has of the meshes, in a band of rows.
class MeshView {
 public:
  // Makes it empty, for the rows from `bottom` to `top`.
  void clear(int bottom, int top, int width, int sample_count);
  // The transparent faces that reach some rows. It remembers them until it is asked for others.
  const std::vector<const TransparentFace*>& faces_in_rows(int bottom, int top);

  TriangleBuffer buffer;
  std::vector<TransparentFace> transparent_faces;  // by rising number

 private:
  std::pair<int, int> rows_;
  std::vector<const TransparentFace*> faces_in_rows_;
};

// Its memory is reused from frame to frame.
class Meshes {
 public:
  // Lists the meshes in `placed`, and empties the rest. The simd_*.h files then fill it all in.
  void make_room(const Scene& scene, const FlatScene& flat);

  bool empty() const { return placed.empty(); }
  // The mesh that has the triangle of this number.
  const PlacedMesh& owner_of(int32_t triangle) const;
  // The object must be a drawable mesh.
  const PlacedMesh& of(const Object& object) const;

  std::vector<PlacedMesh> placed;  // in the order of their objects, and of their triangles
  std::vector<Cluster> clusters;
  MeshView direct;
  MeshView reflected;
  TriangleShadows shadows[kMaxLights];

 private:
  std::vector<Quad> vectors_;  // the vertices of every mesh, and the normals of every skin
};

}  // namespace dmc2gym
