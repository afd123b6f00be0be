// Scalar vectors and matrices.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace dmc2gym {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Unlike std::clamp it gives `low` for NaN, so its result is always safe to cast to an int.
inline float clamp_float(float value, float low, float high) {
  if (!(value > low)) return low;
  return value < high ? value : high;
}

struct Vec3 {
  float x = 0;
  float y = 0;
  float z = 0;
};

inline Vec3 load(const float* values) { return {values[0], values[1], values[2]}; }
inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator*(Vec3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
inline float length(Vec3 a) { return std::sqrt(dot(a, a)); }
inline bool is_finite(Vec3 a) { return std::isfinite(a.x + a.y + a.z); }

inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

inline Vec3 normalize(Vec3 a) {
  constexpr float kShortest = 1e-30f;  // keeps a zero vector zero
  return a * (1 / std::max(length(a), kShortest));
}

// A Vec3 and an unused fourth value, in one register of any instruction set.
using Quad = float __attribute__((vector_size(16)));

inline Quad to_quad(Vec3 v) { return Quad{v.x, v.y, v.z, 0}; }
inline Vec3 to_vec3(Quad v) { return {v[0], v[1], v[2]}; }
// These give `b` where `a` is NaN.
inline Quad lesser(Quad a, Quad b) { return a < b ? a : b; }
inline Quad greater(Quad a, Quad b) { return a > b ? a : b; }

inline Quad cross(Quad a, Quad b) {
  const auto rotate = [](Quad v) {
    return Quad{v[1], v[2], v[0], v[3]};
  };
  return rotate(a * rotate(b) - rotate(a) * b);
}

// A matrix, by its rows.
struct Mat3 {
  Vec3 x, y, z;

  Vec3 operator*(Vec3 v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
  Vec3 transposed_times(Vec3 v) const { return x * v.x + y * v.y + z * v.z; }
};

}  // namespace dmc2gym
