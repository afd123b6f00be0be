// Moving values between lanes and memory.

// The four 32-bit values that follow each lane's address.
struct Quads {
  Floats at[4];
};

// `address_of(lane)` need not be aligned. Short loads and shuffles do the work, because the gather
// instructions are slower on many processors.
template <typename Address>
SIMD_INLINE Quads load_quads(Address&& address_of) {
  // Each group of four lanes is a 4x4 matrix, which is loaded by rows and then transposed.
  const auto load_row = [&](int row) SIMD_LAMBDA -> Floats {
    const auto quad = [&](int group) SIMD_LAMBDA {
      return load_lanes<Quad>(address_of(4 * group + row));
    };
#if defined(DMC2GYM_AVX512)
    const __m512 two = _mm512_insertf32x4(_mm512_castps128_ps512(quad(0)), quad(1), 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(two, quad(2), 2), quad(3), 3);
#elif defined(DMC2GYM_AVX2)
    return _mm256_insertf128_ps(_mm256_castps128_ps256(quad(0)), quad(1), 1);
#else
    return quad(0);
#endif
  };
  const Floats rows[4] = {load_row(0), load_row(1), load_row(2), load_row(3)};

  // An index from kLanes up picks from a shuffle's second vector.
  constexpr int kNext = kLanes;
  const Floats low_01 = DMC2GYM_SHUFFLE(rows[0], rows[1], DMC2GYM_IN_FOURS(0, kNext, 1, kNext + 1));
  const Floats low_23 = DMC2GYM_SHUFFLE(rows[2], rows[3], DMC2GYM_IN_FOURS(0, kNext, 1, kNext + 1));
  const Floats high_01 =
      DMC2GYM_SHUFFLE(rows[0], rows[1], DMC2GYM_IN_FOURS(2, kNext + 2, 3, kNext + 3));
  const Floats high_23 =
      DMC2GYM_SHUFFLE(rows[2], rows[3], DMC2GYM_IN_FOURS(2, kNext + 2, 3, kNext + 3));
  return {{DMC2GYM_SHUFFLE(low_01, low_23, DMC2GYM_IN_FOURS(0, 1, kNext, kNext + 1)),
           DMC2GYM_SHUFFLE(low_01, low_23, DMC2GYM_IN_FOURS(2, 3, kNext + 2, kNext + 3)),
           DMC2GYM_SHUFFLE(high_01, high_23, DMC2GYM_IN_FOURS(0, 1, kNext, kNext + 1)),
           DMC2GYM_SHUFFLE(high_01, high_23, DMC2GYM_IN_FOURS(2, 3, kNext + 2, kNext + 3))}};
}

// Packs chosen lanes of up to kMaxSamples vectors together, and later hands them back in turn.
class LaneQueue {
 public:
  SIMD_INLINE int size() const { return size_; }

  SIMD_INLINE void push(Mask chosen, const Vec3s& values) {
    unsigned lanes = bits_of(chosen);
#if defined(DMC2GYM_AVX512)
    store_lanes(x_ + size_, _mm512_maskz_compress_ps(lanes, values.x));
    store_lanes(y_ + size_, _mm512_maskz_compress_ps(lanes, values.y));
    store_lanes(z_ + size_, _mm512_maskz_compress_ps(lanes, values.z));
    size_ += __builtin_popcount(lanes);
#else
    for (; lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      x_[size_] = values.x[lane];
      y_[size_] = values.y[lane];
      z_[size_] = values.z[lane];
      ++size_;
    }
#endif
  }

  // Lanes past the queue's end repeat the first.
  SIMD_INLINE Vec3s vector_at(int first) const {
    const Vec3 repeated = {x_[first], y_[first], z_[first]};
    return select(lane_numbers() < size_ - first, load(first), broadcast(repeated));
  }

  SIMD_INLINE void replace_at(int first, const Vec3s& values) {
    store_lanes(x_ + first, values.x);
    store_lanes(y_ + first, values.y);
    store_lanes(z_ + first, values.z);
  }

  // Sets the chosen lanes of `values`.
  SIMD_INLINE void pop(Mask chosen, Vec3s& values) {
    unsigned lanes = bits_of(chosen);
#if defined(DMC2GYM_AVX512)
    const Vec3s next = load(popped_);
    values.x = _mm512_mask_expand_ps(values.x, lanes, next.x);
    values.y = _mm512_mask_expand_ps(values.y, lanes, next.y);
    values.z = _mm512_mask_expand_ps(values.z, lanes, next.z);
    popped_ += __builtin_popcount(lanes);
#else
    for (; lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      values.x[lane] = x_[popped_];
      values.y[lane] = y_[popped_];
      values.z[lane] = z_[popped_];
      ++popped_;
    }
#endif
  }

 private:
  SIMD_INLINE Vec3s load(int first) const {
    return {load_lanes<Floats>(x_ + first), load_lanes<Floats>(y_ + first),
            load_lanes<Floats>(z_ + first)};
  }

  alignas(Floats) float x_[kMaxSamples * kLanes];
  alignas(Floats) float y_[kMaxSamples * kLanes];
  alignas(Floats) float z_[kMaxSamples * kLanes];
  int size_ = 0;
  int popped_ = 0;
};
