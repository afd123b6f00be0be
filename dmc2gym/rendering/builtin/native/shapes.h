// Rays against the primitives, in unit coordinates. Each gives the parameter at which the ray
// enters the shape, which may be negative, or infinity for a miss.

LANEWISE F enter_ball(const V3& from, const V3& along) {
  // Measuring from the closest approach keeps a small, distant ball precise.
  const F inverse = 1 / dot(along, along), closest = -dot(from, along) * inverse;
  const V3 nearest = from + along * closest;
  const F room = 1 - dot(nearest, nearest);
  return room >= 0 ? closest - sqrt(max(room, 0) * inverse) : spread(kInfinity);
}

struct Span {
  F enter, leave;

  LANEWISE Span operator&(const Span& other) const {
    return {max(enter, other.enter), min(leave, other.leave)};
  }
  LANEWISE F entry() const { return enter <= leave ? enter : spread(kInfinity); }
};

// The endless tube around the z axis.
LANEWISE Span cross_tube(const V3& from, const V3& along) {
  const F inverse = 1 / max(along.x * along.x + along.y * along.y, 1e-16f);
  const F closest = -(from.x * along.x + from.y * along.y) * inverse;
  const F x = from.x + along.x * closest, y = from.y + along.y * closest;
  const F room = 1 - x * x - y * y, half = sqrt(max(room, 0) * inverse);
  return {room >= 0 ? closest - half : spread(kInfinity), closest + half};
}

LANEWISE Span cross_slab(F from, F along) {
  const F inverse = 1 / along, a = (-1 - from) * inverse, b = (1 - from) * inverse;
  return {min(a, b), max(a, b)};
}

LANEWISE F enter_capsule(const V3& from, const V3& along, float half_length) {
  const F side = cross_tube(from, along).enter;
  const I meets_tube = side < kInfinity;
  const F height = from.z + along.z * side;
  const I past_the_end = meets_tube & (abs(height) > half_length);
  if (!any(past_the_end)) return side;
  const V3 from_cap = {from.x, from.y, from.z - with_sign_of(spread(half_length), height)};
  return past_the_end ? enter_ball(from_cap, along) : side;
}

LANEWISE F enter_plane(const V3& from, const V3& along) {
  const F depth = -from.z / along.z;
  const I inside = (abs(from.x + along.x * depth) <= 1) & (abs(from.y + along.y * depth) <= 1);
  return inside ? depth : spread(kInfinity);
}

LANEWISE F enter(const Object& object, const V3& from, const V3& along) {
  switch (object.shape) {
    case kPlane:
      return enter_plane(from, along);
    case kCapsule:
      return enter_capsule(from, along, object.half_length);
    case kCylinder:
      return (cross_tube(from, along) & cross_slab(from.z, along.z)).entry();
    case kBox:
      return (cross_slab(from.x, along.x) & cross_slab(from.y, along.y) &
              cross_slab(from.z, along.z)).entry();
    default:
      return enter_ball(from, along);
  }
}

// The outward direction at a point on, or just under, a solid's surface.
LANEWISE V3 outward(const Object& object, const V3& point) {
  switch (object.shape) {
    case kCapsule:
      return {point.x, point.y, point.z - clamp(point.z, -object.half_length, object.half_length)};
    case kCylinder:
      return choose(point.z * point.z > point.x * point.x + point.y * point.y,
                    {F{}, F{}, point.z}, {point.x, point.y, F{}});
    case kBox: {
      const F x = abs(point.x), y = abs(point.y), z = abs(point.z);
      const I on_x = (x >= y) & (x >= z), on_y = ~on_x & (y >= z);
      return {on_x ? point.x : F{}, on_y ? point.y : F{}, on_x | on_y ? F{} : point.z};
    }
    default:
      return point;
  }
}
