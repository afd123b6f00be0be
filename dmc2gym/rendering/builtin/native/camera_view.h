// What a camera, or its image in the mirror, has on screen. Pixel rows count from the bottom.
#pragma once

#include <cstdint>
#include <vector>

#include "aligned_vector.h"
#include "object.h"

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

// A primitive that the rays of some pixels may hit.
struct HitCandidate {
  const Object* object;
  Rays rays;                     // in the object's unit coordinates
  int left, right, bottom, top;  // those pixels; right and top are just outside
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
  // Culls and sorts the objects. `mirror` is null for the camera's own view, and `viewer` is the
  // real camera's position in either case. With `all_opaque`, transparency is ignored.
  void prepare(const Rays& rays, float near, float far, int width, int height,
               const std::vector<Object>& objects, const Object* mirror, Vec3 viewer,
               bool all_opaque);

  Rays rays;
  Projection projection;
  int width = 0;
  int height = 0;
  const Object* mirror = nullptr;
  std::vector<HitCandidate> opaque;
  std::vector<HitCandidate> transparent;  // from near to far
  TriangleBuffer triangles;
};

}  // namespace dmc2gym
