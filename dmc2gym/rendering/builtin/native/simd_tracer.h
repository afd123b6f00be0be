// Finding and colouring what a packet of pixels sees. As in OpenGL's multisampling, visibility is
// found for each sample, and a triangle is shaded once for each pixel.
//
// Throughout, `s` counts a pixel's samples, and a pointer to lanes is an array indexed by `s`.

// What each sample of a packet sees.
struct Samples {
  Floats depth[kMaxSamples];
  Ints object_index[kMaxSamples];  // or kNoObject, or kSomeMesh
  Vec3s colour[kMaxSamples];
};

class Tracer {
 public:
  // `reflection` traces the mirror's image for this tracer, or is null.
  Tracer(const PreparedScene& scene, const CameraView& view, Tracer* reflection)
      : scene_(scene), view_(view), pattern_(scene.pattern), reflection_(reflection) {}

  // Culls the primitives to those that reach the row of packets at `bottom`.
  void begin_row(int bottom) {
    const int top = bottom + kPacketHeight;
    const auto keep_those_in_row = [&](const std::vector<HitCandidate>& all, auto& kept) {
      kept.clear();
      for (const HitCandidate& candidate : all) {
        if (candidate.bottom < top && candidate.top > bottom) kept.push_back(&candidate);
      }
    };
    keep_those_in_row(view_.opaque, opaque_);
    keep_those_in_row(view_.transparent, transparent_);
    if (reflection_) reflection_->begin_row(bottom);
  }

  // Fills in the depth and object of the nearest opaque surface beyond `min_depth`. A sample whose
  // `min_depth` is infinite sees nothing.
  void find_hits(const Packet& packet, const Floats* min_depth, Samples& samples) {
    const Floats max_depth = sky_depth(packet);
    for (int s = 0; s < pattern_.count; ++s) {
      samples.depth[s] = max_depth;
      samples.object_index[s] = broadcast(kNoObject);
    }

    // Triangles have been rasterized already.
    if (has_triangles(packet)) {
      const Quads depths = read_buffer(view_.triangles.depth, packet);
      for (int s = 0; s < pattern_.count; ++s) {
        const Floats depth = depths.at[s];
        const Mask closer = (depth < max_depth) & (min_depth[s] < kInfinity);
        samples.depth[s] = closer ? depth : max_depth;
        samples.object_index[s] = closer ? broadcast(kSomeMesh) : samples.object_index[s];
      }
    }

    hits_.clear();
    for (const HitCandidate* candidate : opaque_) {
      if (!overlaps(*candidate, packet)) continue;
      const Mask in_bounds = pixels_of(*candidate, packet);
      Mask was_hit = {};
      for (int s = 0; s < pattern_.count; ++s) {
        const Floats depth = depth_of(*candidate, packet, s);
        const Mask closer = in_bounds & (depth >= min_depth[s]) & (depth <= samples.depth[s]);
        samples.depth[s] = closer ? depth : samples.depth[s];
        samples.object_index[s] =
            closer ? broadcast(candidate->object->index) : samples.object_index[s];
        was_hit |= closer;
      }
      if (any(was_hit)) hits_.push_back(candidate);
    }
  }

  // As `find_hits`, and fills in the colours too.
  void find_colours(const Packet& packet, const Floats* min_depth, Samples& samples) {
    find_hits(packet, min_depth, samples);

    Mask covered[kMaxSamples];
    const bool sees_sky = has_sky() && find_coverage(samples, kNoObject, covered);
    const Vec3s background = sees_sky ? sky_colour(packet) : Vec3s{};
    for (int s = 0; s < pattern_.count; ++s) samples.colour[s] = background;

    for (const HitCandidate* hit : hits_) {
      if (!find_coverage(samples, hit->object->index, covered)) continue;
      shade_primitive(*hit, packet, covered, samples.depth, samples.colour);
      if (hit->object == scene_.mirror && reflection_) add_reflection(packet, covered, samples);
    }
    if (has_triangles(packet) && find_coverage(samples, kSomeMesh, covered)) {
      shade_meshes(packet, covered, samples);
    }

    // OpenGL blends each transparent geom twice: from near to far, then from far to near.
    const int count = static_cast<int>(transparent_.size());
    for (int turn = 0; turn < 2 * count; ++turn) {
      const int index = turn < count ? turn : 2 * count - 1 - turn;
      const HitCandidate& candidate = *transparent_[index];
      if (overlaps(candidate, packet)) blend_transparent(candidate, packet, min_depth, samples);
    }
  }

  // Replaces kSomeMesh by the mesh's index, in the first sample.
  void identify_meshes(const Packet& packet, Samples& samples) const {
    if (!has_triangles(packet)) return;
    const Mask on_mesh = samples.object_index[0] == kSomeMesh;
    const Ints numbers = Ints(read_buffer(view_.triangles.triangle, packet).at[0]);
    for (unsigned lanes = bits_of(on_mesh); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      samples.object_index[0][lane] = scene_.triangles.owner_of(numbers[lane]).index;
    }
  }

 private:
  // Whether some sample of the packet may have one.
  SIMD_INLINE bool has_triangles(const Packet& packet) const {
    if (scene_.triangles.meshes.empty()) return false;
    const Rectangle& drawn = view_.triangles.drawn;
    return drawn.left < packet.left + kPacketWidth && drawn.right > packet.left &&
           drawn.bottom < packet.bottom + kPacketHeight && drawn.top > packet.bottom;
  }

  // Only the columns are compared, since `begin_row` has seen to the rows.
  static bool overlaps(const HitCandidate& candidate, const Packet& packet) {
    return candidate.left < packet.left + kPacketWidth && candidate.right > packet.left;
  }

  // The packet's entries for each sample, from one of the TriangleBuffer's arrays.
  template <typename Value>
  SIMD_INLINE Quads read_buffer(const AlignedVector<Value>& values, const Packet& packet) const {
    const TriangleBuffer& buffer = view_.triangles;
    return load_quads([&](int lane) SIMD_LAMBDA {
      return &values[buffer.at(packet.left + lane % kPacketWidth,
                               packet.bottom + lane / kPacketWidth)];
    });
  }

  // Where the rays of one sample enter a primitive, or infinity.
  SIMD_INLINE Floats depth_of(const HitCandidate& candidate, const Packet& packet, int s) const {
    const Vec3s ray = ray_at(candidate.rays, packet.x + pattern_.x[s], packet.y + pattern_.y[s]);
    return intersect(*candidate.object, broadcast(candidate.rays.origin), ray);
  }

  // Only these pixels may hit it, whatever the size of a packet.
  static SIMD_INLINE Mask pixels_of(const HitCandidate& candidate, const Packet& packet) {
    return (packet.x >= float(candidate.left)) & (packet.x < float(candidate.right)) &
           (packet.y >= float(candidate.bottom)) & (packet.y < float(candidate.top));
  }

  // Sets `covered` to the samples that see an object, and returns whether there are any.
  SIMD_INLINE bool find_coverage(const Samples& samples, int object_index, Mask* covered) const {
    Mask somewhere = {};
    for (int s = 0; s < pattern_.count; ++s) {
      covered[s] = samples.object_index[s] == object_index;
      somewhere |= covered[s];
    }
    return any(somewhere);
  }

  // MuJoCo's mirror doesn't reflect the sky.
  SIMD_INLINE bool has_sky() const { return scene_.sky && !view_.mirror; }

  // OpenGL paints the sky on a cylinder around the camera, which hides all beyond it.
  SIMD_INLINE Floats sky_depth(const Packet& packet) const {
    constexpr float kSkyRadius = 0.7f;  // of the far plane's distance
    const float far = view_.projection.far;
    if (!has_sky()) return broadcast(far);
    const Vec3s ray = centre_ray(view_.rays, packet);
    const Floats horizontal_squared = ray.x * ray.x + ray.y * ray.y;
    const Floats vertical_squared = ray.z * ray.z;
    return min(kSkyRadius * far / sqrt(max(horizontal_squared, vertical_squared)), far);
  }

  Vec3s sky_colour(const Packet& packet) const {
    constexpr Mat3 kToSkybox = {{1, 0, 0}, {0, 0, 1}, {0, -1, 0}};  // its y axis is up
    const Rays rays = view_.rays.transformed(kToSkybox, {});
    return sample_cube(*scene_.sky, centre_ray(rays, packet), broadcast(rays.across),
                       broadcast(rays.upward));
  }

  // Sets `colours` where `covered`, for a primitive whose samples lie at `depths`.
  SIMD_INLINE void shade_primitive(const HitCandidate& hit, const Packet& packet,
                                   const Mask* covered, const Floats* depths,
                                   Vec3s* colours) const {
    if (hit.object->shape == kPlane) {
      shade_plane(hit, packet, covered, depths, colours);
    } else {
      shade_solid(hit, packet, covered, depths, colours);
    }
  }

  // A plane is shaded once for each pixel.
  void shade_plane(const HitCandidate& hit, const Packet& packet, const Mask* covered,
                   const Floats* depths, Vec3s* colours) const {
    // Find each pixel's last sample on the plane.
    Mask active = {};
    Floats x = {};
    Floats y = {};
    Floats depth = {};
    for (int s = 0; s < pattern_.count; ++s) {
      active |= covered[s];
      x = covered[s] ? packet.x + pattern_.x[s] : x;
      y = covered[s] ? packet.y + pattern_.y[s] : y;
      depth = covered[s] ? depths[s] : depth;
    }
    const Vec3s point = ray_at(hit.rays, x, y) * depth + hit.rays.origin;

    Surface<3> surface;
    plane_surface(surface, hit, view_.rays, packet, point);
    const Vec3s colour = shade(scene_, view_, *hit.object, surface, active);
    for (int s = 0; s < pattern_.count; ++s) colours[s] = select(covered[s], colour, colours[s]);
  }

  // A solid's facets are smaller than a pixel, so each sample is shaded, except in the smooth
  // interior, where the first stands for all.
  void shade_solid(const HitCandidate& hit, const Packet& packet, const Mask* covered,
                   const Floats* depths, Vec3s* colours) const {
    const Mask interior = smooth_interior(hit, covered, depths);

    // Queue the samples to shade, so that they can fill whole vectors.
    Mask wanted[kMaxSamples];
    LaneQueue queue;  // of each sample's x, y and depth
    for (int s = 0; s < pattern_.count; ++s) {
      wanted[s] = s == 0 ? covered[s] : covered[s] & ~interior;
      queue.push(wanted[s], {packet.x + pattern_.x[s], packet.y + pattern_.y[s], depths[s]});
    }

    // Each sample's entry is replaced by its colour.
    for (int first = 0; first < queue.size(); first += kLanes) {
      const Vec3s sample = queue.vector_at(first);
      const Packet gathered = {0, 0, to_float(to_int(sample.x)), to_float(to_int(sample.y))};
      const Vec3s point = ray_at(hit.rays, sample.x, sample.y) * sample.z + hit.rays.origin;
      Surface<1> surface;
      solid_surface(surface, hit, view_.rays, gathered, point);
      queue.replace_at(first, shade(scene_, view_, *hit.object, surface, broadcast(kTrue)));
    }
    for (int s = 0; s < pattern_.count; ++s) queue.pop(wanted[s], colours[s]);
    for (int s = 1; s < pattern_.count; ++s) colours[s] = select(interior, colours[0], colours[s]);
  }

  // The pixels that a round solid fills, where it is wide enough to change little across one.
  SIMD_INLINE Mask smooth_interior(const HitCandidate& hit, const Mask* covered,
                                   const Floats* depths) const {
    constexpr float kWidestPixel = 0.4f;  // in radii
    const bool has_edges = hit.object->shape == kBox || hit.object->shape == kCylinder;
    if (has_edges) return Mask{};
    const float pixel_size = std::max(length(hit.rays.across), length(hit.rays.upward));
    Mask interior = depths[0] * pixel_size < kWidestPixel;
    for (int s = 0; s < pattern_.count; ++s) interior &= covered[s];
    return interior;
  }

  // Shades each face once for each pixel, and clears `unshaded` as it goes.
  void shade_meshes(const Packet& packet, Mask* unshaded, Samples& samples) const {
    const Quads numbers = read_buffer(view_.triangles.triangle, packet);
    while (true) {
      // Each pixel takes up one of the triangles that it has left, or -1.
      Ints number = broadcast(-1);
      for (int s = 0; s < pattern_.count; ++s) number = unshaded[s] ? Ints(numbers.at[s]) : number;
      const unsigned lanes = bits_of(number >= 0);
      if (!lanes) return;

      // Those of one mesh are shaded together. The other lanes repeat one of them.
      const int32_t first_number = number[__builtin_ctz(lanes)];
      const Object& mesh = scene_.triangles.owner_of(first_number);
      const Mask active = Uints(number - mesh.first_triangle) < uint32_t(mesh.mesh->face_count);
      const Ints faces = (active ? number : broadcast(first_number)) - mesh.first_triangle;
      Surface<3> surface;
      triangle_surface(surface, mesh, view_, packet, faces);
      const Vec3s colour = shade(scene_, view_, mesh, surface, active);
      for (int s = 0; s < pattern_.count; ++s) {
        const Mask same_face = active & unshaded[s] & (Ints(numbers.at[s]) == number);
        samples.colour[s] = select(same_face, colour, samples.colour[s]);
        unshaded[s] &= ~same_face;
      }
    }
  }

  void add_reflection(const Packet& packet, const Mask* on_mirror, Samples& samples) {
    if (!reflection_->may_see_anything(packet)) return;
    // The reflected rays start behind the mirror, and see only what lies beyond it.
    Floats min_depth[kMaxSamples];
    for (int s = 0; s < pattern_.count; ++s) {
      min_depth[s] = on_mirror[s] ? samples.depth[s] : broadcast(kInfinity);
    }
    Samples image;
    reflection_->find_colours(packet, min_depth, image);
    for (int s = 0; s < pattern_.count; ++s) {
      samples.colour[s] = min(samples.colour[s] + image.colour[s], 1);
    }
  }

  bool may_see_anything(const Packet& packet) const {
    for (const auto* candidates : {&opaque_, &transparent_}) {
      for (const HitCandidate* candidate : *candidates) {
        if (overlaps(*candidate, packet)) return true;
      }
    }
    return has_triangles(packet);
  }

  // Blends a primitive over the samples whose opaque hit lies behind it.
  void blend_transparent(const HitCandidate& candidate, const Packet& packet,
                         const Floats* min_depth, Samples& samples) const {
    Floats depths[kMaxSamples];
    Mask covered[kMaxSamples];
    const Mask in_bounds = pixels_of(candidate, packet);
    Mask somewhere = {};
    for (int s = 0; s < pattern_.count; ++s) {
      depths[s] = depth_of(candidate, packet, s);
      covered[s] = in_bounds & (depths[s] >= min_depth[s]) & (depths[s] <= samples.depth[s]);
      somewhere |= covered[s];
    }
    if (!any(somewhere)) return;

    Vec3s colours[kMaxSamples] = {};
    shade_primitive(candidate, packet, covered, depths, colours);
    for (int s = 0; s < pattern_.count; ++s) {
      const Vec3s change = (colours[s] - samples.colour[s]) * broadcast(candidate.object->alpha);
      samples.colour[s] = select(covered[s], samples.colour[s] + change, samples.colour[s]);
    }
  }

  const PreparedScene& scene_;
  const CameraView& view_;
  const SamplePattern& pattern_;
  Tracer* reflection_;
  // The view's primitives that reach the present row of packets.
  std::vector<const HitCandidate*> opaque_;
  std::vector<const HitCandidate*> transparent_;
  // Those of `opaque_` that the present packet hit. One may since have been hidden by a nearer.
  std::vector<const HitCandidate*> hits_;
};
