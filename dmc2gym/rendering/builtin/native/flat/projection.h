// From the world to an image, and back.
#pragma once

#include "flat/vec3.h"

namespace dmc2gym {

// A bounding box in an image. It starts empty.
struct Rectangle {
  float left = kInfinity;
  float right = -kInfinity;
  float bottom = kInfinity;
  float top = -kInfinity;

  bool empty() const { return !(left <= right && bottom <= top); }

  // These widen it to include a point, or another rectangle.
  void add(float x, float y) { add({x, x, y, y}); }
  void add(const Rectangle& other) {
    left = std::min(left, other.left);
    right = std::max(right, other.right);
    bottom = std::min(bottom, other.bottom);
    top = std::max(top, other.top);
  }

  Rectangle intersect(const Rectangle& other) const {
    return {std::max(left, other.left), std::min(right, other.right),
            std::max(bottom, other.bottom), std::min(top, other.top)};
  }
};

// The points (x, y) of an image for which |x * normal_x + y * normal_y - middle| <= half_width.
// It starts as the whole image.
struct Strip {
  float normal_x = 0;
  float normal_y = 0;
  float middle = 0;
  float half_width = kInfinity;
};

// What lies in both. A limb that runs aslant fills little of its bounds, but most of its strip.
struct Outline {
  Rectangle bounds;
  Strip strip;
};

// The view of a camera or a light.
struct Projection {
  Vec3 origin;
  Mat3 rows;
  float near = 0;
  float far = 0;
  bool parallel = false;  // orthographic, as a directional light's is

  // Gives clip coordinates (X, Y, depth). The point lies at (X, Y) / depth in the image, or at
  // (X, Y) if the projection is parallel.
  Vec3 to_clip(Vec3 point) const { return rows * (point - origin); }
};

// The rays through an image, whose pixel (x, y) is the vector corner + x * across + y * upward.
// That is its ray's direction from `origin`. But if the rays are parallel, it is the offset from
// `origin` at which its ray starts along `forward`. Either way a ray's parameter is the depth.
struct Rays {
  Vec3 origin;
  Vec3 corner;
  Vec3 across;
  Vec3 upward;
  bool parallel = false;
  Vec3 forward = {};  // the camera's axis; its sign matters only if they are parallel

  // The same rays, in the coordinates rows * (point - centre). Depths stay as they were.
  Rays transformed(const Mat3& rows, Vec3 centre) const {
    return {rows * (origin - centre),
            rows * corner,
            rows * across,
            rows * upward,
            parallel,
            rows * forward};
  }
};

}  // namespace dmc2gym
