// Scalar vectors, and projections onto an image.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace dmc2gym {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Vec3 {
  float x = 0, y = 0, z = 0;
};

inline Vec3 load(const float* values) { return {values[0], values[1], values[2]}; }
inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator*(Vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline float length(Vec3 a) { return std::sqrt(dot(a, a)); }
inline Vec3 unit(Vec3 a) { return a * (1 / std::max(length(a), 1e-30f)); }
inline bool finite(Vec3 a) { return std::isfinite(a.x + a.y + a.z); }

// NaN gives `low`.
inline float limit(float value, float low, float high) {
  return value > low ? (value < high ? value : high) : low;
}

// A matrix, by its rows.
struct Mat3 {
  Vec3 x, y, z;

  Vec3 operator*(Vec3 v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
  Vec3 transposed_times(Vec3 v) const { return x * v.x + y * v.y + z * v.z; }
};

struct Rectangle {
  float left = kInfinity, right = -kInfinity, bottom = kInfinity, top = -kInfinity;

  bool empty() const { return !(left <= right && bottom <= top); }
  void add(float x, float y) { add({x, x, y, y}); }
  void add(const Rectangle& other) {
    left = std::min(left, other.left), right = std::max(right, other.right);
    bottom = std::min(bottom, other.bottom), top = std::max(top, other.top);
  }
  Rectangle within(const Rectangle& other) const {
    return {std::max(left, other.left), std::min(right, other.right),
            std::max(bottom, other.bottom), std::min(top, other.top)};
  }
};

// The view of a camera or a light. `apply` gives (X, Y, depth), which lies at (X, Y) / depth in the
// image, or at (X, Y) if the projection is parallel.
struct Projection {
  Vec3 origin;
  Mat3 rows;
  float near = 0, far = 0;
  bool parallel = false;

  Vec3 apply(Vec3 point) const { return rows * (point - origin); }

  // Widens `bounds` to cover the part of a segment that lies beyond the near plane.
  void cover(Rectangle& bounds, Vec3 a, Vec3 b) const {
    if (a.z < b.z) std::swap(a, b);
    if (!(a.z >= near)) return;
    if (b.z < near) {
      b = a + (b - a) * ((a.z - near) / (a.z - b.z));
      b.z = near;
    }
    for (const Vec3& end : {a, b}) {
      const float scale = parallel ? 1 : 1 / end.z;
      bounds.add(end.x * scale, end.y * scale);
    }
  }
};

}  // namespace dmc2gym
