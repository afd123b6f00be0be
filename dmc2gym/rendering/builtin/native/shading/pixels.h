// What a frame holds for a packet of pixels. Its rows count from the bottom.

// Each from 0 to 255.
struct Channels {
  Ints red, green, blue;
};

template <int kSamples>
SIMD_INLINE void look_from_camera(const Sight& sight, const Packet& packet,
                                  Samples<kSamples>& samples) {
  for (Floats& depth : samples.min_depth) depth = broadcast(sight.view.projection.near);
  find_hits(sight, packet, samples);
}

template <int kSamples>
SIMD_INLINE Channels mean_colour(const Samples<kSamples>& samples) {
  Vec3s sum = {};
  for (const Vec3s& colour : samples.colour) sum = sum + colour;
  const Vec3 rounding = {0.5f, 0.5f, 0.5f};
  const Vec3s scaled = sum * broadcast(255.0f / kSamples) + rounding;
  return {to_int(clamp(scaled.x, 0, 255)), to_int(clamp(scaled.y, 0, 255)),
          to_int(clamp(scaled.z, 0, 255))};
}

// Depths and labels have one sample in each pixel.

SIMD_INLINE Floats pixel_depths(const Sight& sight, const Packet& packet) {
  Samples<1> samples = {};
  look_from_camera(sight, packet, samples);
  if (sight.scene.haze.plane) add_haze(sight.scene, packet, samples);
  return samples.depth[0];
}

// As `Samples::seen`.
SIMD_INLINE Ints pixel_hits(const Sight& sight, const Packet& packet) {
  Samples<1> samples;
  look_from_camera(sight, packet, samples);
  return samples.seen[0];
}

// Stores the id and the type of an object, which may be null.
SIMD_INLINE void store_label(const Object* object, int32_t* label) {
  label[0] = object ? object->id : -1;
  label[1] = object ? object->type : -1;
}
