// The arithmetic that the rest of shading/ is written in.
//
// These files are compiled once for each instruction set, with a pixel in each lane of a vector
// register (cpu/rows.h), and once for the GPU, with a pixel in each thread (gpu/draw_pixel.h). Each
// includes them inside its own namespace, which is why they have no include guards.
//
// All give the same bytes, so long as these rules are kept:
//  - Use only operations that IEEE 754 defines exactly. Reordering them changes the rounding.
//  - Let no lane's result depend on its neighbours.
//  - Read no bits of a NaN, and convert to an int only what fits: processors differ in both.

SIMD_INLINE Floats min(Floats a, float b) { return min(a, broadcast(b)); }
SIMD_INLINE Floats max(Floats a, float b) { return max(a, broadcast(b)); }
// It gives `low` for NaN.
SIMD_INLINE Floats clamp(Floats a, float low, float high) { return min(max(a, low), high); }

SIMD_INLINE Floats floor(Floats a) {
  constexpr float kFitsAnInt = 1e9f;
  return round_down(clamp(a, -kFitsAnInt, kFitsAnInt)) + 0.0f;  // which turns -0 into 0
}

// Exact at powers of two and linear between them, like the logarithm that picks a mipmap in Mesa.
// It reads a float's bits as a fixed-point number, whose whole part is the exponent.
SIMD_INLINE Floats rough_log2(Floats a) {
  constexpr int kMantissaBits = 23;
  constexpr float kExponentBias = 127;
  return to_float(bits_as_int(max(a, 0))) * (1.0f / (1 << kMantissaBits)) - kExponentBias;
}

// For a base from 0 to 1 and an exponent from 0 to 128, which is taken to the nearest 1/16.
// std::pow would be slower, and rounds differently from one system to another.
SIMD_INLINE Floats power(Floats base, float exponent) {
  constexpr float kNegligible = 1e-6f;  // squaring on would reach denormal numbers, which are slow
  const int sixteenths = static_cast<int>(exponent * 16 + 0.5f);
  Floats result = broadcast(1.0f);

  // The whole part, by repeated squaring: its bits from the lowest up.
  Floats square = base;
  SIMD_NO_UNROLL
  for (int bits = sixteenths >> 4; bits; bits >>= 1) {
    if (bits & 1) result *= square;
    if (bits == 1) break;
    square = square > kNegligible ? square * square : Floats{};
  }
  // The fraction, by repeated square roots: its four bits from the highest down.
  Floats root = base;
  SIMD_NO_UNROLL
  for (int bits = sixteenths & 0b1111; bits; bits = (bits << 1) & 0b1111) {
    root = sqrt(root);
    if (bits & 0b1000) result *= root;
  }
  return result;
}

// A Vec3 in each lane. A colour has its red, green and blue in x, y and z.
struct Vec3s {
  Floats x, y, z;
};

SIMD_INLINE Vec3s broadcast(Vec3 v) { return {broadcast(v.x), broadcast(v.y), broadcast(v.z)}; }
SIMD_INLINE Vec3s operator+(const Vec3s& a, const Vec3s& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
SIMD_INLINE Vec3s operator-(const Vec3s& a, const Vec3s& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
SIMD_INLINE Vec3s operator*(const Vec3s& a, const Vec3s& b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z};
}
SIMD_INLINE Vec3s operator*(const Vec3s& a, Floats s) { return {a.x * s, a.y * s, a.z * s}; }
SIMD_INLINE Vec3s operator*(Vec3 a, Floats s) { return {a.x * s, a.y * s, a.z * s}; }
SIMD_INLINE Vec3s operator+(const Vec3s& a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
SIMD_INLINE Vec3s operator-(const Vec3s& a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
SIMD_INLINE Floats dot(const Vec3s& a, const Vec3s& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
SIMD_INLINE Floats dot(const Vec3s& a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
SIMD_INLINE Vec3s cross(const Vec3s& a, const Vec3s& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
SIMD_INLINE Vec3s normalize(const Vec3s& a) { return a * (1 / sqrt(dot(a, a))); }
SIMD_INLINE Vec3s min(const Vec3s& a, float b) { return {min(a.x, b), min(a.y, b), min(a.z, b)}; }
SIMD_INLINE Vec3s max(const Vec3s& a, float b) { return {max(a.x, b), max(a.y, b), max(a.z, b)}; }
SIMD_INLINE Vec3s select(Mask mask, const Vec3s& a, const Vec3s& b) {
  return {select(mask, a.x, b.x), select(mask, a.y, b.y), select(mask, a.z, b.z)};
}
SIMD_INLINE Vec3s times(const Mat3& m, const Vec3s& v) {
  return {dot(v, m.x), dot(v, m.y), dot(v, m.z)};
}
SIMD_INLINE Vec3s transposed_times(const Mat3& m, const Vec3s& v) {
  return m.x * v.x + m.y * v.y + m.z * v.z;
}

SIMD_INLINE Mask is_inside(const Rectangle& area, Floats x, Floats y) {
  return (x >= area.left) & (x <= area.right) & (y >= area.bottom) & (y <= area.top);
}

SIMD_INLINE Mask is_inside(const Outline& outline, Floats x, Floats y) {
  const Strip& strip = outline.strip;
  const Floats from_middle = abs(x * strip.normal_x + y * strip.normal_y - strip.middle);
  return is_inside(outline.bounds, x, y) & (from_middle <= strip.half_width);
}

// Where a scene is seen from: the camera, or its image in the mirror.
struct Sight {
  const FlatScene& scene;
  const CameraView& view;
  Scratch& scratch;  // what the processor keeps beside the record
};

// The pixels that are traced together.
struct Packet {
  int left, bottom;  // of its first pixel
  Floats x, y;       // of each pixel's lower left corner
};

struct Ray {
  SIMD_INLINE Vec3s point_at(Floats depth) const { return direction * depth + origin; }

  Vec3s origin;
  Vec3s direction;
};

SIMD_INLINE Vec3s pixel_vector(const Rays& rays, Floats x, Floats y) {
  return rays.across * x + rays.upward * y + rays.corner;
}

// The ray through (x, y) in the image.
SIMD_INLINE Ray ray_at(const Rays& rays, Floats x, Floats y) {
  const Vec3s in_image = pixel_vector(rays, x, y);
  if (rays.parallel) return {in_image + rays.origin, broadcast(rays.forward)};
  return {broadcast(rays.origin), in_image};
}

// The ray through each pixel's centre.
SIMD_INLINE Ray centre_ray(const Rays& rays, const Packet& packet) {
  return ray_at(rays, packet.x + 0.5f, packet.y + 0.5f);
}
