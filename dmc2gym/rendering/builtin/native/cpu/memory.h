// Moving values between lanes and memory.

// The four 32-bit values that follow each lane's address.
struct Quads {
  Floats at[4];
};

// Takes each group of four lanes as a 4x4 matrix.
SIMD_INLINE Quads transposed(Floats a, Floats b, Floats c, Floats d) {
  // An index from kLanes up picks from a shuffle's second vector.
  constexpr int kNext = kLanes;
  const Floats low_ab = DMC2GYM_SHUFFLE(a, b, DMC2GYM_IN_FOURS(0, kNext, 1, kNext + 1));
  const Floats low_cd = DMC2GYM_SHUFFLE(c, d, DMC2GYM_IN_FOURS(0, kNext, 1, kNext + 1));
  const Floats high_ab = DMC2GYM_SHUFFLE(a, b, DMC2GYM_IN_FOURS(2, kNext + 2, 3, kNext + 3));
  const Floats high_cd = DMC2GYM_SHUFFLE(c, d, DMC2GYM_IN_FOURS(2, kNext + 2, 3, kNext + 3));
  return {{DMC2GYM_SHUFFLE(low_ab, low_cd, DMC2GYM_IN_FOURS(0, 1, kNext, kNext + 1)),
           DMC2GYM_SHUFFLE(low_ab, low_cd, DMC2GYM_IN_FOURS(2, 3, kNext + 2, kNext + 3)),
           DMC2GYM_SHUFFLE(high_ab, high_cd, DMC2GYM_IN_FOURS(0, 1, kNext, kNext + 1)),
           DMC2GYM_SHUFFLE(high_ab, high_cd, DMC2GYM_IN_FOURS(2, 3, kNext + 2, kNext + 3))}};
}

// Short loads and shuffles do the work, because the gather instructions are slower on many
// processors.
template <typename QuadOf>
SIMD_INLINE Quads load_quads_by(QuadOf&& quad_of) {
  const auto load_row = [&](int row) SIMD_LAMBDA -> Floats {
    const auto quad = [&](int group) SIMD_LAMBDA {
      return quad_of(4 * group + row);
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
  return transposed(load_row(0), load_row(1), load_row(2), load_row(3));
}

// `address_of(lane)` need not be aligned.
template <typename Address>
SIMD_INLINE Quads load_quads(Address&& address_of) {
  return load_quads_by([&](int lane) SIMD_LAMBDA { return load_lanes<Quad>(address_of(lane)); });
}

// Stores a Quad at each lane's address, from the first lane to the last.
template <typename Address>
SIMD_INLINE void store_vectors(Address&& address_of, const Vec3s& values) {
  const Quads rows = transposed(values.x, values.y, values.z, Floats{});
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes; ++lane) {
    const Floats& row = rows.at[lane % 4];
    const int first = lane - lane % 4;
    *address_of(lane) = Quad{row[first], row[first + 1], row[first + 2], row[first + 3]};
  }
}

template <typename Address>
SIMD_INLINE Vec3s load_vectors(Address&& address_of) {
  const Quads columns = load_quads(address_of);
  return {columns.at[0], columns.at[1], columns.at[2]};
}

SIMD_INLINE Vec3 get_lane(const Vec3s& v, int lane) { return {v.x[lane], v.y[lane], v.z[lane]}; }

SIMD_INLINE Ints gather(const int32_t* values, Ints indices) {
  int32_t gathered[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) gathered[lane] = values[uint32_t(indices[lane])];
  return load_lanes<Ints>(gathered);
}

#if defined(DMC2GYM_AVX2)
// Each lane takes the lane of `values` that the lowest three bits of its index name.
template <typename Lanes>
SIMD_INLINE Lanes permute(Lanes values, Ints indices) {
  return Lanes(_mm256_permutevar8x32_ps(__m256(values), __m256i(indices)));
}
#endif

// As `gather`, but from a table that fits in registers.
SIMD_INLINE Ints look_up(const int32_t (&table)[16], Ints indices) {
#if defined(DMC2GYM_AVX512)
  return Ints(_mm512_maskz_permutexvar_epi32(0xFFFF, __m512i(indices), load_lanes<__m512i>(table)));
#elif defined(DMC2GYM_AVX2)
  const Ints early = permute(load_lanes<Ints>(table), indices);
  const Ints late = permute(load_lanes<Ints>(table + kLanes), indices);
  return indices < kLanes ? early : late;
#else
  return gather(table, indices);
#endif
}

using Bytes = uint8_t __attribute__((vector_size(kLanes)));

SIMD_INLINE Ints load_bytes(const uint8_t* bytes) {
#if defined(DMC2GYM_AVX2)  // for which GCC would take them one by one
  return Ints(_mm256_cvtepu8_epi32(_mm_loadu_si64(bytes)));
#else
  return __builtin_convertvector(load_lanes<Bytes>(bytes), Ints);
#endif
}

// Each lane must be from 0 to 255.
SIMD_INLINE void store_bytes(uint8_t* bytes, Ints values) {
#if defined(DMC2GYM_AVX2)
  const __m128i words = _mm_packus_epi32(_mm256_castsi256_si128(__m256i(values)),
                                         _mm256_extracti128_si256(__m256i(values), 1));
  _mm_storeu_si64(bytes, _mm_packus_epi16(words, words));
#else
  store_lanes(bytes, __builtin_convertvector(values, Bytes));
#endif
}

// The bits that any lane has.
SIMD_INLINE uint32_t bits_in_any(Ints bits) {
  using Four = int32_t __attribute__((vector_size(16)));
  Four four = {};
  for (int lane = 0; lane < kLanes; lane += 4) {
    four |= Four{bits[lane], bits[lane + 1], bits[lane + 2], bits[lane + 3]};
  }
  four |= Four{four[2], four[3], four[0], four[1]};
  return four[0] | four[1];
}

// A texel and its right neighbour, in each lane.
struct TexelPairs {
  Uints left, right;
};

SIMD_INLINE TexelPairs load_texel_pairs(const uint32_t* texels, Ints indices) {
  uint64_t pairs[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    std::memcpy(&pairs[lane], &texels[uint32_t(indices[lane])], sizeof(uint64_t));
  }
  const Uints first_half = load_lanes<Uints>(pairs);
  const Uints second_half = load_lanes<Uints>(pairs + kLanes / 2);
  return {DMC2GYM_SHUFFLE(first_half, second_half, DMC2GYM_EVEN_LANES),
          DMC2GYM_SHUFFLE(first_half, second_half, DMC2GYM_ODD_LANES)};
}
