// Rasterizing triangles into a view's TriangleBuffer. Transparent ones are only listed.
//
// Most triangles of a small frame are smaller than a pixel, and hold no sample. So whole
// clusters, and then their triangles, are sifted a vector at a time, and only the rest are drawn,
// with a sample in each lane.

class Rasterizer {
 public:
  Rasterizer(const FlatScene& scene, const CameraView& view, MeshView& target, int bottom, int top)
      : view_(view),
        target_(target),
        pattern_(scene.pattern),
        band_{0, float(scene.format.width), float(bottom), float(top)},
        pixels_per_vector_(kLanes / pattern_.count) {
    for (int lane = 0; lane < kLanes; ++lane) {
      lane_column_[lane] = float(lane / pattern_.count);
      lane_dx_[lane] = pattern_.x[lane % pattern_.count];
      lane_dy_[lane] = pattern_.y[lane % pattern_.count];
    }
  }

  // Call it first.
  void clear() {
    target_.clear(int(band_.bottom), int(band_.top), int(band_.right), pattern_.count);
    const Ref<Object>& mirror = view_.mirror;
    if (mirror) mirror_rays_ = view_.rays.transformed(mirror->axes, mirror->centre);
  }

  // Call it last. OpenGL blends faces in the mesh's order, and a cluster may repeat one.
  void sort_transparent_faces() {
    std::vector<TransparentFace>& faces = target_.transparent_faces;
    using Face = const TransparentFace&;
    std::sort(faces.begin(), faces.end(), [](Face a, Face b) { return a.number < b.number; });
    const auto same = [](Face a, Face b) {
      return a.number == b.number;
    };
    faces.erase(std::unique(faces.begin(), faces.end(), same), faces.end());
  }

  // A bit for each of the clusters from `first` on that may hold a sample.
  unsigned sift(const std::vector<Cluster>& clusters, size_t first) {
    const ClusterImages images = project_clusters(clusters, first, view_.projection);
    const auto may_cover = [&](Floats, Floats) SIMD_LAMBDA {
      return images.visible;
    };
    const Rectangles pixels = pixels_with_samples_in(images.bounds, may_cover);
    const unsigned wanted = bits_of(images.visible & (pixels.left < pixels.right));
    for (unsigned lanes = wanted; lanes; lanes &= lanes - 1) {
      target_.buffer.drawn.add(pixels.at(__builtin_ctz(lanes)));
    }
    return wanted;
  }

  // Draws a cluster's faces from `first` on, whose corners are `in_world`.
  void draw(const Cluster& cluster, int first, const Triangle& in_world) {
    Triangle triangle = to_clip(view_.projection, in_world);
    if (view_.mirror) triangle = {triangle.a, triangle.c, triangle.b};  // it reverses the winding
    const Vec3s normal = cross(triangle.b - triangle.a, triangle.c - triangle.a);
    const bool parallel = view_.projection.parallel;
    const Floats facing = parallel ? normal.z : dot(normal, triangle.a);
    Mask faces_camera = facing > 0;
    if (!view_.cull_face) {  // turn the others round
      triangle = {triangle.a, select(faces_camera, triangle.b, triangle.c),
                  select(faces_camera, triangle.c, triangle.b)};
      faces_camera |= facing < 0;
    }
    if (!any(faces_camera)) return;

    const auto covers = [&](Floats x, Floats y) SIMD_LAMBDA {
      return least(edge_functions(triangle, x, y, parallel)) >= 0;
    };
    const Rectangles pixels = pixels_with_samples_in(image_bounds(triangle), covers);
    const Mask wanted = faces_camera & (pixels.left < pixels.right);
    for (unsigned lanes = bits_of(wanted); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      const Vec3 a = get_lane(triangle.a, lane);
      const Vec3 b = get_lane(triangle.b, lane);
      const Vec3 c = get_lane(triangle.c, lane);
      const Rectangle area = pixels.at(lane);
      const int32_t number = cluster.owner->first_triangle + cluster.faces->faces[first + lane];
      if (view_.blends(*cluster.owner->object)) {
        target_.transparent_faces.push_back({area, number, {a, b, c}});
      } else if (parallel) {
        fill<true>({broadcast(a), broadcast(b), broadcast(c)}, area, number);
      } else {
        fill<false>({broadcast(a), broadcast(b), broadcast(c)}, area, number);
      }
    }
  }

 private:
  // Of the part of each triangle that lies beyond the near plane.
  SIMD_INLINE Rectangles image_bounds(const Triangle& triangle) const {
    const Vec3s depths = {triangle.a.z, triangle.b.z, triangle.c.z};
    const Projection& projection = view_.projection;
    const Vec3s scales = projection.parallel ? broadcast(Vec3{1, 1, 1})
                                             : Vec3s{1 / depths.x, 1 / depths.y, 1 / depths.z};
    const Vec3s x = Vec3s{triangle.a.x, triangle.b.x, triangle.c.x} * scales;
    const Vec3s y = Vec3s{triangle.a.y, triangle.b.y, triangle.c.y} * scales;
    Rectangles bounds = {least(x), greatest(x), least(y), greatest(y)};

    for (unsigned lanes = bits_of(least(depths) < projection.near); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      const Vec3 a = get_lane(triangle.a, lane);
      const Vec3 b = get_lane(triangle.b, lane);
      const Vec3 c = get_lane(triangle.c, lane);
      Rectangle clipped;
      cover_segment(projection, clipped, a, b);
      cover_segment(projection, clipped, b, c);
      cover_segment(projection, clipped, c, a);
      bounds.left[lane] = clipped.left;
      bounds.right[lane] = clipped.right;
      bounds.bottom[lane] = clipped.bottom;
      bounds.top[lane] = clipped.top;
    }
    return bounds;
  }

  // The band's pixels that have a sample in `bounds`. Their right and top are just outside. Where
  // only one pixel has some sample in them, it counts only if `covers(x, y)` of that sample.
  template <typename Covers>
  SIMD_INLINE Rectangles pixels_with_samples_in(const Rectangles& bounds, Covers&& covers) const {
    const Floats left = clamp(bounds.left, band_.left, band_.right);
    const Floats right = clamp(bounds.right, band_.left, band_.right);
    const Floats bottom = clamp(bounds.bottom, band_.bottom, band_.top);
    const Floats top = clamp(bounds.top, band_.bottom, band_.top);
    // The first pixel whose sample lies past `edge`.
    const auto first_past = [&](Floats edge, float offset) SIMD_LAMBDA {
      return round_down(edge + (1 - offset));
    };

    Rectangles pixels = {broadcast(kInfinity), Floats{}, broadcast(kInfinity), Floats{}};
    for (int s = 0; s < pattern_.count; ++s) {
      const Rectangles of_sample = {
          first_past(left, pattern_.x[s]), first_past(right, pattern_.x[s]),
          first_past(bottom, pattern_.y[s]), first_past(top, pattern_.y[s])};
      const Floats width = max(of_sample.right - of_sample.left, 0);
      const Floats height = of_sample.top - of_sample.bottom;
      const Mask covers_first =
          covers(of_sample.left + pattern_.x[s], of_sample.bottom + pattern_.y[s]);
      const Mask has_any = width * height > (covers_first ? Floats{} : broadcast(1.0f));
      pixels.left = has_any ? min(pixels.left, of_sample.left) : pixels.left;
      pixels.right = has_any ? max(pixels.right, of_sample.right) : pixels.right;
      pixels.bottom = has_any ? min(pixels.bottom, of_sample.bottom) : pixels.bottom;
      pixels.top = has_any ? max(pixels.top, of_sample.top) : pixels.top;
    }
    return pixels;
  }

  // Draws one triangle, which every lane holds.
  template <bool kParallel>
  SIMD_INLINE void fill(const Triangle& triangle, const Rectangle& pixels, int32_t number) {
    // These are copies, which the stores below can't alias.
    const TriangleBuffer& buffer = target_.buffer;
    const bool has_mirror = bool(view_.mirror);
    const float near = view_.projection.near;
    const int step = pixels_per_vector_;
    const size_t row_size = size_t(buffer.stride) * buffer.samples;

    // Aligned vectors let a load take its value straight from an earlier store.
    for (int column = int(pixels.left) & -step; column < int(pixels.right); column += step) {
      const Floats columns = lane_column_ + float(column);
      const Floats x = columns + lane_dx_;
      // Negative outside `pixels`, which keeps the vector's width from mattering.
      const Floats inset = min(columns - pixels.left, pixels.right - 1 - columns);
      const size_t start = buffer.at(column, int(pixels.bottom));
      float* depths = target_.buffer.depth.data() + start;
      int32_t* numbers = target_.buffer.triangle.data() + start;

      for (float row = pixels.bottom; row < pixels.top; ++row) {
        const Floats y = lane_dy_ + row;
        const Vec3s edges = edge_functions(triangle, x, y, kParallel);
        const Floats depth = depth_at(triangle, edges);
        Floats margin = min(min(least(edges), inset), depth - near);  // none may be negative
        if (has_mirror) margin = min(margin, height_above_mirror<kParallel>(x, y, depth));

        // A tie goes to the higher number, so that the order of drawing doesn't matter.
        const Floats old_depth = load_lanes<Floats>(depths);
        const Ints old_number = load_lanes<Ints>(numbers);
        const Mask nearer = (depth < old_depth) | ((depth == old_depth) & (old_number < number));
        const Mask wins = (margin >= 0) & nearer;
        store_lanes(depths, wins ? depth : old_depth);
        store_lanes(numbers, wins ? broadcast(number) : old_number);
        depths += row_size;
        numbers += row_size;
      }
    }
  }

  template <bool kParallel>
  SIMD_INLINE Floats height_above_mirror(Floats x, Floats y, Floats depth) const {
    const Rays& rays = mirror_rays_;
    const Floats in_image = rays.corner.z + x * rays.across.z + y * rays.upward.z;
    return rays.origin.z + (kParallel ? in_image + depth * rays.forward.z : depth * in_image);
  }

  const CameraView& view_;
  MeshView& target_;
  const SamplePattern pattern_;
  const Rectangle band_;
  const int pixels_per_vector_;
  // Each lane's pixel among those of a vector, and its sample's place in that pixel.
  Floats lane_column_ = {};
  Floats lane_dx_ = {};
  Floats lane_dy_ = {};
  Rays mirror_rays_;  // in the mirror's frame, where z is the height above it
};

// For the camera and its reflection at once, so that each cluster's corners are loaded only once.
inline void rasterize(const FlatScene& scene, Meshes& meshes, int bottom, int top) {
  Rasterizer direct(scene, scene.direct, meshes.direct, bottom, top);
  Rasterizer reflected(scene, scene.reflected, meshes.reflected, bottom, top);
  const bool has_mirror = bool(scene.reflected.mirror);
  direct.clear();
  if (has_mirror) reflected.clear();

  const std::vector<Cluster>& clusters = meshes.clusters;
  for (size_t first = 0; first < clusters.size(); first += kLanes) {
    const unsigned seen = direct.sift(clusters, first);
    const unsigned mirrored = has_mirror ? reflected.sift(clusters, first) : 0;
    for (unsigned lanes = seen | mirrored; lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      const Cluster& cluster = clusters[first + lane];
      for (int face = 0; face < kClusterSize; face += kLanes) {
        const Triangle corners = load_faces(cluster, face);
        if (seen >> lane & 1) direct.draw(cluster, face, corners);
        if (mirrored >> lane & 1) reflected.draw(cluster, face, corners);
      }
    }
  }
  direct.sort_transparent_faces();
  if (has_mirror) reflected.sort_transparent_faces();
}
