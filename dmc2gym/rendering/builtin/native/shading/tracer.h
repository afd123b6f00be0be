// Finding and colouring what a packet of pixels sees.

// A bit for each candidate of a group that may reach the packet.
SIMD_INLINE uint32_t near_packet(const Candidates& candidates, int group, const Packet& packet) {
  uint32_t near = 0;
  for (int row = 0; row < kPacketHeight; row += kTileHeight) {
    near |= candidates.near(group, packet.left, packet.bottom + row);
  }
  return near;
}

SIMD_INLINE bool reaches(const Candidates& candidates, int index, const Packet& packet) {
  const uint32_t near = near_packet(candidates, index / Candidates::kGroupSize, packet);
  return near >> index % Candidates::kGroupSize & 1;
}

// The index of the last candidate that may reach the packet, or -1.
SIMD_INLINE int last_near(const Candidates& candidates, const Packet& packet) {
  SIMD_NO_UNROLL
  for (int group = candidates.groups - 1; group >= 0; --group) {
    const uint32_t near = near_packet(candidates, group, packet);
    if (near) return group * Candidates::kGroupSize + highest_bit(near);
  }
  return -1;
}

// Where the rays through (x, y) enter a primitive, or leave it. It is infinite for a miss.
SIMD_SELDOM Floats depth_of(const HitCandidate& candidate, Floats x, Floats y) {
  const Ray ray = ray_at(candidate.rays, x, y);
  const Floats way = broadcast(candidate.inside ? -1.0f : 1.0f);
  return way * intersect(*candidate.object, ray.origin, ray.direction * way);
}

// Gives the view's opaque candidate `index` the samples in which it is the nearest so far.
template <int kSamples>
SIMD_INLINE void keep_nearer(const Sight& sight, int index, const Packet& packet,
                             Samples<kSamples>& samples) {
  const HitCandidate& candidate = sight.view.opaque.all[index];
  // Keeping to these makes a hit the same whatever the size of a packet.
  const Mask in_outline = is_inside(candidate.pixels, packet.x, packet.y);
  if (!any(in_outline)) return;

  const SamplePattern& pattern = sight.scene.pattern;
  const auto for_each_sample = [&](auto depth_at) SIMD_LAMBDA {
    SIMD_UNROLL
    for (int s = 0; s < kSamples; ++s) {
      const Floats depth = depth_at(packet.x + pattern.x[s], packet.y + pattern.y[s]);
      const Mask closer = in_outline & is_in_front(samples, s, depth);
      samples.depth[s] = select(closer, depth, samples.depth[s]);
      samples.seen[s] = select(closer, broadcast(index), samples.seen[s]);
    }
  };
  const Rays& rays = candidate.rays;
  if (rays.parallel || candidate.inside) {
    for_each_sample([&](Floats x, Floats y) SIMD_LAMBDA { return depth_of(candidate, x, y); });
    return;
  }
  // The usual rays, which start from one point, get a loop of their own for each shape.
  with_intersection(*candidate.object, [&](auto intersection) SIMD_LAMBDA {
    for_each_sample([&](Floats x, Floats y) SIMD_LAMBDA {
      return intersection(broadcast(rays.origin), pixel_vector(rays, x, y));
    });
  });
}

// MuJoCo's mirror doesn't reflect the sky.
SIMD_INLINE bool has_sky(const Sight& sight) { return sight.scene.sky && !sight.view.mirror; }

// Sets each sample's `depth` and `seen`, from the nearest opaque surface beyond its `min_depth`.
template <int kSamples>
SIMD_OFTEN void find_hits(const Sight& sight, const Packet& packet, Samples<kSamples>& samples) {
  const Floats max_depth =
      has_sky(sight) ? sky_depth(sight.scene, packet) : broadcast(sight.view.projection.far);
  for (int s = 0; s < kSamples; ++s) {
    samples.depth[s] = max_depth;
    samples.seen[s] = broadcast(kNothing);
  }
  if (has_triangles(sight, packet)) find_mesh_hits(sight, packet, samples);

  const Candidates& opaque = sight.view.opaque;
  for (int group = 0; group < opaque.groups; ++group) {
    for (uint32_t near = near_packet(opaque, group, packet); near; near &= near - 1) {
      keep_nearer(sight, group * Candidates::kGroupSize + lowest_bit(near), packet, samples);
    }
  }
}

// Blends some layers of a primitive over the samples whose opaque hit lies behind it.
template <int kSamples>
SIMD_SELDOM void blend_primitive(const Sight& sight, const HitCandidate& candidate, int layers,
                                 const Packet& packet, Samples<kSamples>& samples) {
  const SamplePattern& pattern = sight.scene.pattern;
  const Mask in_outline = is_inside(candidate.pixels, packet.x, packet.y);
  if (!any(in_outline)) return;
  Floats depths[kSamples];
  Mask covered[kSamples];
  Mask somewhere = {};
  for (int s = 0; s < kSamples; ++s) {
    depths[s] = depth_of(candidate, packet.x + pattern.x[s], packet.y + pattern.y[s]);
    covered[s] = in_outline & is_in_front(samples, s, depths[s]);
    somewhere |= covered[s];
  }
  if (!any(somewhere)) return;

  const Object& object = *candidate.object;
  Vec3s colours[kSamples] = {};
  shade_primitive(Wanted::kColour, sight, candidate, packet, covered, depths, colours);
  Vec3s alphas[kSamples];
  for (Vec3s& alpha : alphas) alpha = broadcast(Vec3{1, 1, 1});
  if (object.texture && object.texture->mipmaps.has_alpha) {
    shade_primitive(Wanted::kAlpha, sight, candidate, packet, covered, depths, alphas);
  }
  for (int s = 0; s < kSamples; ++s) {
    SIMD_NO_UNROLL
    for (int layer = 0; layer < layers; ++layer) {
      blend_over(samples.colour[s], colours[s], alphas[s].x * object.alpha, covered[s]);
    }
  }
}

// OpenGL blends each transparent geom twice: from near to far, then from far to near.
template <int kSamples>
SIMD_INLINE void blend_transparent(const Sight& sight, const Packet& packet,
                                   Samples<kSamples>& samples) {
  const Candidates& transparent = sight.view.transparent;
  const int farthest = last_near(transparent, packet);
  for (int turn = 0; turn <= 2 * farthest; ++turn) {
    const int index = turn <= farthest ? turn : 2 * farthest - turn;
    if (!reaches(transparent, index, packet)) continue;
    const HitCandidate& candidate = transparent.all[index];
    const int layers = index == farthest ? 2 : 1;  // its two turns come together
    if (candidate.object->shape == kTriangles) {
      blend_mesh(sight, *candidate.object, layers, packet, samples);
    } else {
      blend_primitive(sight, candidate, layers, packet, samples);
    }
  }
}

template <int kSamples>
SIMD_OFTEN void add_reflection(const Sight& sight, const Packet& packet,
                               const Mask (&on_mirror)[kSamples], Samples<kSamples>& samples);

// Calls `visit(candidate, covered)` once for each opaque candidate that some sample sees.
template <int kSamples, typename Visit>
SIMD_INLINE void for_each_seen(const Sight& sight, const Samples<kSamples>& samples, Visit visit) {
  Ints unvisited[kSamples];
  for (int s = 0; s < kSamples; ++s) unvisited[s] = samples.seen[s];
  while (true) {
    Ints greatest = unvisited[0];
    for (int s = 1; s < kSamples; ++s) greatest = unvisited[s] > greatest ? unvisited[s] : greatest;
    if (!any(greatest >= 0)) return;
    const int index = first_chosen(greatest >= 0, greatest);
    Mask covered[kSamples];
    find_coverage(samples, index, covered);
    for (int s = 0; s < kSamples; ++s) {
      unvisited[s] = select(covered[s], broadcast(kNothing), unvisited[s]);
    }
    visit(sight.view.opaque.all[index], covered);
  }
}

// Two steps of `find_colours`, for which the CPU has shortcuts in cpu/packet_shader.h.
struct PlainColours {
  // What lies behind everything, in a scene that has a sky or a screen.
  SIMD_INLINE Vec3s backdrop(const Sight& sight, const Packet& packet) const {
    return sight.scene.sky ? sky_colour(sight.scene, packet) : screen_colour(sight.scene, packet);
  }

  template <int kSamples>
  SIMD_INLINE void of_solid(const Sight& sight, const HitCandidate& hit, const Packet& packet,
                            const Mask (&covered)[kSamples], Samples<kSamples>& samples) const {
    shade_solid(Wanted::kColour, sight, hit, packet, covered, samples.depth, samples.colour);
  }
};

// Sets each sample's `colour`, once `find_hits` has run. A mirror's image has no mirror in it.
template <bool kInMirror, int kSamples, typename Colours>
SIMD_INLINE void find_colours(const Sight& sight, const Packet& packet, const Colours& colours,
                              Samples<kSamples>& samples) {
  const FlatScene& scene = sight.scene;
  Mask uncovered[kSamples];
  const bool has_backdrop = !kInMirror && (scene.sky || scene.screen);
  const bool sees_backdrop = has_backdrop && find_coverage(samples, kNothing, uncovered);
  const Vec3s backdrop = sees_backdrop ? colours.backdrop(sight, packet) : broadcast(Vec3{});
  for (Vec3s& colour : samples.colour) colour = backdrop;

  for_each_seen(sight, samples, [&](const HitCandidate& hit, const auto& covered) SIMD_LAMBDA {
    if (hit.object->shape != kPlane) return colours.of_solid(sight, hit, packet, covered, samples);
    shade_plane(Wanted::kColour, sight, hit, packet, covered, samples.depth, samples.colour);
    if constexpr (!kInMirror) {
      if (scene.reflected.mirror.is(*hit.object)) add_reflection(sight, packet, covered, samples);
    }
  });
  if (has_triangles(sight, packet)) shade_meshes(sight, packet, samples);
  if (has_sky(sight) && scene.haze.plane) add_haze(scene, packet, samples);
  blend_transparent(sight, packet, samples);
}

template <int kSamples>
SIMD_OFTEN void add_reflection(const Sight& sight, const Packet& packet,
                               const Mask (&on_mirror)[kSamples], Samples<kSamples>& samples) {
  const Sight mirrored = {sight.scene, sight.scene.reflected, sight.scratch};
  const bool may_blend = last_near(mirrored.view.transparent, packet) >= 0;
  const bool may_hit = last_near(mirrored.view.opaque, packet) >= 0;
  if (!may_blend && !may_hit && !has_triangles(mirrored, packet)) return;

  // The reflected rays start behind the mirror, and see only what lies beyond it.
  Samples<kSamples> image;
  for (int s = 0; s < kSamples; ++s) {
    image.min_depth[s] = select(on_mirror[s], samples.depth[s], broadcast(kInfinity));
  }
  find_hits(mirrored, packet, image);
  Mask sees_something = {};
  for (int s = 0; s < kSamples; ++s) sees_something |= image.seen[s] != kNothing;
  if (!may_blend && !any(sees_something)) return;

  find_colours</*kInMirror=*/true>(mirrored, packet, PlainColours(), image);
  for (int s = 0; s < kSamples; ++s) {
    const Vec3s sum = min(samples.colour[s] + image.colour[s], 1);
    samples.colour[s] = select(on_mirror[s], sum, samples.colour[s]);
  }
}
