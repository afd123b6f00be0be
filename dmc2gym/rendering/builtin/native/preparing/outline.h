// Where in an image something may appear.
#pragma once

#include "flat/object.h"
#include "flat/projection.h"

namespace dmc2gym {

// Widens `bounds` to cover the part of a segment that lies beyond the near plane. Its ends are in
// clip coordinates.
inline void cover_segment(const Projection& projection, Rectangle& bounds, Vec3 a, Vec3 b) {
  const float near = projection.near;
  if (a.z < b.z) std::swap(a, b);  // so `a` is the farther end
  if (!(a.z >= near)) return;
  if (b.z < near) {
    const float visible_share = (a.z - near) / (a.z - b.z);
    b = a + (b - a) * visible_share;
    b.z = near;
  }
  for (const Vec3& end : {a, b}) {
    const float scale = projection.parallel ? 1 : 1 / end.z;
    bounds.add(end.x * scale, end.y * scale);
  }
}

// The bounds of the image of a primitive's bounding box.
Rectangle bounds_of_box(const Object& object, const Projection& projection);

// As tight as is cheap. `margin` allows for rounding, and is in the image's units.
Outline outline_of(const Object& object, const Projection& projection, float margin);

}  // namespace dmc2gym
