// Finding and colouring what a packet of pixels sees. As in OpenGL's multisampling, visibility is
// found for each sample, and a triangle is shaded once for each pixel.

struct Samples {
  F depth[kSamples];
  I owner[kSamples];
  V3 colour[kSamples];
};

class Tracer {
 public:
  // `in_mirror` traces the mirror's image for this tracer, if there is one.
  Tracer(const Stage& stage, const Viewpoint& view, Tracer* in_mirror)
      : stage_(stage), view_(view), pattern_(stage.samples), in_mirror_(in_mirror) {}

  void begin_row(int bottom) {
    const auto keep_those_in_row = [&](const std::vector<Sighting>& all, auto& kept) {
      kept.clear();
      for (const Sighting& each : all) {
        if (each.bottom < bottom + kPacketHeight && each.top > bottom) kept.push_back(&each);
      }
    };
    keep_those_in_row(view_.solid, solid_);
    keep_those_in_row(view_.see_through, see_through_);
    if (in_mirror_) in_mirror_->begin_row(bottom);
  }

  // Fills in the depth and owner of the nearest opaque surface beyond `nearest`.
  void find_nearest(const Pixels& pixels, const F* nearest, Samples& samples) {
    const F farthest = background_depth(pixels);
    for (int s = 0; s < pattern_.count; ++s) {
      samples.depth[s] = farthest, samples.owner[s] = spread(kNobody);
    }
    if (!view_.meshes.empty()) {
      for (int s = 0; s < pattern_.count; ++s) {
        const F depth = read<F>(view_.triangles.depth, s, pixels);
        const I closer = (depth < farthest) & (nearest[s] < kInfinity);
        samples.depth[s] = closer ? depth : farthest;
        samples.owner[s] = closer ? read<I>(view_.triangles.owner, s, pixels) : samples.owner[s];
      }
    }
    struck_.clear();
    for (const Sighting* sighting : solid_) {
      if (!overlaps(*sighting, pixels)) continue;
      I struck = {};
      for (int s = 0; s < pattern_.count; ++s) {
        const F depth = depth_of(*sighting, pixels, s);
        const I closer = (depth >= nearest[s]) & (depth <= samples.depth[s]);
        samples.depth[s] = closer ? depth : samples.depth[s];
        samples.owner[s] = closer ? spread(sighting->object->index) : samples.owner[s];
        struck |= closer;
      }
      if (any(struck)) struck_.push_back(sighting);
    }
  }

  void find_colours(const Pixels& pixels, const F* nearest, Samples& samples) {
    find_nearest(pixels, nearest, samples);
    I covered[kSamples];
    const bool sees_sky = stage_.sky && !view_.mirror && find_owned(samples, kNobody, covered);
    const V3 background = sees_sky ? sky_colour(pixels) : V3{};
    for (int s = 0; s < pattern_.count; ++s) samples.colour[s] = background;

    for (const Sighting* sighting : struck_) {
      if (!find_owned(samples, sighting->object->index, covered)) continue;
      paint(*sighting, pixels, covered, samples.depth, samples.colour);
      if (sighting->object == stage_.mirror && in_mirror_) add_reflection(pixels, covered, samples);
    }
    for (const Object* mesh : view_.meshes) {
      if (find_owned(samples, mesh->index, covered)) paint_mesh(*mesh, pixels, covered, samples);
    }
    // OpenGL blends each transparent geom twice: from near to far, then from far to near.
    const int count = static_cast<int>(see_through_.size());
    for (int turn = 0; turn < 2 * count; ++turn) {
      const Sighting& sighting = *see_through_[turn < count ? turn : 2 * count - 1 - turn];
      if (overlaps(sighting, pixels)) blend_in(sighting, pixels, nearest, samples);
    }
  }

 private:
  static bool overlaps(const Sighting& sighting, const Pixels& pixels) {
    return sighting.left < pixels.left + kPacketWidth && sighting.right > pixels.left;
  }

  template <typename Lanes, typename Value>
  Lanes read(const std::vector<Value>& buffer, int sample, const Pixels& pixels) const {
    Value values[kLanes];
    for (int row = 0; row < kPacketHeight; ++row) {
      const size_t at = view_.triangles.at(sample, pixels.left, pixels.bottom + row);
      std::memcpy(values + row * kPacketWidth, &buffer[at], sizeof(Value) * kPacketWidth);
    }
    return load_lanes<Lanes>(values);
  }

  LANEWISE V3 sample_ray(const Rays& rays, const Pixels& pixels, int s) const {
    return ray_at(rays, pixels.x + pattern_.x[s], pixels.y + pattern_.y[s]);
  }

  LANEWISE F depth_of(const Sighting& sighting, const Pixels& pixels, int s) const {
    return enter(*sighting.object, spread(sighting.rays.origin), sample_ray(sighting.rays, pixels, s));
  }

  LANEWISE bool find_owned(const Samples& samples, int owner, I* covered) const {
    I somewhere = {};
    for (int s = 0; s < pattern_.count; ++s) somewhere |= covered[s] = samples.owner[s] == owner;
    return any(somewhere);
  }

  // OpenGL paints the sky on a cylinder around the camera, which hides all beyond it.
  LANEWISE F background_depth(const Pixels& pixels) const {
    constexpr float kSkyRadius = 0.7f;  // of the far plane's distance
    const float far = view_.projection.far;
    if (!stage_.sky || view_.mirror) return spread(far);
    const V3 ray = ray_at(view_.rays, pixels.x + 0.5f, pixels.y + 0.5f);
    return min(kSkyRadius * far / sqrt(max(ray.x * ray.x + ray.y * ray.y, ray.z * ray.z)), far);
  }

  V3 sky_colour(const Pixels& pixels) const {
    const Rays rays = view_.rays.in({{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}, {});  // its y axis is up
    return sample_cube(*stage_.sky, ray_at(rays, pixels.x + 0.5f, pixels.y + 0.5f),
                       spread(rays.across), spread(rays.upward));
  }

  // Sets `colours` where `covered`, for a primitive whose samples lie at `depths`.
  void paint(const Sighting& sighting, const Pixels& pixels, const I* covered, const F* depths,
             V3* colours) const {
    if (sighting.object->shape != kPlane) return paint_solid(sighting, pixels, covered, depths, colours);
    I active = {};
    F x = {}, y = {}, depth = {};
    for (int s = 0; s < pattern_.count; ++s) {
      active |= covered[s], depth = covered[s] ? depths[s] : depth;
      x = covered[s] ? pixels.x + pattern_.x[s] : x, y = covered[s] ? pixels.y + pattern_.y[s] : y;
    }
    const V3 sample = ray_at(sighting.rays, x, y) * depth + sighting.rays.origin;
    Surface<3> surface;
    plane_surface(surface, sighting, view_.rays, pixels, sample);
    const V3 colour = shade(stage_, view_, *sighting.object, surface, active);
    for (int s = 0; s < pattern_.count; ++s) colours[s] = choose(covered[s], colour, colours[s]);
  }

  // A solid's facets are smaller than a pixel, so each sample is shaded, except in the smooth
  // interior, where one stands for all. The samples are first packed together, to fill the lanes.
  void paint_solid(const Sighting& sighting, const Pixels& pixels, const I* covered,
                   const F* depths, V3* colours) const {
    const I interior = smooth_interior(sighting, covered, depths);
    uint8_t places[kSamples * kLanes];
    int count = 0;
    for (int s = 0; s < pattern_.count; ++s) {
      const I shaded = s ? covered[s] & ~interior : covered[s];
      for (int lane = 0; lane < kLanes; ++lane) {
        places[count] = static_cast<uint8_t>(s * kLanes + lane);
        count -= shaded[lane];
      }
    }
    for (int first = 0; first < count; first += kLanes) {
      float x[kLanes], y[kLanes], dx[kLanes], dy[kLanes], depth[kLanes];
      for (int i = 0; i < kLanes; ++i) {
        const int place = places[std::min(first + i, count - 1)];
        const int s = place / kLanes, lane = place % kLanes;
        x[i] = pixels.x[lane], y[i] = pixels.y[lane], depth[i] = depths[s][lane];
        dx[i] = pattern_.x[s], dy[i] = pattern_.y[s];
      }
      const Pixels packed = {0, 0, load_lanes<F>(x), load_lanes<F>(y)};
      const V3 ray = ray_at(sighting.rays, packed.x + load_lanes<F>(dx), packed.y + load_lanes<F>(dy));
      Surface<1> surface;
      solid_surface(surface, sighting, view_.rays, packed,
                    ray * load_lanes<F>(depth) + sighting.rays.origin);
      const V3 colour = shade(stage_, view_, *sighting.object, surface, spread(-1));
      for (int i = 0; i < kLanes && first + i < count; ++i) {
        const int place = places[first + i];
        set_lane(colours[place / kLanes], place % kLanes, {colour.x[i], colour.y[i], colour.z[i]});
      }
    }
    for (int s = 1; s < pattern_.count; ++s) colours[s] = choose(interior, colours[0], colours[s]);
  }

  // The pixels that a round solid fills, where it is wide enough to change little across one.
  LANEWISE I smooth_interior(const Sighting& sighting, const I* covered, const F* depths) const {
    constexpr float kWidestPixel = 0.4f;  // in radii
    if (sighting.object->shape == kBox || sighting.object->shape == kCylinder) return I{};
    const float pixel = std::max(length(sighting.rays.across), length(sighting.rays.upward));
    I interior = depths[0] * pixel < kWidestPixel;
    for (int s = 0; s < pattern_.count; ++s) interior &= covered[s];
    return interior;
  }

  void paint_mesh(const Object& mesh, const Pixels& pixels, I* unpainted, Samples& samples) const {
    I faces[kSamples];
    for (int s = 0; s < pattern_.count; ++s) faces[s] = read<I>(view_.triangles.face, s, pixels);
    for (int s = 0; s < pattern_.count; ++s) {
      const I active = unpainted[s];
      if (!any(active)) continue;
      Surface<3> surface = {};
      triangle_surface(surface, mesh, view_, pixels, active, faces[s]);
      const V3 colour = shade(stage_, view_, mesh, surface, active);
      for (int other = s; other < pattern_.count; ++other) {
        const I same_face = active & unpainted[other] & (faces[other] == faces[s]);
        samples.colour[other] = choose(same_face, colour, samples.colour[other]);
        unpainted[other] &= ~same_face;
      }
    }
  }

  void add_reflection(const Pixels& pixels, const I* on_mirror, Samples& samples) {
    if (!in_mirror_->may_see_anything(pixels)) return;
    F nearest[kSamples];
    for (int s = 0; s < pattern_.count; ++s) {
      nearest[s] = on_mirror[s] ? samples.depth[s] : spread(kInfinity);
    }
    Samples image;
    in_mirror_->find_colours(pixels, nearest, image);
    for (int s = 0; s < pattern_.count; ++s) {
      samples.colour[s] = min(samples.colour[s] + image.colour[s], 1);
    }
  }

  bool may_see_anything(const Pixels& pixels) const {
    for (const auto* sightings : {&solid_, &see_through_}) {
      for (const Sighting* sighting : *sightings) {
        if (overlaps(*sighting, pixels)) return true;
      }
    }
    return !view_.meshes.empty();
  }

  void blend_in(const Sighting& sighting, const Pixels& pixels, const F* nearest,
                Samples& samples) const {
    F depths[kSamples];
    I covered[kSamples], somewhere = {};
    V3 colours[kSamples] = {};
    for (int s = 0; s < pattern_.count; ++s) {
      depths[s] = depth_of(sighting, pixels, s);
      somewhere |= covered[s] = (depths[s] >= nearest[s]) & (depths[s] <= samples.depth[s]);
    }
    if (!any(somewhere)) return;
    paint(sighting, pixels, covered, depths, colours);
    for (int s = 0; s < pattern_.count; ++s) {
      const F alpha = covered[s] ? spread(sighting.object->alpha) : F{};
      samples.colour[s] = samples.colour[s] + (colours[s] - samples.colour[s]) * alpha;
    }
  }

  const Stage& stage_;
  const Viewpoint& view_;
  const SamplePattern& pattern_;
  Tracer* in_mirror_;
  std::vector<const Sighting*> solid_, see_through_, struck_;
};
