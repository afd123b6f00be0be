// Arithmetic on a packet of pixels, one in each lane of a vector register.
//
// The simd_*.h files are compiled once for each instruction set, inside that set's namespace, which
// is why they have no include guards; see cpu/avx2.cpp. They use only operations that IEEE 754
// defines exactly, and no lane's result depends on its neighbours, so every instruction set gives
// the same bytes. Reordering their arithmetic changes the rounding, and so the frames.

// GCC's and Clang's vector types. Operators work lane by lane, `mask ? a : b` included, and a cast
// between two of them keeps the bits.
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Uints = uint32_t __attribute__((vector_size(4 * kLanes)));
using Mask = Ints;  // what a comparison gives: kTrue or 0 in each lane

constexpr int32_t kTrue = -1;  // every bit set

// The lanes run through a packet row by row, from its lower left pixel.
constexpr int kPacketHeight = kLanes == 16 ? 4 : 2;
constexpr int kPacketWidth = kLanes / kPacketHeight;

// A real call would pass the vectors through memory, so functions and lambdas are forced inline.
#define SIMD_LAMBDA __attribute__((always_inline))
#define SIMD_INLINE inline __attribute__((always_inline))
// What few scenes need stays out of line, where it doesn't crowd the registers of the rest.
#define SIMD_SELDOM inline __attribute__((noinline))

#if defined(__clang__)
#define DMC2GYM_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define DMC2GYM_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, Ints{__VA_ARGS__})
#endif

// The same four indices for each group of four lanes, counted from the group's first.
#if defined(DMC2GYM_AVX512)
#define DMC2GYM_IN_FOURS(a, b, c, d) \
  a, b, c, d, a + 4, b + 4, c + 4, d + 4, a + 8, b + 8, c + 8, d + 8, a + 12, b + 12, c + 12, d + 12
#elif defined(DMC2GYM_AVX2)
#define DMC2GYM_IN_FOURS(a, b, c, d) a, b, c, d, a + 4, b + 4, c + 4, d + 4
#else
#define DMC2GYM_IN_FOURS(a, b, c, d) a, b, c, d
#endif

// The same value in every lane.
SIMD_INLINE Floats broadcast(float value) { return value - Floats{}; }
SIMD_INLINE Ints broadcast(int32_t value) { return value - Ints{}; }

template <typename Lanes>
SIMD_INLINE Lanes load_lanes(const void* values) {
  Lanes lanes;
  std::memcpy(&lanes, values, sizeof lanes);
  return lanes;
}

template <typename Lanes>
SIMD_INLINE void store_lanes(void* values, Lanes lanes) {
  std::memcpy(values, &lanes, sizeof lanes);
}

SIMD_INLINE Ints lane_numbers() {
  constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_lanes<Ints>(kNumbers);
}

SIMD_INLINE Floats to_float(Ints value) { return __builtin_convertvector(value, Floats); }
SIMD_INLINE Ints to_int(Floats value) { return __builtin_convertvector(value, Ints); }

// These give `b` where `a` is NaN, and so `clamp` gives `low`.
SIMD_INLINE Floats min(Floats a, Floats b) { return a < b ? a : b; }
SIMD_INLINE Floats max(Floats a, Floats b) { return a > b ? a : b; }
SIMD_INLINE Floats min(Floats a, float b) { return min(a, broadcast(b)); }
SIMD_INLINE Floats max(Floats a, float b) { return max(a, broadcast(b)); }
SIMD_INLINE Floats clamp(Floats a, float low, float high) { return min(max(a, low), high); }

constexpr int32_t kSignBit = INT32_MIN;

SIMD_INLINE Floats abs(Floats a) { return Floats(Ints(a) & ~kSignBit); }

// `magnitude` must not be negative.
SIMD_INLINE Floats with_sign_of(Floats magnitude, Floats a) {
  return Floats(Ints(magnitude) | (Ints(a) & kSignBit));
}

SIMD_INLINE Floats floor(Floats a) {
  constexpr float kFitsAnInt = 1e9f;
  const Floats truncated = to_float(to_int(clamp(a, -kFitsAnInt, kFitsAnInt)));
  return truncated > a ? truncated - 1 : truncated;
}

SIMD_INLINE Floats sqrt(Floats a) {
#if defined(DMC2GYM_AVX512)
  return _mm512_maskz_sqrt_ps(0xFFFF, a);  // GCC 12 warns wrongly of the form without a mask
#elif defined(DMC2GYM_AVX2)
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

// A bit for each lane, the first lane's lowest.
SIMD_INLINE unsigned bits_of(Mask mask) {
#if defined(DMC2GYM_AVX512)
  return _mm512_movepi32_mask(__m512i(mask));
#elif defined(DMC2GYM_AVX2)
  return _mm256_movemask_ps(Floats(mask));
#elif defined(__SSE2__)
  return _mm_movemask_ps(Floats(mask));
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

SIMD_INLINE bool any(Mask mask) { return bits_of(mask); }

// Exact at powers of two and linear between them, like the logarithm that picks a mipmap in Mesa.
// It reads a float's bits as a fixed-point number, whose whole part is the exponent.
SIMD_INLINE Floats rough_log2(Floats a) {
  constexpr int kMantissaBits = 23;
  constexpr float kExponentBias = 127;
  return to_float(Ints(a)) * (1.0f / (1 << kMantissaBits)) - kExponentBias;
}

// For a base from 0 to 1 and an exponent from 0 to 128, which is taken to the nearest 1/16.
// std::pow would be slower, and rounds differently from one system to another.
SIMD_INLINE Floats power(Floats base, float exponent) {
  constexpr float kNegligible = 1e-6f;  // squaring on would reach denormal numbers, which are slow
  const int sixteenths = static_cast<int>(exponent * 16 + 0.5f);
  Floats result = broadcast(1.0f);

  // The whole part, by repeated squaring: its bits from the lowest up.
  Floats square = base;
  for (int bits = sixteenths >> 4; bits; bits >>= 1) {
    if (bits & 1) result *= square;
    square = square > kNegligible ? square * square : Floats{};
  }
  // The fraction, by repeated square roots: its four bits from the highest down.
  Floats root = base;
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
  return {mask ? a.x : b.x, mask ? a.y : b.y, mask ? a.z : b.z};
}
SIMD_INLINE Vec3s times(const Mat3& m, const Vec3s& v) {
  return {dot(v, m.x), dot(v, m.y), dot(v, m.z)};
}
SIMD_INLINE Vec3s transposed_times(const Mat3& m, const Vec3s& v) {
  return m.x * v.x + m.y * v.y + m.z * v.z;
}
SIMD_INLINE Vec3 get_lane(const Vec3s& v, int lane) { return {v.x[lane], v.y[lane], v.z[lane]}; }

SIMD_INLINE Mask is_inside(const Rectangle& area, Floats x, Floats y) {
  return (x >= area.left) & (x <= area.right) & (y >= area.bottom) & (y <= area.top);
}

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

// Only the columns are compared: the tracer has kept only what reaches the packet's rows.
SIMD_INLINE bool overlaps(const PixelBox& box, const Packet& packet) {
  return box.left < packet.left + kPacketWidth && box.right > packet.left;
}

// Keeping to these makes a hit the same whatever the size of a packet.
SIMD_INLINE Mask pixels_of(const PixelBox& box, const Packet& packet) {
  return (packet.x >= float(box.left)) & (packet.x < float(box.right)) &
         (packet.y >= float(box.bottom)) & (packet.y < float(box.top));
}
