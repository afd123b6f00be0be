// Where a ray meets a triangle. A lane may hold its own triangle, its own ray, or both.

struct Triangle {
  Vec3s a, b, c;
};

// What `vectors` has for the corners of each lane's face.
SIMD_INLINE Triangle load_faces(const Mesh& mesh, const int32_t* faces, const Quad* vectors) {
  const int32_t* corners = mesh.faces;
  const auto load_corner = [&](int corner) SIMD_LAMBDA {
    return load_vectors([&](int lane)
                            SIMD_LAMBDA { return vectors + corners[3 * faces[lane] + corner]; });
  };
  return {load_corner(0), load_corner(1), load_corner(2)};
}

// The world's corners of a cluster's faces, from the face `first` on.
SIMD_INLINE Triangle load_faces(const Cluster& cluster, int first) {
  const char* vertices = reinterpret_cast<const char*>(cluster.owner->vertices);
  const auto load_corner = [&](int corner) SIMD_LAMBDA {
    const uint32_t* offsets = cluster.faces->corner_offsets[corner] + first;
    return load_vectors([&](int lane) SIMD_LAMBDA { return vertices + offsets[lane]; });
  };
  return {load_corner(0), load_corner(1), load_corner(2)};
}

SIMD_INLINE Triangle to_clip(const Projection& projection, const Triangle& triangle) {
  return {times(projection.rows, triangle.a - projection.origin),
          times(projection.rows, triangle.b - projection.origin),
          times(projection.rows, triangle.c - projection.origin)};
}

// For each corner of a triangle in clip coordinates, twice the area that the opposite edge spans
// with (x, y). All three are positive inside a triangle whose corners run counterclockwise.
//
// Nothing is divided by a depth, so a corner may lie behind the viewer. Two triangles get exactly
// opposite values for the edge that they share, so no ray slips between them.
SIMD_INLINE Vec3s edge_functions(const Triangle& triangle, Floats x, Floats y, bool parallel) {
  const auto from_ray = [&](const Vec3s& corner) SIMD_LAMBDA {
    if (parallel) return Vec3s{corner.x - x, corner.y - y, Floats{}};
    return Vec3s{corner.x - x * corner.z, corner.y - y * corner.z, Floats{}};
  };
  const Vec3s a = from_ray(triangle.a);
  const Vec3s b = from_ray(triangle.b);
  const Vec3s c = from_ray(triangle.c);
  return {b.x * c.y - b.y * c.x, c.x * a.y - c.y * a.x, a.x * b.y - a.y * b.x};
}

SIMD_INLINE Floats least(const Vec3s& v) { return min(min(v.x, v.y), v.z); }
SIMD_INLINE Floats greatest(const Vec3s& v) { return max(max(v.x, v.y), v.z); }

// Of the triangle's plane, where its edge functions are `edges`.
SIMD_INLINE Floats depth_at(const Triangle& triangle, const Vec3s& edges) {
  const Vec3s depths = {triangle.a.z, triangle.b.z, triangle.c.z};
  return dot(edges, depths) / (edges.x + edges.y + edges.z);
}

// The barycentric weights of the point of the triangle's plane that is seen at (x, y). They are 0
// where it is seen edge on.
SIMD_INLINE Vec3s weights_at(const Triangle& triangle, Floats x, Floats y, bool parallel) {
  const Vec3s edges = edge_functions(triangle, x, y, parallel);
  const Floats scale = 1 / (edges.x + edges.y + edges.z);
  return select(abs(scale) < kInfinity, edges * scale, Vec3s{});
}

// A Rectangle in each lane.
struct Rectangles {
  SIMD_INLINE Rectangle at(int lane) const {
    return {left[lane], right[lane], bottom[lane], top[lane]};
  }

  Floats left, right, bottom, top;
};

// What a viewer sees of the boxes of some clusters, one in each lane.
struct ClusterImages {
  Mask visible;       // whether any part lies beyond the near plane
  Rectangles bounds;  // of that part; they may be loose
  Floats nearest;     // no corner has a lesser depth
};

// Of the clusters from `first` on.
SIMD_INLINE ClusterImages project_clusters(const std::vector<Cluster>& clusters, size_t first,
                                           const Projection& projection) {
  const int last_lane = int(std::min<size_t>(clusters.size() - first, kLanes)) - 1;
  const auto load_member = [&](Quad Cluster::* member) SIMD_LAMBDA {
    return load_vectors([&](int lane) SIMD_LAMBDA {
      return &(clusters[first + std::min(lane, last_lane)].*member);
    });
  };
  const Vec3s middle = times(projection.rows, load_member(&Cluster::centre) - projection.origin);
  const Vec3s half_size = load_member(&Cluster::half_size);
  // How far the box reaches from its middle, along a direction.
  const auto reach = [&](const Vec3s& direction) SIMD_LAMBDA {
    return dot(Vec3s{abs(direction.x), abs(direction.y), abs(direction.z)}, half_size);
  };
  const Mat3& rows = projection.rows;
  const Vec3s extent = {reach(broadcast(rows.x)), reach(broadcast(rows.y)),
                        reach(broadcast(rows.z))};
  const Vec3s low = middle - extent;
  const Vec3s high = middle + extent;
  const Mask visible = (high.z >= projection.near) & (lane_numbers() <= last_lane);
  if (projection.parallel) return {visible, {low.x, high.x, low.y, high.y}, low.z};

  // The corners of the box in clip coordinates give bounds that hold close to the viewer.
  const Floats near_scale = 1 / max(low.z, projection.near);
  const Floats far_scale = 1 / high.z;
  Rectangles bounds = {
      min(low.x * near_scale, low.x * far_scale), max(high.x * near_scale, high.x * far_scale),
      min(low.y * near_scale, low.y * far_scale), max(high.y * near_scale, high.y * far_scale)};

  // Further off, measuring from the ray through the box's middle gives tighter ones.
  const Mask is_beyond = low.z >= projection.near;
  const auto tighten = [&](Floats clip, Vec3 row, Floats& from, Floats& to) SIMD_LAMBDA {
    const Floats centre = clip / middle.z;
    const Floats radius = reach(broadcast(row) - rows.z * centre) * near_scale;
    from = is_beyond ? max(centre - radius, from) : from;
    to = is_beyond ? min(centre + radius, to) : to;
  };
  tighten(middle.x, rows.x, bounds.left, bounds.right);
  tighten(middle.y, rows.y, bounds.bottom, bounds.top);
  return {visible, bounds, low.z};
}
