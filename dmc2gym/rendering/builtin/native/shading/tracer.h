// Finding and colouring what a packet of pixels sees.

class Tracer {
 public:
  // `reflection` traces the mirror's image for this tracer, or is null.
  Tracer(const PreparedScene& scene, const CameraView& view, Tracer* reflection)
      : scene_(scene), view_(view), pattern_(scene.pattern), reflection_(reflection) {}

  // Culls the primitives and transparent faces to those that reach the row of packets at `bottom`.
  void begin_row(int bottom) {
    const int top = bottom + kPacketHeight;
    const auto keep_those_in_row = [&](const auto& all, auto& kept) {
      kept.clear();
      for (const auto& each : all) {
        if (each.bottom < top && each.top > bottom) kept.push_back(&each);
      }
    };
    keep_those_in_row(view_.opaque, opaque_);
    keep_those_in_row(view_.transparent, transparent_);
    keep_those_in_row(view_.transparent_faces, faces_);
    if (reflection_) reflection_->begin_row(bottom);
  }

  // Fills in the depth and object of the nearest opaque surface beyond `min_depth`. A sample whose
  // `min_depth` is infinite sees nothing.
  void find_hits(const Packet& packet, const Floats* min_depth, Samples& samples) {
    const Floats max_depth =
        has_sky() ? sky_depth(scene_, packet) : broadcast(view_.projection.far);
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
      const bool is_usual = !candidate->rays.parallel && !candidate->inside;
      const Mask was_hit = is_usual ? keep_nearer<true>(*candidate, packet, min_depth, samples)
                                    : keep_nearer_unusual(*candidate, packet, min_depth, samples);
      if (any(was_hit)) hits_.push_back(candidate);
    }
  }

  // As `find_hits`, and fills in the colours too.
  void find_colours(const Packet& packet, const Floats* min_depth, Samples& samples) {
    find_hits(packet, min_depth, samples);

    Mask covered[kMaxSamples];
    Vec3s background = {};
    if ((has_sky() || has_screen()) && find_coverage(samples, kNoObject, covered)) {
      background = has_sky() ? sky_colour(scene_, packet) : screen_colour(scene_, packet);
    }
    for (int s = 0; s < pattern_.count; ++s) samples.colour[s] = background;

    for (const HitCandidate* hit : hits_) {
      if (!find_coverage(samples, hit->object->index, covered)) continue;
      shade_primitive(Wanted::kColour, scene_, view_, *hit, packet, covered, samples.depth,
                      samples.colour);
      if (hit->object == scene_.mirror && reflection_) add_reflection(packet, covered, samples);
    }
    if (has_triangles(packet) && find_coverage(samples, kSomeMesh, covered)) {
      shade_meshes(packet, covered, samples);
    }
    if (has_sky() && scene_.haze.plane) add_haze(scene_, packet, samples);

    // OpenGL blends each transparent geom twice: from near to far, then from far to near.
    const int count = static_cast<int>(transparent_.size());
    for (int turn = 0; turn < 2 * count; ++turn) {
      const int index = turn < count ? turn : 2 * count - 1 - turn;
      const HitCandidate& candidate = *transparent_[index];
      if (candidate.object->mesh) {
        blend_mesh(*candidate.object, packet, min_depth, samples);
        continue;
      }
      // The farthest has two turns running, for which it is shaded only once.
      const int layers = index == count - 1 ? 2 : 1;
      turn += layers - 1;
      if (overlaps(candidate, packet))
        blend_primitive(candidate, layers, packet, min_depth, samples);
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

  // The packet's entries for each sample, from one of the TriangleBuffer's arrays.
  template <typename Value>
  SIMD_INLINE Quads read_buffer(const AlignedVector<Value>& values, const Packet& packet) const {
    const TriangleBuffer& buffer = view_.triangles;
    return load_quads([&](int lane) SIMD_LAMBDA {
      return &values[buffer.at(packet.left + lane % kPacketWidth,
                               packet.bottom + lane / kPacketWidth)];
    });
  }

  // Where the rays of one sample enter a primitive, or leave it. It is infinite for a miss.
  // `kUsual` promises that they enter it, and from one point.
  template <bool kUsual>
  SIMD_INLINE Floats depth_of(const HitCandidate& candidate, const Packet& packet, int s) const {
    const Rays& rays = candidate.rays;
    const Floats x = packet.x + pattern_.x[s];
    const Floats y = packet.y + pattern_.y[s];
    if (kUsual)
      return intersect(*candidate.object, broadcast(rays.origin), pixel_vector(rays, x, y));
    const Ray ray = ray_at(rays, x, y);
    const Floats way = broadcast(candidate.inside ? -1.0f : 1.0f);
    return way * intersect(*candidate.object, ray.origin, ray.direction * way);
  }

  // Gives a primitive the samples in which it is the nearest so far, and returns their pixels.
  template <bool kUsual>
  SIMD_INLINE Mask keep_nearer(const HitCandidate& candidate, const Packet& packet,
                               const Floats* min_depth, Samples& samples) const {
    const Mask in_bounds = pixels_of(candidate, packet);
    Mask was_hit = {};
    for (int s = 0; s < pattern_.count; ++s) {
      const Floats depth = depth_of<kUsual>(candidate, packet, s);
      const Mask closer = in_bounds & (depth >= min_depth[s]) & (depth <= samples.depth[s]);
      samples.depth[s] = closer ? depth : samples.depth[s];
      samples.object_index[s] =
          closer ? broadcast(candidate.object->index) : samples.object_index[s];
      was_hit |= closer;
    }
    return was_hit;
  }

  SIMD_SELDOM Mask keep_nearer_unusual(const HitCandidate& candidate, const Packet& packet,
                                       const Floats* min_depth, Samples& samples) const {
    return keep_nearer<false>(candidate, packet, min_depth, samples);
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
  SIMD_INLINE bool has_screen() const { return scene_.screen && !view_.mirror; }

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
      const Vec3s colour = shade_faces(scene_, view_, mesh, packet, faces, active).colour;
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
        if (!candidate->object->mesh && overlaps(*candidate, packet)) return true;
      }
    }
    return has_triangles(packet);
  }

  // Blends some layers of a primitive over the samples whose opaque hit lies behind it.
  void blend_primitive(const HitCandidate& candidate, int layers, const Packet& packet,
                       const Floats* min_depth, Samples& samples) const {
    Floats depths[kMaxSamples];
    Mask covered[kMaxSamples];
    const Mask in_bounds = pixels_of(candidate, packet);
    Mask somewhere = {};
    for (int s = 0; s < pattern_.count; ++s) {
      depths[s] = depth_of<false>(candidate, packet, s);
      covered[s] = in_bounds & (depths[s] >= min_depth[s]) & (depths[s] <= samples.depth[s]);
      somewhere |= covered[s];
    }
    if (!any(somewhere)) return;

    const Object& object = *candidate.object;
    Vec3s colours[kMaxSamples] = {};
    shade_primitive(Wanted::kColour, scene_, view_, candidate, packet, covered, depths, colours);
    Vec3s alphas[kMaxSamples];
    for (Vec3s& alpha : alphas) alpha = broadcast(Vec3{1, 1, 1});
    if (object.texture && object.texture->has_alpha) {
      shade_primitive(Wanted::kAlpha, scene_, view_, candidate, packet, covered, depths, alphas);
    }
    for (int s = 0; s < pattern_.count; ++s) {
      for (int layer = 0; layer < layers; ++layer) {
        blend_over(samples.colour[s], colours[s], alphas[s].x * object.alpha, covered[s]);
      }
    }
  }

  // The same for each face of a mesh in turn, since one ray may cross several.
  SIMD_SELDOM void blend_mesh(const Object& mesh, const Packet& packet, const Floats* min_depth,
                              Samples& samples) const {
    const auto is_before = [](const TransparentFace* face, int32_t number) {
      return face->number < number;
    };
    const int32_t end = mesh.first_triangle + mesh.mesh->face_count;
    auto next = std::lower_bound(faces_.begin(), faces_.end(), mesh.first_triangle, is_before);
    for (; next != faces_.end() && (*next)->number < end; ++next) {
      const TransparentFace& face = **next;
      if (!overlaps(face, packet)) continue;

      const Triangle triangle = {broadcast(face.corners[0]), broadcast(face.corners[1]),
                                 broadcast(face.corners[2])};
      const Mask in_bounds = pixels_of(face, packet);
      Mask covered[kMaxSamples];
      Mask somewhere = {};
      for (int s = 0; s < pattern_.count; ++s) {
        const Vec3s edges = edge_functions(triangle, packet.x + pattern_.x[s],
                                           packet.y + pattern_.y[s], view_.projection.parallel);
        const Floats depth = depth_at(triangle, edges);
        const Mask in_view = (depth >= min_depth[s]) & (depth <= samples.depth[s]);
        covered[s] = in_bounds & (least(edges) >= 0) & in_view;
        somewhere |= covered[s];
      }
      if (!any(somewhere)) continue;

      const Ints faces = broadcast(face.number - mesh.first_triangle);
      const Rgba shaded = shade_faces(scene_, view_, mesh, packet, faces, somewhere);
      for (int s = 0; s < pattern_.count; ++s) {
        blend_over(samples.colour[s], shaded.colour, shaded.alpha * mesh.alpha, covered[s]);
      }
    }
  }

  const PreparedScene& scene_;
  const CameraView& view_;
  const SamplePattern& pattern_;
  Tracer* reflection_;
  // What reaches the present row of packets.
  std::vector<const HitCandidate*> opaque_;
  std::vector<const HitCandidate*> transparent_;
  std::vector<const TransparentFace*> faces_;
  // Those of `opaque_` that the present packet hit. One may since have been hidden by a nearer.
  std::vector<const HitCandidate*> hits_;
};
