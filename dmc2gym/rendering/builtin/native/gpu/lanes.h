// What cpu/lanes.h and cpu/memory.h define, for a thread that draws one pixel.

#define SIMD_LAMBDA
#define SIMD_INLINE __forceinline__
#define SIMD_OFTEN __noinline__
#define SIMD_SELDOM __noinline__
#define SIMD_UNROLL
#define SIMD_NO_UNROLL _Pragma("unroll 1")

constexpr int kLanes = 1;
constexpr int kPacketHeight = 1;

// Not a plain bool, whose `~` would be wrong.
struct Mask {
  Mask() = default;
  SIMD_INLINE Mask(bool is_set) : is_set(is_set) {}

  SIMD_INLINE explicit operator bool() const { return is_set; }
  SIMD_INLINE Mask operator~() const { return !is_set; }
  SIMD_INLINE friend Mask operator&(Mask a, Mask b) { return a.is_set && b.is_set; }
  SIMD_INLINE friend Mask operator|(Mask a, Mask b) { return a.is_set || b.is_set; }
  SIMD_INLINE void operator&=(Mask other) { *this = *this & other; }
  SIMD_INLINE void operator|=(Mask other) { *this = *this | other; }

  bool is_set;
};

// Not a plain float, so that the operators of Vec3 and Vec3s stay apart.
struct Floats {
  Floats() = default;
  SIMD_INLINE Floats(float value) : value(value) {}

  SIMD_INLINE Floats operator-() const { return -value; }
  SIMD_INLINE friend Floats operator+(Floats a, Floats b) { return a.value + b.value; }
  SIMD_INLINE friend Floats operator-(Floats a, Floats b) { return a.value - b.value; }
  SIMD_INLINE friend Floats operator*(Floats a, Floats b) { return a.value * b.value; }
  SIMD_INLINE friend Floats operator/(Floats a, Floats b) { return a.value / b.value; }
  SIMD_INLINE void operator+=(Floats other) { value += other.value; }
  SIMD_INLINE void operator*=(Floats other) { value *= other.value; }
  SIMD_INLINE void operator/=(Floats other) { value /= other.value; }

  SIMD_INLINE friend Mask operator<(Floats a, Floats b) { return a.value < b.value; }
  SIMD_INLINE friend Mask operator>(Floats a, Floats b) { return a.value > b.value; }
  SIMD_INLINE friend Mask operator<=(Floats a, Floats b) { return a.value <= b.value; }
  SIMD_INLINE friend Mask operator>=(Floats a, Floats b) { return a.value >= b.value; }
  SIMD_INLINE friend Mask operator==(Floats a, Floats b) { return a.value == b.value; }
  SIMD_INLINE friend Mask operator!=(Floats a, Floats b) { return a.value != b.value; }

  float value;
};

using Ints = int32_t;
using Uints = uint32_t;

SIMD_INLINE Floats broadcast(float value) { return value; }
SIMD_INLINE Ints broadcast(int32_t value) { return value; }
SIMD_INLINE Floats to_float(Ints value) { return float(value); }
SIMD_INLINE Ints to_int(Floats a) { return int32_t(a.value); }
SIMD_INLINE Ints bits_as_int(Floats a) { return __float_as_int(a.value); }

SIMD_INLINE Floats select(Mask mask, Floats a, Floats b) { return mask ? a : b; }
SIMD_INLINE Ints select(Mask mask, Ints a, Ints b) { return mask ? a : b; }
// These give `b` where either is NaN, as the CPU's do and CUDA's own don't.
SIMD_INLINE Floats min(Floats a, Floats b) { return a < b ? a : b; }
SIMD_INLINE Floats max(Floats a, Floats b) { return a > b ? a : b; }
SIMD_INLINE Floats abs(Floats a) { return fabsf(a.value); }
SIMD_INLINE Floats round_down(Floats a) { return floorf(a.value); }
SIMD_INLINE Floats sqrt(Floats a) { return std::sqrt(a.value); }

SIMD_INLINE bool any(Mask mask) { return bool(mask); }
SIMD_INLINE Mask all_lanes() { return true; }
SIMD_INLINE int lowest_bit(uint32_t bits) { return __ffs(int(bits)) - 1; }
SIMD_INLINE int highest_bit(uint32_t bits) { return 31 - __clz(int(bits)); }
SIMD_INLINE int32_t first_chosen(Mask, Ints value) { return value; }
SIMD_INLINE uint32_t bits_in_any(Ints bits) { return bits; }
SIMD_INLINE Ints look_up(const int32_t (&table)[16], Ints index) { return table[index]; }

struct TexelPairs {
  Uints left, right;
};

SIMD_INLINE TexelPairs load_texel_pairs(const uint32_t* texels, Ints index) {
  return {texels[index], texels[index + 1]};
}
