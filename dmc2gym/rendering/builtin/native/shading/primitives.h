// The colours of the samples that see one primitive. As in OpenGL's multisampling, visibility is
// found for each sample, and a triangle is shaded once for each pixel.

// Few surfaces need their texture's alpha. They are shaded again for it, and get it as a grey.
enum class Wanted { kColour, kAlpha };

SIMD_INLINE Vec3s grey(Floats level) { return {level, level, level}; }

// A sample's place in the image is in x and y of a Vec3s, and its depth in z.
SIMD_INLINE Vec3s point_of(const HitCandidate& hit, const Vec3s& sample) {
  return ray_at(hit.rays, sample.x, sample.y).point_at(sample.z);
}

// Of the `active` pixels, each of which has a `sample` on the plane.
SIMD_OFTEN Vec3s plane_colour(Wanted wanted, const Sight& sight, const HitCandidate& hit,
                              const Packet& packet, const Vec3s& sample, Mask active) {
  Surface<3> surface;
  const GridTriangle triangle =
      plane_surface(surface, hit, sight.view.rays, packet, point_of(hit, sample));
  if (wanted == Wanted::kAlpha) return grey(surface.texture.alpha);
  return shade_on_plane(sight, *hit.object, surface, triangle, active);
}

// A box with a 2D texture is most often a floor or a wall, on which OpenGL's grid of lighting
// shows.
SIMD_INLINE bool is_lit_on_a_grid(const Object& object) {
  return object.shape == kBox && object.texture && !object.texture->mipmaps.cube;
}

SIMD_SELDOM Vec3s shade_on_grid(const Sight& sight, const Object& box, const Surface<1>& solid,
                                const Vec3s& hit) {
  Surface<3> surface;
  box_surface(surface, solid, box, hit, sight.scene.box_cells);
  return shade(sight, box, surface, all_lanes());
}

// Of a sample on the solid in each lane. They may belong to any pixels.
SIMD_OFTEN Vec3s solid_colour(Wanted wanted, const Sight& sight, const HitCandidate& hit,
                              const Vec3s& sample) {
  const Packet pixels = {0, 0, to_float(to_int(sample.x)), to_float(to_int(sample.y))};
  const Vec3s point = point_of(hit, sample);
  Surface<1> surface;
  solid_surface(surface, hit, sight.view.rays, pixels, point);
  if (wanted == Wanted::kAlpha) return grey(surface.texture.alpha);
  if (is_lit_on_a_grid(*hit.object)) return shade_on_grid(sight, *hit.object, surface, point);
  return shade(sight, *hit.object, surface, all_lanes());
}

SIMD_INLINE Vec3s sample_at(const Sight& sight, const Packet& packet, int s, Floats depth) {
  const SamplePattern& pattern = sight.scene.pattern;
  return {packet.x + pattern.x[s], packet.y + pattern.y[s], depth};
}

// Which of a packet's samples on a solid are shaded. Its facets are smaller than a pixel, so each
// is, except in the smooth interior, where the first stands for all.
template <int kSamples>
class SolidSamples {
 public:
  SIMD_INLINE SolidSamples(const HitCandidate& hit, const Mask (&covered)[kSamples],
                           const Floats (&depths)[kSamples])
      : covered_(covered), depths_(depths) {
    // The interior has the pixels that a round solid fills, if it changes little across one.
    constexpr float kWidestPixel = 0.4f;  // in radii
    const bool has_edges = hit.object->shape == kBox || hit.object->shape == kCylinder;
    const Floats spread = hit.rays.parallel ? broadcast(1.0f) : depths[0];
    interior_ = has_edges ? Mask{} : spread * hit.pixel_size < kWidestPixel;
    for (const Mask& of_sample : covered) interior_ &= of_sample;
  }

  // They are queued, so that they can fill whole vectors.
  template <typename Queue>
  SIMD_INLINE void push_to(Queue& queue, const Sight& sight, const Packet& packet) const {
    SIMD_UNROLL
    for (int s = 0; s < kSamples; ++s)
      queue.push(shaded(s), sample_at(sight, packet, s, depths_[s]));
  }

  // Once `shade_queue` has run, this sets the colour of each covered sample.
  template <typename Queue>
  SIMD_INLINE void pop_from(Queue& queue, Vec3s (&colours)[kSamples]) const {
    SIMD_UNROLL
    for (int s = 0; s < kSamples; ++s) {
      queue.pop(shaded(s), colours[s]);
      if (s > 0) colours[s] = select(interior_, colours[0], colours[s]);
    }
  }

 private:
  SIMD_INLINE Mask shaded(int s) const { return s == 0 ? covered_[s] : covered_[s] & ~interior_; }

  const Mask (&covered_)[kSamples];
  const Floats (&depths_)[kSamples];
  Mask interior_;
};

// Replaces each sample in the queue by its colour.
template <typename Queue>
SIMD_INLINE void shade_queue(Wanted wanted, const Sight& sight, const HitCandidate& hit,
                             Queue& queue) {
  SIMD_NO_UNROLL
  for (int first = 0; first < queue.size(); first += kLanes) {
    queue.replace_at(first, solid_colour(wanted, sight, hit, queue.vector_at(first)));
  }
}

// The next three set `colours` where `covered`, for a primitive whose samples lie at `depths`.

template <int kSamples>
SIMD_INLINE void shade_solid(Wanted wanted, const Sight& sight, const HitCandidate& hit,
                             const Packet& packet, const Mask (&covered)[kSamples],
                             const Floats (&depths)[kSamples], Vec3s (&colours)[kSamples]) {
  const SolidSamples<kSamples> samples(hit, covered, depths);
  LaneQueue<kSamples * kLanes> queue;
  samples.push_to(queue, sight, packet);
  shade_queue(wanted, sight, hit, queue);
  samples.pop_from(queue, colours);
}

// A plane is shaded once for each pixel.
template <int kSamples>
SIMD_INLINE void shade_plane(Wanted wanted, const Sight& sight, const HitCandidate& hit,
                             const Packet& packet, const Mask (&covered)[kSamples],
                             const Floats (&depths)[kSamples], Vec3s (&colours)[kSamples]) {
  Mask active = {};
  Vec3s last_sample = {};
  for (int s = 0; s < kSamples; ++s) {
    active |= covered[s];
    last_sample = select(covered[s], sample_at(sight, packet, s, depths[s]), last_sample);
  }
  const Vec3s colour = plane_colour(wanted, sight, hit, packet, last_sample, active);
  for (int s = 0; s < kSamples; ++s) colours[s] = select(covered[s], colour, colours[s]);
}

template <int kSamples>
SIMD_INLINE void shade_primitive(Wanted wanted, const Sight& sight, const HitCandidate& hit,
                                 const Packet& packet, const Mask (&covered)[kSamples],
                                 const Floats (&depths)[kSamples], Vec3s (&colours)[kSamples]) {
  if (hit.object->shape == kPlane) {
    shade_plane(wanted, sight, hit, packet, covered, depths, colours);
  } else {
    shade_solid(wanted, sight, hit, packet, covered, depths, colours);
  }
}
