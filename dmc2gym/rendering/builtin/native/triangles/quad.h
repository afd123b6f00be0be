// A Vec3 and an unused fourth value, in one register of any instruction set.
#pragma once

#include "flat/vec3.h"

namespace dmc2gym {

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

}  // namespace dmc2gym
