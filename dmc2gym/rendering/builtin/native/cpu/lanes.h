// Arithmetic on a packet of pixels, one in each lane of a vector register. gpu/lanes.h has the same
// names for a GPU's thread, and shading/vectors.h says how the two are used.

// GCC's and Clang's vector types. Operators work lane by lane, `mask ? a : b` included, and a cast
// between two of them keeps the bits.
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Uints = uint32_t __attribute__((vector_size(4 * kLanes)));
using Mask = Ints;  // what a comparison gives: all ones or all zeros in each lane

// The lanes run through a packet row by row, from its lower left pixel.
constexpr int kPacketHeight = kLanes == 16 ? 4 : 2;
constexpr int kPacketWidth = kLanes / kPacketHeight;

// A real call would pass the vectors through memory, so functions and lambdas are forced inline.
#define SIMD_LAMBDA __attribute__((always_inline))
#define SIMD_INLINE inline __attribute__((always_inline))
// What has many callers is compiled once.
#define SIMD_OFTEN static __attribute__((noinline))
// What few scenes need stays out of line, where it doesn't crowd the registers of the rest.
#define SIMD_SELDOM inline __attribute__((noinline))
#define SIMD_UNROLL _Pragma("GCC unroll 4")
#define SIMD_NO_UNROLL  // GCC leaves such loops alone, and NVRTC would double the kernel's size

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

SIMD_INLINE Ints bits_as_int(Floats value) { return Ints(value); }

SIMD_INLINE Floats select(Mask mask, Floats a, Floats b) {
#if defined(DMC2GYM_AVX2)
  return _mm256_blendv_ps(b, a, Floats(mask));  // which spares comparing the mask with zero
#else
  return mask ? a : b;
#endif
}

SIMD_INLINE Ints select(Mask mask, Ints a, Ints b) {
  return Ints(select(mask, Floats(a), Floats(b)));
}

// These give `b` where either is NaN. GCC doesn't always see that an instruction does just that.
#if defined(DMC2GYM_AVX2)
SIMD_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
SIMD_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
#else
SIMD_INLINE Floats min(Floats a, Floats b) { return a < b ? a : b; }
SIMD_INLINE Floats max(Floats a, Floats b) { return a > b ? a : b; }
#endif

constexpr int32_t kSignBit = INT32_MIN;

SIMD_INLINE Floats abs(Floats a) { return Floats(Ints(a) & ~kSignBit); }

// For a value that fits an int.
SIMD_INLINE Floats round_down(Floats a) {
#if defined(DMC2GYM_AVX512)
  return _mm512_maskz_roundscale_ps(0xFFFF, a, _MM_FROUND_FLOOR);
#elif defined(DMC2GYM_AVX2)
  return _mm256_floor_ps(a);
#else
  const Floats truncated = to_float(to_int(a));
  return truncated > a ? truncated - 1 : truncated;
#endif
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
SIMD_INLINE Mask all_lanes() { return ~Mask{}; }

// In the next three, some bit or lane must be set.
SIMD_INLINE int lowest_bit(uint32_t bits) { return __builtin_ctz(bits); }
SIMD_INLINE int highest_bit(uint32_t bits) { return 31 - __builtin_clz(bits); }
SIMD_INLINE int32_t first_chosen(Mask chosen, Ints values) {
  return values[lowest_bit(bits_of(chosen))];
}
