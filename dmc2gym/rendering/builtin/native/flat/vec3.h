// Scalar vectors and matrices.
#pragma once

#include "flat/standard.h"

namespace dmc2gym {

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

inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

inline Vec3 normalize(Vec3 a) {
  constexpr float kShortest = 1e-30f;  // keeps a zero vector zero
  return a * (1 / std::max(length(a), kShortest));
}

// A matrix, by its rows.
struct Mat3 {
  Vec3 x, y, z;

  Vec3 operator*(Vec3 v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
  Vec3 transposed_times(Vec3 v) const { return x * v.x + y * v.y + z * v.z; }
};

inline Mat3 scale_rows(const Mat3& rows, Vec3 by) {
  return {rows.x * by.x, rows.y * by.y, rows.z * by.z};
}

}  // namespace dmc2gym
