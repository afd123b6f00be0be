// Whether triangles shadow a point. The point is tested against a whole cluster at a time.

inline const TriangleShadows::Corners& projected_corners(const Light& light,
                                                         TriangleShadows::Caster& caster) {
  std::vector<TriangleShadows::Corners>& projected = light.triangles.projected;
  if (caster.corners >= 0) return projected[caster.corners];

  caster.corners = static_cast<int32_t>(projected.size());
  TriangleShadows::Corners& corners = projected.emplace_back();
  const Object& object = *caster.cluster->object;
  for (int first = 0; first < kClusterSize; first += kLanes) {
    const Triangle in_world = load_faces(object, caster.cluster->faces + first, object.vertices);
    const Triangle triangle = to_clip(light.projection, in_world);
    const auto store_corner = [&](int index, const Vec3s& corner) SIMD_LAMBDA {
      store_lanes(corners.values[index][0] + first, corner.x);
      store_lanes(corners.values[index][1] + first, corner.y);
      store_lanes(corners.values[index][2] + first, corner.z);
    };
    store_corner(0, triangle.a);
    store_corner(1, triangle.b);
    store_corner(2, triangle.c);
  }
  return corners;
}

// Whether any of a cluster's triangles lies before `depth` at (x, y).
SIMD_INLINE bool occludes(const TriangleShadows::Corners& corners, const Projection& projection,
                          Floats x, Floats y, float depth) {
  constexpr float kSlopeBias = 1.5f;  // texels; it keeps a surface from shadowing itself
  const bool parallel = projection.parallel;
  for (int first = 0; first < kClusterSize; first += kLanes) {
    const auto load_corner = [&](int index) SIMD_LAMBDA {
      return Vec3s{load_lanes<Floats>(corners.values[index][0] + first),
                   load_lanes<Floats>(corners.values[index][1] + first),
                   load_lanes<Floats>(corners.values[index][2] + first)};
    };
    const Triangle triangle = {load_corner(0), load_corner(1), load_corner(2)};
    const Vec3s edges = edge_functions(triangle, x, y, parallel);
    const Mask covers = max(least(edges), -greatest(edges)) >= 0;  // either side casts a shadow
    if (!any(covers)) continue;

    const Floats hit = depth_at(triangle, edges);
    const Floats to_right = depth_at(triangle, edge_functions(triangle, x + 1, y, parallel));
    const Floats above = depth_at(triangle, edge_functions(triangle, x, y + 1, parallel));
    const Floats biased_hit = hit + kSlopeBias * max(abs(to_right - hit), abs(above - hit));
    if (any(covers & (hit >= projection.near) & (biased_hit < depth))) return true;
  }
  return false;
}

// Which of the `active` lanes have a triangle before `depth` at (x, y), in the shadow map's texels.
inline Mask behind_triangles(const Light& light, Floats x, Floats y, Floats depth, Mask active) {
  constexpr float kDepthBias = 1e-4f;  // of the depth
  const TriangleShadows& grid = light.triangles;
  // A shadow map knows only the centre of each texel.
  x = floor(x) + 0.5f;
  y = floor(y) + 0.5f;
  depth *= 1 - kDepthBias;
  active &= is_inside(grid.area, x, y);

  const auto is_shadowed = [&](float at_x, float at_y, float at_depth) SIMD_LAMBDA {
    const int cell = grid.row_of(at_y) * grid.side + grid.column_of(at_x);
    for (size_t entry = grid.cell_starts[cell]; entry < grid.cell_starts[cell + 1]; ++entry) {
      TriangleShadows::Caster& caster = grid.casters[grid.cell_casters[entry]];
      if (!((caster.nearest < at_depth) & caster.bounds.contains(at_x, at_y))) continue;
      const TriangleShadows::Corners& corners = projected_corners(light, caster);
      if (occludes(corners, light.projection, broadcast(at_x), broadcast(at_y), at_depth)) {
        return true;
      }
    }
    return false;
  };
  int32_t shadowed[kLanes] = {};
  for (unsigned lanes = bits_of(active); lanes; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    if (is_shadowed(x[lane], y[lane], depth[lane])) shadowed[lane] = kTrue;
  }
  return load_lanes<Mask>(shadowed);
}
