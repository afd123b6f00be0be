// What a camera, or its image in the mirror, has on screen. Pixel rows count from the bottom.
#pragma once

#include <cstdint>
#include <vector>

#include "triangles/aligned_vector.h"
#include "flat/format.h"
#include "preparing/object.h"

namespace dmc2gym {

constexpr int kMaxSamples = 4;  // in a pixel

// In place of an Object's index.
constexpr int kNoObject = -1;
constexpr int kSomeMesh = -2;  // the TriangleBuffer says which

// Where a pixel's samples lie, from its lower left corner.
struct SamplePattern {
  int count;
  float x[kMaxSamples];
  float y[kMaxSamples];
};

// Some pixels of a frame. `right` and `top` are just outside.
struct PixelBox {
  int left, right, bottom, top;
};

// A primitive or a transparent mesh that the rays of some pixels may hit.
struct HitCandidate : PixelBox {
  const Object* object;
  Rays rays;            // in the object's unit coordinates
  bool inside = false;  // whether it stands for where the rays leave the object
};

// A triangle of a transparent mesh, which may hold samples of some pixels.
struct TransparentFace : PixelBox {
  int32_t number;   // as Object::first_triangle counts
  Vec3 corners[3];  // in clip coordinates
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
  AlignedVector<int32_t> triangle;  // its number, as Object::first_triangle counts
};

struct CameraView {
  // Culls and sorts the objects of `scene`. `mirror` is null for the camera's own view, and
  // `viewer` is the real camera's position in either case.
  void prepare(const Scene& scene, const Format& format, const Rays& rays,
               const std::vector<Object>& objects, const Object* mirror, Vec3 viewer);

  // Whether an object is drawn over the others, and not in their place.
  bool blends(const Object& object) const { return object.transparent && !all_opaque; }

  Rays rays;
  Projection projection;
  int width = 0;
  int height = 0;
  bool all_opaque = false;
  bool cull_face = true;
  const Object* mirror = nullptr;
  std::vector<HitCandidate> opaque;
  std::vector<HitCandidate> transparent;  // from near to far
  TriangleBuffer triangles;
  std::vector<TransparentFace> transparent_faces;  // of the same band of rows, by rising number
};

}  // namespace dmc2gym
