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

  // Widens `bounds` to cover the part of a segment that lies beyond the near plane. Its ends are in
  // clip coordinates.
  void cover_segment(Rectangle& bounds, Vec3 a, Vec3 b) const {
    if (a.z < b.z) std::swap(a, b);  // so `a` is the farther end
    if (!(a.z >= near)) return;
    if (b.z < near) {
      const float visible_share = (a.z - near) / (a.z - b.z);
      b = a + (b - a) * visible_share;
      b.z = near;
    }
    for (const Vec3& end : {a, b}) {
      const float scale = parallel ? 1 : 1 / end.z;
      bounds.add(end.x * scale, end.y * scale);
    }
  }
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
