// The colours of the samples that see one object. As in OpenGL's multisampling, visibility is found
// for each sample, and a triangle is shaded once for each pixel.
//
// From here on, `s` counts a pixel's samples, and a pointer to lanes is an array indexed by `s`.

// What each sample of a packet sees.
struct Samples {
  Floats depth[kMaxSamples];
  Ints object_index[kMaxSamples];  // or kNoObject, or kSomeMesh
  Vec3s colour[kMaxSamples];
};

// Few surfaces need their texture's alpha. They are shaded again for it, and get it as a grey.
enum class Wanted { kColour, kAlpha };

template <int kCorners>
SIMD_INLINE Vec3s colour_or_alpha(Wanted wanted, const PreparedScene& scene, const CameraView& view,
                                  const Object& object, const Surface<kCorners>& surface,
                                  Mask active) {
  const Floats alpha = surface.texture.alpha;
  if (wanted == Wanted::kAlpha) return {alpha, alpha, alpha};
  return shade(scene, view, object, surface, active);
}

// A plane is shaded once for each pixel.
inline void shade_plane(Wanted wanted, const PreparedScene& scene, const CameraView& view,
                        const HitCandidate& hit, const Packet& packet, const Mask* covered,
                        const Floats* depths, Vec3s* colours) {
  const SamplePattern& pattern = scene.pattern;
  // Find each pixel's last sample on the plane.
  Mask active = {};
  Floats x = {};
  Floats y = {};
  Floats depth = {};
  for (int s = 0; s < pattern.count; ++s) {
    active |= covered[s];
    x = covered[s] ? packet.x + pattern.x[s] : x;
    y = covered[s] ? packet.y + pattern.y[s] : y;
    depth = covered[s] ? depths[s] : depth;
  }
  const Vec3s point = ray_at(hit.rays, x, y).point_at(depth);

  Surface<3> surface;
  plane_surface(surface, hit, view.rays, packet, point);
  const Vec3s colour = colour_or_alpha(wanted, scene, view, *hit.object, surface, active);
  for (int s = 0; s < pattern.count; ++s) colours[s] = select(covered[s], colour, colours[s]);
}

// The pixels that a round solid fills, where it is wide enough to change little across one.
SIMD_INLINE Mask smooth_interior(const SamplePattern& pattern, const HitCandidate& hit,
                                 const Mask* covered, const Floats* depths) {
  constexpr float kWidestPixel = 0.4f;  // in radii
  const bool has_edges = hit.object->shape == kBox || hit.object->shape == kCylinder;
  if (has_edges) return Mask{};
  const float pixel_size = std::max(length(hit.rays.across), length(hit.rays.upward));
  const Floats spread = hit.rays.parallel ? broadcast(1.0f) : depths[0];
  Mask interior = spread * pixel_size < kWidestPixel;
  for (int s = 0; s < pattern.count; ++s) interior &= covered[s];
  return interior;
}

// A box with a 2D texture is most often a floor or a wall, on which OpenGL's grid of lighting
// shows.
SIMD_INLINE bool is_lit_on_a_grid(const Object& object) {
  return object.shape == kBox && object.texture && !object.texture->cube;
}

SIMD_SELDOM Vec3s shade_on_grid(const PreparedScene& scene, const CameraView& view,
                                const Object& box, const Surface<1>& solid, const Vec3s& hit) {
  Surface<3> surface;
  box_surface(surface, solid, box, hit, scene.box_cells);
  return shade(scene, view, box, surface, broadcast(kTrue));
}

// A solid's facets are smaller than a pixel, so each sample is shaded, except in the smooth
// interior, where the first stands for all.
inline void shade_solid(Wanted wanted, const PreparedScene& scene, const CameraView& view,
                        const HitCandidate& hit, const Packet& packet, const Mask* covered,
                        const Floats* depths, Vec3s* colours) {
  const SamplePattern& pattern = scene.pattern;
  const Mask interior = smooth_interior(pattern, hit, covered, depths);

  // Queue the samples to shade, so that they can fill whole vectors.
  Mask queued[kMaxSamples];
  LaneQueue queue;  // of each sample's x, y and depth
  for (int s = 0; s < pattern.count; ++s) {
    queued[s] = s == 0 ? covered[s] : covered[s] & ~interior;
    queue.push(queued[s], {packet.x + pattern.x[s], packet.y + pattern.y[s], depths[s]});
  }

  // Each sample's entry is replaced by its colour.
  for (int first = 0; first < queue.size(); first += kLanes) {
    const Vec3s sample = queue.vector_at(first);
    const Packet gathered = {0, 0, to_float(to_int(sample.x)), to_float(to_int(sample.y))};
    const Vec3s point = ray_at(hit.rays, sample.x, sample.y).point_at(sample.z);
    Surface<1> surface;
    solid_surface(surface, hit, view.rays, gathered, point);
    if (wanted == Wanted::kColour && is_lit_on_a_grid(*hit.object)) {
      queue.replace_at(first, shade_on_grid(scene, view, *hit.object, surface, point));
    } else {
      const Mask all = broadcast(kTrue);
      queue.replace_at(first, colour_or_alpha(wanted, scene, view, *hit.object, surface, all));
    }
  }
  for (int s = 0; s < pattern.count; ++s) queue.pop(queued[s], colours[s]);
  for (int s = 1; s < pattern.count; ++s) colours[s] = select(interior, colours[0], colours[s]);
}

// Sets `colours` where `covered`, for a primitive whose samples lie at `depths`.
SIMD_INLINE void shade_primitive(Wanted wanted, const PreparedScene& scene, const CameraView& view,
                                 const HitCandidate& hit, const Packet& packet, const Mask* covered,
                                 const Floats* depths, Vec3s* colours) {
  if (hit.object->shape == kPlane) {
    shade_plane(wanted, scene, view, hit, packet, covered, depths, colours);
  } else {
    shade_solid(wanted, scene, view, hit, packet, covered, depths, colours);
  }
}

// The colour of each lane's face of a mesh, with its texture's alpha.
inline Rgba shade_faces(const PreparedScene& scene, const CameraView& view, const Object& mesh,
                        const Packet& packet, Ints faces, Mask active) {
  Surface<3> surface;
  triangle_surface(surface, mesh, view, packet, faces);
  return {shade(scene, view, mesh, surface, active), surface.texture.alpha};
}

// Lays `colour` over `below` where `covered`.
SIMD_INLINE void blend_over(Vec3s& below, const Vec3s& colour, Floats alpha, Mask covered) {
  below = select(covered, below + (colour - below) * alpha, below);
}
