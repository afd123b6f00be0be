// Whether triangles shadow a point. The point is tested against a whole cluster at a time.

// Fills the light's grid with the clusters that it sees.
inline void find_triangle_casters(const std::vector<Cluster>& clusters, const Light& light,
                                  TriangleShadows& grid) {
  const Rectangle& map = light.shadow_map;
  for (size_t first = 0; first < clusters.size(); first += kLanes) {
    const ClusterImages images = project_clusters(clusters, first, light.projection);
    const Rectangles bounds = {
        max(images.bounds.left, map.left), min(images.bounds.right, map.right),
        max(images.bounds.bottom, map.bottom), min(images.bounds.top, map.top)};
    const Mask wanted =
        images.visible & (bounds.left <= bounds.right) & (bounds.bottom <= bounds.top);
    for (unsigned lanes = bits_of(wanted); lanes; lanes &= lanes - 1) {
      const int lane = __builtin_ctz(lanes);
      const Cluster& cluster = clusters[first + lane];
      if (!cluster.owner->object->casts_shadows) continue;
      grid.casters.push_back({bounds.at(lane), images.nearest[lane], -1, &cluster});
    }
  }
  grid.fill_grid();
}

inline const TriangleShadows::Corners& projected_corners(const Light& light,
                                                         const TriangleShadows& grid,
                                                         TriangleShadows::Caster& caster) {
  std::vector<TriangleShadows::Corners>& projected = grid.projected;
  if (caster.corners >= 0) return projected[caster.corners];

  caster.corners = static_cast<int32_t>(projected.size());
  TriangleShadows::Corners& corners = projected.emplace_back();
  for (int first = 0; first < kClusterSize; first += kLanes) {
    const Triangle triangle = to_clip(light.projection, load_faces(*caster.cluster, first));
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

// Whether a triangle lies before `depth` at (x, y), which must be inside the light's grid.
SIMD_INLINE bool is_behind_triangles(const Light& light, const TriangleShadows& grid, float x,
                                     float y, float depth) {
  const int cell = grid.row_of(y) * grid.side + grid.column_of(x);
  const size_t end = grid.cell_starts[cell + 1];
  for (size_t first = grid.cell_starts[cell]; first < end; first += kLanes) {
    const int32_t* entries = &grid.cell_casters[first];
    const Quads sides =
        load_quads([&](int lane) SIMD_LAMBDA { return &grid.casters[entries[lane]].bounds; });
    const Rectangles bounds = {sides.at[0], sides.at[1], sides.at[2], sides.at[3]};
    const Floats inset =
        min(min(x - bounds.left, bounds.right - x), min(y - bounds.bottom, bounds.top - y));
    const Mask wanted = (inset >= 0) & (lane_numbers() < int(end - first));
    for (unsigned lanes = bits_of(wanted); lanes; lanes &= lanes - 1) {
      TriangleShadows::Caster& caster = grid.casters[entries[__builtin_ctz(lanes)]];
      if (!(caster.nearest < depth)) continue;
      const TriangleShadows::Corners& corners = projected_corners(light, grid, caster);
      if (occludes(corners, light.projection, broadcast(x), broadcast(y), depth)) return true;
    }
  }
  return false;
}

// Which of the `active` lanes have a triangle before `depth` at (x, y), in the shadow map's texels.
SIMD_SELDOM Mask behind_casters(const Light& light, const TriangleShadows& grid, Floats x, Floats y,
                                Floats depth, Mask active) {
  constexpr float kDepthBias = 1e-4f;  // of the depth
  // A shadow map knows only the centre of each texel.
  x = floor(x) + 0.5f;
  y = floor(y) + 0.5f;
  depth *= 1 - kDepthBias;
  active &= is_inside(grid.area, x, y);

  int32_t shadowed[kLanes] = {};
  for (unsigned lanes = bits_of(active); lanes; lanes &= lanes - 1) {
    const int lane = __builtin_ctz(lanes);
    if (is_behind_triangles(light, grid, x[lane], y[lane], depth[lane])) shadowed[lane] = -1;
  }
  return load_lanes<Mask>(shadowed);
}

// The same, for any light. It is what shading/lighting.h asks.
SIMD_INLINE Mask behind_triangles(const Sight& sight, const Light& light, Floats x, Floats y,
                                  Floats depth, Mask active) {
  const Meshes& meshes = sight.scratch.meshes;
  if (meshes.empty()) return Mask{};
  const TriangleShadows& grid = meshes.shadows[sight.scene.lights.index_of(light)];
  return grid.empty() ? Mask{} : behind_casters(light, grid, x, y, depth, active);
}
