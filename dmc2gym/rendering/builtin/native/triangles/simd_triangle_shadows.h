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
  grid.slice();
}

inline const TriangleShadows::Corners& projected_corners(const Light& light,
                                                         const TriangleShadows& grid,
                                                         TriangleShadows::Caster& caster) {
  constexpr int kKept = TriangleShadows::kProjected;
  if (caster.turn >= 0 && grid.turns - caster.turn <= kKept) {
    return grid.projected[caster.turn % kKept];
  }

  caster.turn = grid.turns++;
  TriangleShadows::Corners& corners = grid.projected[caster.turn % kKept];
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
  const auto load_triangle = [&](int first) SIMD_LAMBDA {
    const auto load_corner = [&](int index) SIMD_LAMBDA {
      return Vec3s{load_lanes<Floats>(corners.values[index][0] + first),
                   load_lanes<Floats>(corners.values[index][1] + first),
                   load_lanes<Floats>(corners.values[index][2] + first)};
    };
    return Triangle{load_corner(0), load_corner(1), load_corner(2)};
  };

  // First without the bias, which only adds to a depth, and without a branch to mispredict.
  unsigned before = 0;  // a bit for each triangle
  Floats hits[kClusterSize / kLanes];
  SIMD_UNROLL
  for (int first = 0; first < kClusterSize; first += kLanes) {
    const Triangle triangle = load_triangle(first);
    const Vec3s edges = edge_functions(triangle, x, y, parallel);
    const Mask covers = max(least(edges), -greatest(edges)) >= 0;  // either side casts a shadow
    const Floats hit = hits[first / kLanes] = depth_at(triangle, edges);
    before |= bits_of(covers & (hit >= projection.near) & (hit < depth)) << first;
  }

  while (before) {
    const int first = lowest_bit(before) & -kLanes;
    const Triangle triangle = load_triangle(first);
    const Floats hit = hits[first / kLanes];
    const Floats to_right = depth_at(triangle, edge_functions(triangle, x + 1, y, parallel));
    const Floats above = depth_at(triangle, edge_functions(triangle, x, y + 1, parallel));
    const Floats biased_hit = hit + kSlopeBias * max(abs(to_right - hit), abs(above - hit));
    if (before >> first & bits_of(biased_hit < depth)) return true;
    before &= ~0u << (first + kLanes);
  }
  return false;
}

// Whether a triangle lies before `depth` at (x, y), which must be inside the light's grid.
SIMD_INLINE bool is_behind_triangles(const Light& light, const TriangleShadows& grid, float x,
                                     float y, float depth) {
  constexpr int kBitsInByte = 8;
  constexpr int kBits = 32;  // of a lane
  const auto* at_x = reinterpret_cast<const char*>(grid.by_x.casters_at(x));
  const auto* at_y = reinterpret_cast<const char*>(grid.by_y.casters_at(y));
  const auto* at_depth = reinterpret_cast<const char*>(grid.by_depth.casters_at(depth));
  const size_t bytes = grid.by_x.words() * sizeof(uint64_t);

  // The casters in all three slices, in stretches whose lanes one word can list.
  constexpr size_t kStretch = 64 * sizeof(int32_t);
  for (size_t start = 0; start < bytes; start += kStretch) {
    uint32_t near[kStretch / sizeof(int32_t)];
    uint64_t lanes = 0;
    const size_t length = std::min(kStretch, bytes - start);
    for (size_t byte = 0; byte < length; byte += sizeof(Ints)) {
      const size_t at = start + byte;
      const Ints bits = load_lanes<Ints>(at_x + at) & load_lanes<Ints>(at_y + at) &
                        load_lanes<Ints>(at_depth + at);
      store_lanes(near + byte / sizeof(int32_t), bits);
      lanes |= uint64_t{bits_of(bits != 0)} << byte / sizeof(int32_t);
    }
    while (lanes) {
      const int lane = __builtin_ctzll(lanes);
      TriangleShadows::Caster& caster =
          grid.casters[start * kBitsInByte + lane * kBits + lowest_bit(near[lane])];
      near[lane] &= near[lane] - 1;
      lanes ^= uint64_t{near[lane] == 0} << lane;

      const Rectangle& bounds = caster.bounds;
      const bool is_before = (x >= bounds.left) & (x <= bounds.right) & (y >= bounds.bottom) &
                             (y <= bounds.top) & (caster.nearest < depth);
      if (!is_before) continue;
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
