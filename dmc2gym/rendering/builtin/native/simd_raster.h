// Rasterizing triangles into a view's TriangleBuffer.
//
// Most triangles of a small frame are smaller than a pixel, and hold no sample. So they are first
// sifted a vector at a time, and only the rest are drawn, with a sample in each lane.

class Rasterizer {
 public:
  Rasterizer(CameraView& view, const SamplePattern& pattern, int bottom, int top)
      : view_(view),
        pattern_(pattern),
        band_{0, float(view.width), float(bottom), float(top)},
        pixels_per_vector_(kLanes / pattern.count) {
    for (int lane = 0; lane < kLanes; ++lane) {
      lane_column_[lane] = float(lane / pattern.count);
      lane_dx_[lane] = pattern.x[lane % pattern.count];
      lane_dy_[lane] = pattern.y[lane % pattern.count];
    }
    if (view.mirror) mirror_rays_ = view.rays.transformed(view.mirror->axes, view.mirror->centre);
  }

  void draw(const Cluster& cluster) {
    if (cluster.bounds_in(view_.projection).intersect(band_).empty()) return;
    for (int first = 0; first < kClusterSize; first += kLanes) {
      draw_faces(*cluster.object, cluster.faces + first);
    }
  }

 private:
  struct Rectangles {
    Floats left, right, bottom, top;
  };

  SIMD_INLINE void draw_faces(const Object& object, const int32_t* faces) {
    Triangle triangle = to_clip(view_.projection, load_faces(object, faces, object.vertices));
    if (view_.mirror) triangle = {triangle.a, triangle.c, triangle.b};  // it reverses the winding
    const Vec3s normal = cross(triangle.b - triangle.a, triangle.c - triangle.a);
    const Mask faces_camera = dot(normal, triangle.a) > 0;
    if (!any(faces_camera)) return;

    const Rectangles pixels = pixels_with_samples_in(image_bounds(triangle));
    const Mask wanted = faces_camera & (pixels.left < pixels.right);
    for (unsigned lanes = bits_of(wanted); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      const auto pick = [&](const Vec3s& v) SIMD_LAMBDA {
        return broadcast(Vec3{v.x[lane], v.y[lane], v.z[lane]});
      };
      const Rectangle area = {pixels.left[lane], pixels.right[lane], pixels.bottom[lane],
                              pixels.top[lane]};
      fill({pick(triangle.a), pick(triangle.b), pick(triangle.c)}, area,
           object.first_triangle + faces[lane]);
    }
  }

  // Of the part of each triangle that lies beyond the near plane.
  SIMD_INLINE Rectangles image_bounds(const Triangle& triangle) const {
    const Vec3s depths = {triangle.a.z, triangle.b.z, triangle.c.z};
    const Vec3s scales = {1 / depths.x, 1 / depths.y, 1 / depths.z};
    const Vec3s x = Vec3s{triangle.a.x, triangle.b.x, triangle.c.x} * scales;
    const Vec3s y = Vec3s{triangle.a.y, triangle.b.y, triangle.c.y} * scales;
    Rectangles bounds = {least(x), greatest(x), least(y), greatest(y)};

    const Projection& projection = view_.projection;
    for (unsigned lanes = bits_of(least(depths) < projection.near); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      const Vec3 a = get_lane(triangle.a, lane);
      const Vec3 b = get_lane(triangle.b, lane);
      const Vec3 c = get_lane(triangle.c, lane);
      Rectangle clipped;
      projection.cover_segment(clipped, a, b);
      projection.cover_segment(clipped, b, c);
      projection.cover_segment(clipped, c, a);
      bounds.left[lane] = clipped.left;
      bounds.right[lane] = clipped.right;
      bounds.bottom[lane] = clipped.bottom;
      bounds.top[lane] = clipped.top;
    }
    return bounds;
  }

  // The band's pixels that have a sample in `bounds`. Their right and top are just outside.
  SIMD_INLINE Rectangles pixels_with_samples_in(const Rectangles& bounds) const {
    const Floats left = clamp(bounds.left, band_.left, band_.right);
    const Floats right = clamp(bounds.right, band_.left, band_.right);
    const Floats bottom = clamp(bounds.bottom, band_.bottom, band_.top);
    const Floats top = clamp(bounds.top, band_.bottom, band_.top);
    // The first pixel whose sample lies past `edge`. Truncating rounds down, as it is positive.
    const auto first_past = [&](Floats edge, float offset) SIMD_LAMBDA {
      return to_float(to_int(edge + (1 - offset)));
    };

    Rectangles pixels = {broadcast(kInfinity), Floats{}, broadcast(kInfinity), Floats{}};
    for (int s = 0; s < pattern_.count; ++s) {
      const Rectangles of_sample = {first_past(left, pattern_.x[s]), first_past(right, pattern_.x[s]),
                                    first_past(bottom, pattern_.y[s]), first_past(top, pattern_.y[s])};
      const Mask has_any = min(of_sample.right - of_sample.left, of_sample.top - of_sample.bottom) > 0;
      pixels.left = has_any ? min(pixels.left, of_sample.left) : pixels.left;
      pixels.right = has_any ? max(pixels.right, of_sample.right) : pixels.right;
      pixels.bottom = has_any ? min(pixels.bottom, of_sample.bottom) : pixels.bottom;
      pixels.top = has_any ? max(pixels.top, of_sample.top) : pixels.top;
    }
    return pixels;
  }

  // Draws one triangle, which every lane holds.
  SIMD_INLINE void fill(const Triangle& triangle, const Rectangle& pixels, int32_t number) {
    TriangleBuffer& buffer = view_.triangles;
    // Aligned vectors let a load take its value straight from an earlier store.
    const int first_column = int(pixels.left) & -pixels_per_vector_;
    for (int row = int(pixels.bottom); row < int(pixels.top); ++row) {
      const Floats y = lane_dy_ + float(row);
      for (int column = first_column; column < int(pixels.right); column += pixels_per_vector_) {
        const Floats columns = lane_column_ + float(column);
        const Floats x = columns + lane_dx_;
        const Vec3s edges = edge_functions(triangle, x, y);
        const Floats depth = depth_at(triangle, edges);

        // Each of these must not be negative. The last two keep the vector's width from mattering.
        Floats margin = min(least(edges), depth - view_.projection.near);
        margin = min(margin, min(columns - pixels.left, pixels.right - 1 - columns));
        if (view_.mirror) margin = min(margin, height_above_mirror(x, y, depth));

        // A tie goes to the higher number, so that the order of drawing doesn't matter.
        const size_t at = buffer.at(column, row);
        const Floats old_depth = load_lanes<Floats>(&buffer.depth[at]);
        const Ints old_number = load_lanes<Ints>(&buffer.triangle[at]);
        const Mask nearer = (depth < old_depth) | ((depth == old_depth) & (old_number < number));
        const Mask wins = (margin >= 0) & nearer;
        store_lanes(&buffer.depth[at], wins ? depth : old_depth);
        store_lanes(&buffer.triangle[at], wins ? broadcast(number) : old_number);
      }
    }
  }

  SIMD_INLINE Floats height_above_mirror(Floats x, Floats y, Floats depth) const {
    const Rays& rays = mirror_rays_;
    return rays.origin.z + depth * (rays.corner.z + x * rays.across.z + y * rays.upward.z);
  }

  CameraView& view_;
  const SamplePattern pattern_;
  const Rectangle band_;
  const int pixels_per_vector_;
  // Each lane's pixel among those of a vector, and its sample's place in that pixel.
  Floats lane_column_ = {};
  Floats lane_dx_ = {};
  Floats lane_dy_ = {};
  Rays mirror_rays_;  // in the mirror's frame, where z is the height above it
};

inline void rasterize(const PreparedScene& scene, CameraView& view, int bottom, int top) {
  if (scene.triangles.meshes.empty()) return;
  view.triangles.clear(bottom, top, view.width, scene.pattern.count);
  Rasterizer rasterizer(view, scene.pattern, bottom, top);
  for (const Cluster& cluster : scene.triangles.clusters) rasterizer.draw(cluster);
}
