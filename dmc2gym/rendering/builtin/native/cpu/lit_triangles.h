// Lighting each triangle of a plane's grid once for a frame, and not once for each of its pixels.
// It changes no byte. A GPU has threads enough to do without.

// The entry of each lane's triangle. It gives the passes that `CornerLights` once gave.
class LitEntries {
 public:
  SIMD_INLINE LitEntries(LitTriangles& lit, Ints slots) : colours_(lit.colours.data()) {
    store_lanes(firsts_, slots * (3 * lit.passes));
  }

  SIMD_INLINE Pass<3> first_pass() const { return load(0); }
  SIMD_INLINE Pass<3> pass_of(const Light&, int number) const { return load(number); }

  SIMD_INLINE Pass<3> store(const Pass<3>& pass, int number) const {
    for (int i = 0; i < 3; ++i) store_vectors(addresses(number, i), pass.corners[i]);
    return pass;
  }

 private:
  struct Addresses {
    SIMD_INLINE Quad* operator()(int lane) const { return colours + firsts[lane]; }

    Quad* colours;
    const uint32_t* firsts;
  };

  SIMD_INLINE Addresses addresses(int pass, int corner) const {
    return {colours_ + 3 * pass + corner, firsts_};
  }

  SIMD_INLINE Pass<3> load(int number) const {
    return {{load_vectors(addresses(number, 0)), load_vectors(addresses(number, 1)),
             load_vectors(addresses(number, 2))}};
  }

  Quad* colours_;
  uint32_t firsts_[kLanes];
};

// Gives the passes of `lights`, and stores them in the entries as it does.
struct NotedLights {
  SIMD_INLINE Pass<3> first_pass() const { return entries.store(lights.first_pass(), 0); }
  SIMD_INLINE Pass<3> pass_of(const Light& light, int number) const {
    return entries.store(lights.pass_of(light, number), number);
  }

  const CornerLights<3>& lights;
  const LitEntries& entries;
};

SIMD_INLINE Vec3s shade_on_plane(const Sight& sight, const Object& plane, Surface<3>& surface,
                                 const GridTriangle& triangle, Mask active) {
  // A grid has fewer than 256 cells a side. Those within 16 of each other get different entries.
  const Ints u = to_int(triangle.u.number);
  const Ints v = to_int(triangle.v.number);
  const Ints half = triangle.in_upper & 1;
  const Ints slots = (u & 15) << 5 | (v & 15) << 1 | half;
  const int32_t owner = 2 * sight.scene.objects.index_of(plane) + bool(sight.view.mirror);
  const Ints keys = (u & 0xF0) | (v & 0xF0) >> 4 | owner << 8;

  LitTriangles& lit = sight.scratch.lit_triangles;
  const LitEntries entries(lit, slots);
  const Mask missing = active & (gather(lit.keys, slots) != keys);
  if (!any(missing)) return add_passes(sight, plane, surface, active, entries);

  // Where two lanes share an entry, the later one's key and colours are both kept.
  for (int lane = 0; lane < kLanes; ++lane) lit.keys[slots[lane]] = keys[lane];
  place_corners(surface, plane, triangle);
  const CornerLights<3> lights(sight, plane, surface);
  return add_passes(sight, plane, surface, active, NotedLights{lights, entries});
}
