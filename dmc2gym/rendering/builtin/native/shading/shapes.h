// Rays against the primitives, in unit coordinates.
//
// A ray is origin + t * direction. Each `intersect` function gives the t at which it enters the
// shape, which may be negative, or infinity for a miss.

SIMD_INLINE Floats intersect_sphere(const Vec3s& origin, const Vec3s& direction) {
  // Measuring from the closest approach keeps a small, distant sphere precise.
  const Floats inverse = 1 / dot(direction, direction);
  const Floats t_closest = -dot(origin, direction) * inverse;
  const Vec3s closest = origin + direction * t_closest;
  const Floats discriminant = 1 - dot(closest, closest);
  return discriminant >= 0 ? t_closest - sqrt(max(discriminant, 0) * inverse)
                           : broadcast(kInfinity);
}

// The values of t for which a ray is inside a convex shape.
struct Interval {
  Floats enter, leave;

  // Inside both shapes.
  SIMD_INLINE Interval operator&(const Interval& other) const {
    return {max(enter, other.enter), min(leave, other.leave)};
  }
  SIMD_INLINE Floats first_hit() const { return enter <= leave ? enter : broadcast(kInfinity); }
};

// The infinite cylinder around the z axis.
SIMD_INLINE Interval inside_tube(const Vec3s& origin, const Vec3s& direction) {
  constexpr float kTiny = 1e-16f;  // spares a ray along the axis a division by zero
  const Floats inverse = 1 / max(direction.x * direction.x + direction.y * direction.y, kTiny);
  const Floats t_closest = -(origin.x * direction.x + origin.y * direction.y) * inverse;
  const Floats x = origin.x + direction.x * t_closest;
  const Floats y = origin.y + direction.y * t_closest;
  const Floats discriminant = 1 - x * x - y * y;
  const Floats half_chord = sqrt(max(discriminant, 0) * inverse);
  const Floats enter = discriminant >= 0 ? t_closest - half_chord : broadcast(kInfinity);
  return {enter, t_closest + half_chord};
}

// Between -1 and 1 on one axis.
SIMD_INLINE Interval inside_slab(Floats origin, Floats direction) {
  const Floats inverse = 1 / direction;
  const Floats t_low = (-1 - origin) * inverse;
  const Floats t_high = (1 - origin) * inverse;
  return {min(t_low, t_high), max(t_low, t_high)};
}

SIMD_INLINE Floats intersect_capsule(const Vec3s& origin, const Vec3s& direction,
                                     float half_length) {
  const Floats t_side = inside_tube(origin, direction).enter;
  const Mask hits_tube = t_side < kInfinity;
  const Floats height = origin.z + direction.z * t_side;
  const Mask past_the_end = hits_tube & (abs(height) > half_length);
  if (!any(past_the_end)) return t_side;

  // A ray that enters the tube beyond one end can hit only that end's cap.
  const Floats cap_height = height < 0 ? broadcast(-half_length) : broadcast(half_length);
  const Vec3s origin_from_cap = {origin.x, origin.y, origin.z - cap_height};
  return select(past_the_end, intersect_sphere(origin_from_cap, direction), t_side);
}

SIMD_INLINE Floats intersect_plane(const Vec3s& origin, const Vec3s& direction) {
  const Floats t = -origin.z / direction.z;
  const Floats x = origin.x + direction.x * t;
  const Floats y = origin.y + direction.y * t;
  const Mask inside = (abs(x) <= 1) & (abs(y) <= 1);
  return select(inside, t, broadcast(kInfinity));
}

SIMD_INLINE Floats intersect_cylinder(const Vec3s& origin, const Vec3s& direction) {
  return (inside_tube(origin, direction) & inside_slab(origin.z, direction.z)).first_hit();
}

SIMD_INLINE Floats intersect_box(const Vec3s& origin, const Vec3s& direction) {
  const Interval x = inside_slab(origin.x, direction.x);
  const Interval y = inside_slab(origin.y, direction.y);
  const Interval z = inside_slab(origin.z, direction.z);
  return (x & y & z).first_hit();
}

// Calls `use` with the function from rays to their hits on the object.
template <typename Use>
SIMD_INLINE auto with_intersection(const Object& object, Use use) {
  using Lanes = const Vec3s&;
  switch (object.shape) {
    case kPlane:
      return use([&](Lanes from, Lanes way) SIMD_LAMBDA { return intersect_plane(from, way); });
    case kCapsule:
      return use([&](Lanes from, Lanes way)
                     SIMD_LAMBDA { return intersect_capsule(from, way, object.half_length); });
    case kCylinder:
      return use([&](Lanes from, Lanes way) SIMD_LAMBDA { return intersect_cylinder(from, way); });
    case kBox:
      return use([&](Lanes from, Lanes way) SIMD_LAMBDA { return intersect_box(from, way); });
    default:  // in unit coordinates an ellipsoid is a sphere too
      return use([&](Lanes from, Lanes way) SIMD_LAMBDA { return intersect_sphere(from, way); });
  }
}

SIMD_INLINE Floats intersect(const Object& object, const Vec3s& origin, const Vec3s& direction) {
  return with_intersection(
      object, [&](auto intersection) SIMD_LAMBDA { return intersection(origin, direction); });
}

// The normal, of any length, at a point on or just under a solid's surface.
SIMD_INLINE Vec3s outward(const Object& object, const Vec3s& point) {
  switch (object.shape) {
    case kCapsule: {
      const Floats on_axis = clamp(point.z, -object.half_length, object.half_length);
      return {point.x, point.y, point.z - on_axis};
    }
    case kCylinder: {
      const Mask on_cap = point.z * point.z > point.x * point.x + point.y * point.y;
      return select(on_cap, {Floats{}, Floats{}, point.z}, {point.x, point.y, Floats{}});
    }
    case kBox: {
      // The largest coordinate tells the face.
      const Floats x = abs(point.x);
      const Floats y = abs(point.y);
      const Floats z = abs(point.z);
      const Mask on_x = (x >= y) & (x >= z);
      const Mask on_y = ~on_x & (y >= z);
      return {on_x ? point.x : Floats{}, on_y ? point.y : Floats{},
              (on_x | on_y) ? Floats{} : point.z};
    }
    default:
      return point;
  }
}
