// Where a ray meets a triangle. A lane may hold its own triangle, its own ray, or both.

struct Triangle {
  Vec3s a, b, c;
};

// The world's corners of each lane's face.
SIMD_INLINE Triangle load_faces(const Object& object, const int32_t* faces, const Quad* vectors) {
  const int32_t* corners = object.mesh->faces;
  const auto load_corner = [&](int corner) SIMD_LAMBDA {
    const Quads columns = load_quads([&](int lane) SIMD_LAMBDA {
      return vectors + corners[3 * faces[lane] + corner];
    });
    return Vec3s{columns.at[0], columns.at[1], columns.at[2]};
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
SIMD_INLINE Vec3s edge_functions(const Triangle& triangle, Floats x, Floats y,
                                 bool parallel = false) {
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
SIMD_INLINE Vec3s weights_at(const Triangle& triangle, Floats x, Floats y) {
  const Vec3s edges = edge_functions(triangle, x, y);
  const Floats scale = 1 / (edges.x + edges.y + edges.z);
  return select(abs(scale) < kInfinity, edges * scale, Vec3s{});
}
