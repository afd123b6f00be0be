// Packs chosen lanes of vectors together, and later hands them back in turn.

#if defined(DMC2GYM_AVX2)
// AVX2 can't pack or unpack lanes, but it can permute them. These are the orders, for each mask.
struct LaneOrders {
  constexpr LaneOrders() : packing{}, unpacking{} {
    for (int mask = 0; mask < 256; ++mask) {
      uint8_t count = 0;
      for (uint8_t lane = 0; lane < kLanes; ++lane) {
        if (!(mask >> lane & 1)) continue;
        packing[mask][count] = lane;
        unpacking[mask][lane] = count++;
      }
    }
  }

  uint8_t packing[256][kLanes];
  uint8_t unpacking[256][kLanes];
};

constexpr LaneOrders kLaneOrders;

SIMD_INLINE Vec3s permute(const Vec3s& values, const uint8_t* order) {
  const Ints indices = load_bytes(order);
  return {permute(values.x, indices), permute(values.y, indices), permute(values.z, indices)};
}
#endif

// `kCapacity` must leave room for a whole vector at each push.
template <int kCapacity>
class LaneQueue {
 public:
  LaneQueue() {}  // spares a std::vector the zeroing

  SIMD_INLINE void clear() { size_ = popped_ = 0; }
  SIMD_INLINE int size() const { return size_; }

  SIMD_INLINE void push(Mask chosen, const Vec3s& values) {
    unsigned lanes = bits_of(chosen);
#if defined(DMC2GYM_AVX512)
    store_lanes(x_ + size_, _mm512_maskz_compress_ps(lanes, values.x));
    store_lanes(y_ + size_, _mm512_maskz_compress_ps(lanes, values.y));
    store_lanes(z_ + size_, _mm512_maskz_compress_ps(lanes, values.z));
    size_ += __builtin_popcount(lanes);
#elif defined(DMC2GYM_AVX2)
    replace_at(size_, permute(values, kLaneOrders.packing[lanes]));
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
#elif defined(DMC2GYM_AVX2)
    values = select(chosen, permute(load(popped_), kLaneOrders.unpacking[lanes]), values);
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

  alignas(64) float x_[kCapacity];
  alignas(64) float y_[kCapacity];
  alignas(64) float z_[kCapacity];
  int size_ = 0;
  int popped_ = 0;
};
