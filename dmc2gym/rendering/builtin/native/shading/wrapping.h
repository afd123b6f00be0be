// How MuJoCo wraps a 2D texture around each solid, in unit coordinates.

// A texture coordinate at a point, and how it changes from there.
struct Coordinate {
  Floats value;
  Vec3s gradient;
};

struct TexturePlace {
  Coordinate u, v;
};

constexpr float kTurnsPerRadian = 0.15915494f;
constexpr float kNearTheAxis = 1e-6f;  // a squared distance

SIMD_INLINE Coordinate select(Mask mask, const Coordinate& a, const Coordinate& b) {
  return {mask ? a.value : b.value, select(mask, a.gradient, b.gradient)};
}

// The angle from the x axis to (x, y), from 0 to 1. std::atan2 differs from system to system.
SIMD_INLINE Floats turns_to(Floats x, Floats y) {
  const Floats tangent = clamp(min(abs(x), abs(y)) / max(abs(x), abs(y)), 0, 1);
  // A polynomial that is within 2e-6 of the arctangent, from 0 to 1.
  const float factors[] = {-0.0117212f, 0.05265332f,  -0.11643287f,
                           0.19354346f, -0.33262347f, 0.99997726f};
  Floats sum = {};
  for (const float factor : factors) sum = sum * tangent * tangent + factor;
  Floats turns = sum * tangent * kTurnsPerRadian;
  turns = abs(y) > abs(x) ? 0.25f - turns : turns;
  turns = x < 0 ? 0.5f - turns : turns;
  return y < 0 ? 1 - turns : turns;
}

// From 0 to 1, as the point goes from -1 to 1 along `axis`.
SIMD_INLINE Coordinate along(Vec3 axis, const Vec3s& point) {
  return {0.5f + 0.5f * dot(point, axis), broadcast(axis * 0.5f)};
}

// From 0 to 1, once around the z axis.
SIMD_INLINE Coordinate around(const Vec3s& point) {
  const Floats squared = max(point.x * point.x + point.y * point.y, kNearTheAxis);
  const Vec3s tangent = {-point.y, point.x, Floats{}};
  return {turns_to(point.x, point.y), tangent * (kTurnsPerRadian / squared)};
}

// From 0 at the top of the unit sphere to `at_bottom`.
SIMD_INLINE Coordinate from_pole(const Vec3s& point, float at_bottom) {
  const Floats radius = sqrt(max(point.x * point.x + point.y * point.y, kNearTheAxis));
  const Vec3s tangent = {point.x * point.z / radius, point.y * point.z / radius, -radius};
  const float per_turn = 2 * at_bottom;
  return {turns_to(point.z, radius) * per_turn, tangent * broadcast(per_turn * kTurnsPerRadian)};
}

// Each face of a box, and each of the three parts of a cylinder or a capsule, shows it whole.
SIMD_INLINE TexturePlace wrap(const Object& object, const Vec3s& point) {
  constexpr float kShortest = 1e-9f;
  constexpr Vec3 kX = {1, 0, 0};
  constexpr Vec3 kY = {0, 1, 0};
  constexpr Vec3 kDown = {0, 0, -1};
  const Vec3s out = outward(object, point);
  const Mask on_end = out.z != 0;
  switch (object.shape) {
    case kBox:
      return {select(out.x != 0, along(kY, point), along(kX, point)),
              select(on_end, along(kY * -1, point), along(kDown, point))};
    case kCylinder:
      return {select(on_end, along(kX, point), around(point)),
              select(on_end, along(kY, point), along(kDown, point))};
    case kCapsule: {
      Coordinate on_cap = from_pole(out, 2);
      on_cap.value = out.z < 0 ? on_cap.value - 1 : on_cap.value;
      const Vec3 down_the_middle = kDown * (1 / std::max(object.half_length, kShortest));
      return {around(point), select(on_end, on_cap, along(down_the_middle, point))};
    }
    default:
      return {around(point), from_pole(point, 1)};
  }
}

// The colour at `step` from the point `hit` of a solid. `dx` and `dy` lead to the next pixels.
SIMD_SELDOM Rgba sample_wrapped(const Object& object, const Vec3s& hit, const Vec3s& step,
                                const Vec3s& dx, const Vec3s& dy) {
  const Vec3s scale = broadcast(object.texture_scale);
  const TexturePlace place = wrap(object, hit);
  const auto change_over = [&](const Vec3s& way) SIMD_LAMBDA {
    return Vec3s{dot(place.u.gradient, way), dot(place.v.gradient, way), Floats{}} * scale;
  };
  const Vec3s at = Vec3s{place.u.value, place.v.value, Floats{}} * scale + change_over(step);
  return sample_2d(*object.texture, at, change_over(dx), change_over(dy));
}
