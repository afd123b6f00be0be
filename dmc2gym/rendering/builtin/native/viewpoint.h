// What a camera, or its image in the mirror, has before it. Pixel rows count from the bottom.
#pragma once

#include <cstdint>
#include <vector>

#include "object.h"
#include "triangle.h"

namespace dmc2gym {

constexpr int kSamples = 4;
constexpr int kNobody = -1;

struct SamplePattern {
  int count;
  float x[kSamples], y[kSamples];  // inside a pixel
};

// The rays through an image: the one at (x, y) runs along corner + x * across + y * upward. Its
// parameter is the depth.
struct Rays {
  Vec3 origin, corner, across, upward;

  Rays in(const Mat3& rows, Vec3 centre) const {
    return {rows * (origin - centre), rows * corner, rows * across, rows * upward};
  }
};

struct Sighting {
  const Object* object;
  Rays rays;  // in the object's unit coordinates
  int left, right, bottom, top;  // pixels; right and top are outside
};

// For each sample of a band of rows, the nearest triangle.
struct TriangleBuffer {
  size_t at(int sample, int x, int y) const {
    return (static_cast<size_t>(sample) * rows + (y - bottom)) * stride + x;
  }

  int bottom = 0, rows = 0, stride = 0;
  std::vector<float> depth;
  std::vector<int32_t> owner, face;
};

struct Viewpoint {
  // `mirror` is null for the camera itself.
  void prepare(const Rays& rays, float near, float far, int width, int height,
               const std::vector<Object>& objects, const Object* mirror, Vec3 viewer,
               bool all_opaque);
  void rasterize(int bottom, int top, const SamplePattern& samples);

  Rays rays;
  Projection projection;
  int width = 0, height = 0;
  const Object* mirror = nullptr;
  std::vector<Sighting> solid, see_through;  // primitives; those seen through run from near to far
  std::vector<const Object*> meshes;
  std::vector<std::vector<ProjectedVertex>> mesh_vertices;
  TriangleBuffer triangles;
};

}  // namespace dmc2gym
