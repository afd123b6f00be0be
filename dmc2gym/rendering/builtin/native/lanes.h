// Arithmetic on a packet of pixels, one in each lane of a vector register.
//
// This file and those that build on it are compiled once for each instruction set, inside that
// set's namespace; see kernel_avx2.cpp. They use only operations that IEEE 754 defines exactly, and
// no lane's result depends on its neighbours, so every instruction set gives the same bytes.

using F = float __attribute__((vector_size(4 * kLanes)));
using I = int32_t __attribute__((vector_size(4 * kLanes)));  // also masks, of all ones or zeros
using U = uint32_t __attribute__((vector_size(4 * kLanes)));

constexpr int kPacketWidth = kLanes / 2, kPacketHeight = 2;

#define LANEWISE inline __attribute__((always_inline))
#if defined(__clang__)
#define DMC2GYM_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define DMC2GYM_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, I{__VA_ARGS__})
#endif

LANEWISE F spread(float value) { return value - F{}; }
LANEWISE I spread(int32_t value) { return value - I{}; }
template <typename Lanes>
LANEWISE Lanes load_lanes(const void* values) {
  Lanes lanes;
  std::memcpy(&lanes, values, sizeof lanes);
  return lanes;
}
LANEWISE F to_float(I value) { return __builtin_convertvector(value, F); }
LANEWISE I to_int(F value) { return __builtin_convertvector(value, I); }

// These give `b` where `a` is NaN.
LANEWISE F min(F a, F b) { return a < b ? a : b; }
LANEWISE F max(F a, F b) { return a > b ? a : b; }
LANEWISE F min(F a, float b) { return min(a, spread(b)); }
LANEWISE F max(F a, float b) { return max(a, spread(b)); }
LANEWISE F clamp(F a, float low, float high) { return min(max(a, low), high); }
LANEWISE F abs(F a) { return F(I(a) & 0x7FFFFFFF); }
LANEWISE F with_sign_of(F magnitude, F a) { return F(I(magnitude) | (I(a) & INT32_MIN)); }

LANEWISE F floor(F a) {
  const F whole = to_float(to_int(clamp(a, -1e9f, 1e9f)));
  return whole > a ? whole - 1 : whole;
}

LANEWISE F sqrt(F a) {
#if defined(DMC2GYM_AVX2)
  return _mm256_sqrt_ps(a);
#elif defined(__SSE2__)
  return _mm_sqrt_ps(a);
#elif defined(__aarch64__)
  return vsqrtq_f32(a);
#else
  for (int lane = 0; lane < kLanes; ++lane) a[lane] = std::sqrt(a[lane]);
  return a;
#endif
}

LANEWISE bool any(I mask) {
#if defined(DMC2GYM_AVX2)
  return _mm256_movemask_ps(F(mask));
#elif defined(__SSE2__)
  return _mm_movemask_ps(F(mask));
#else
  return mask[0] | mask[1] | mask[2] | mask[3];
#endif
}

// Exact at powers of two and linear between them, like the logarithm that picks a mipmap in Mesa.
LANEWISE F rough_log2(F a) { return to_float(I(a)) * (1.0f / (1 << 23)) - 127; }

// For a base from 0 to 1 and an exponent from 0 to 128, which is taken to the nearest 1/16.
LANEWISE F power(F base, float exponent) {
  const int sixteenths = static_cast<int>(exponent * 16 + 0.5f);
  F result = spread(1.0f), factor = base;
  for (int bits = sixteenths >> 4; bits; bits >>= 1) {
    if (bits & 1) result *= factor;
    factor = factor > 1e-6f ? factor * factor : F{};  // denormal numbers would be slow
  }
  for (int bits = sixteenths & 15; bits; bits = bits << 1 & 15) {
    base = sqrt(base);
    if (bits & 8) result *= base;
  }
  return result;
}

struct V3 {
  F x, y, z;
};

LANEWISE V3 spread(Vec3 v) { return {spread(v.x), spread(v.y), spread(v.z)}; }
LANEWISE V3 operator+(const V3& a, const V3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
LANEWISE V3 operator-(const V3& a, const V3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
LANEWISE V3 operator*(const V3& a, const V3& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
LANEWISE V3 operator*(const V3& a, F s) { return {a.x * s, a.y * s, a.z * s}; }
LANEWISE V3 operator*(Vec3 a, F s) { return {a.x * s, a.y * s, a.z * s}; }
LANEWISE V3 operator+(const V3& a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
LANEWISE V3 operator-(const V3& a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
LANEWISE F dot(const V3& a, const V3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
LANEWISE F dot(const V3& a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
LANEWISE V3 unit(const V3& a) { return a * (1 / sqrt(dot(a, a))); }
LANEWISE V3 min(const V3& a, float b) { return {min(a.x, b), min(a.y, b), min(a.z, b)}; }
LANEWISE V3 max(const V3& a, float b) { return {max(a.x, b), max(a.y, b), max(a.z, b)}; }
LANEWISE V3 choose(I mask, const V3& a, const V3& b) {
  return {mask ? a.x : b.x, mask ? a.y : b.y, mask ? a.z : b.z};
}
LANEWISE V3 times(const Mat3& m, const V3& v) { return {dot(v, m.x), dot(v, m.y), dot(v, m.z)}; }
LANEWISE V3 transposed_times(const Mat3& m, const V3& v) {
  return m.x * v.x + m.y * v.y + m.z * v.z;
}
LANEWISE void set_lane(V3& v, int lane, Vec3 value) {
  v.x[lane] = value.x, v.y[lane] = value.y, v.z[lane] = value.z;
}
LANEWISE V3 ray_at(const Rays& rays, F x, F y) {
  return rays.across * x + rays.upward * y + rays.corner;
}
