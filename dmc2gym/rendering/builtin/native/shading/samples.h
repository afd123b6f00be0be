// What each sample of a packet sees. From here on, `s` counts a pixel's samples.

// In place of the index of a candidate.
constexpr int kNothing = -1;
constexpr int kSomeMesh = -2;  // the TriangleBuffer says which

template <int kSamples>
struct Samples {
  Floats min_depth[kSamples];  // it sees only what lies beyond, and so nothing if this is infinite
  Floats depth[kSamples];
  Ints seen[kSamples];  // an index among the view's opaque candidates
  Vec3s colour[kSamples];
};

// Whether a hit at `depth` is in the sample's view, and not behind what it sees already.
template <int kSamples>
SIMD_INLINE Mask is_in_front(const Samples<kSamples>& samples, int s, Floats depth) {
  return (depth >= samples.min_depth[s]) & (depth <= samples.depth[s]);
}

// Sets `covered` to the samples that have `seen`, and returns whether there are any.
template <int kSamples>
SIMD_INLINE bool find_coverage(const Samples<kSamples>& samples, int seen,
                               Mask (&covered)[kSamples]) {
  Mask somewhere = {};
  for (int s = 0; s < kSamples; ++s) {
    covered[s] = samples.seen[s] == seen;
    somewhere |= covered[s];
  }
  return any(somewhere);
}

// Lays `colour` over `below` where `covered`.
SIMD_INLINE void blend_over(Vec3s& below, const Vec3s& colour, Floats alpha, Mask covered) {
  below = select(covered, below + (colour - below) * alpha, below);
}
