// Loading from another address for each lane. Short loads and shuffles do it, because the gather
// instructions are slower on many processors.

// The four 32-bit values that follow each lane's address.
struct Quads {
  Floats at[4];
};

// `address_of(lane)` need not be aligned.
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
