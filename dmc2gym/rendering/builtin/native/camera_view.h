// What a camera, or its image in the mirror, has on screen. Pixel rows count from the bottom.
#pragma once

#include <cstdint>
#include <vector>

#include "object.h"
#include "triangle.h"

namespace dmc2gym {

constexpr int kMaxSamples = 4;  // in a pixel
constexpr int kNoObject = -1;   // in place of an Object's index

// Where a pixel's samples lie, from its lower left corner.
struct SamplePattern {
  int count;
  float x[kMaxSamples];
  float y[kMaxSamples];
};

// A primitive that the rays of some pixels may hit.
struct HitCandidate {
  const Object* object;
  Rays rays;                     // in the object's unit coordinates
  int left, right, bottom, top;  // those pixels; right and top are just outside
};

// For each sample of a band of rows, the nearest triangle.
struct TriangleBuffer {
  size_t at(int sample, int x, int y) const {
    return (static_cast<size_t>(sample) * rows + (y - bottom)) * stride + x;
  }

  int bottom = 0;
  int rows = 0;
  int stride = 0;
  std::vector<float> depth;
  std::vector<int32_t> object_index;
  std::vector<int32_t> face;
};

struct CameraView {
  // Culls and sorts the objects. `mirror` is null for the camera's own view, and `viewer` is the
  // real camera's position in either case. With `all_opaque`, transparency is ignored.
  void prepare(const Rays& rays, float near, float far, int width, int height,
               const std::vector<Object>& objects, const Object* mirror, Vec3 viewer,
               bool all_opaque);
  // Fills `triangles` for the rows from `bottom` to `top`.
  void rasterize(int bottom, int top, const SamplePattern& pattern);

  Rays rays;
  Projection projection;
  int width = 0;
  int height = 0;
  const Object* mirror = nullptr;
  std::vector<HitCandidate> opaque;
  std::vector<HitCandidate> transparent;  // from near to far
  std::vector<const Object*> meshes;
  std::vector<std::vector<ProjectedVertex>> mesh_vertices;  // for each of `meshes`
  TriangleBuffer triangles;
};

}  // namespace dmc2gym
