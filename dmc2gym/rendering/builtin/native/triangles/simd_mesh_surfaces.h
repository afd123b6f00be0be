// The Surface of a face of a mesh, a skin or a height field.

// One corner's entry in a mesh's attribute of two or three floats, for each lane's face.
template <int kSize>
SIMD_INLINE Vec3s load_attribute(const float* values, const int32_t* indices, const int32_t* faces,
                                 int corner) {
  const Quads columns = load_quads_by([&](int lane) SIMD_LAMBDA {
    const float* entry = values + kSize * indices[3 * faces[lane] + corner];
    return Quad{entry[0], entry[1], kSize == 3 ? entry[kSize - 1] : 0, 0};
  });
  return {columns.at[0], columns.at[1], columns.at[2]};
}

SIMD_INLINE void find_rigid_normals(const PlacedMesh& placed, const int32_t* faces,
                                    const Vec3s& face_normal, Vec3s* normals) {
  constexpr float kCreaseCosine = 0.8f;
  const Object& object = *placed.object;
  const Mesh& mesh = *placed.mesh;
  for (int i = 0; i < 3; ++i) {
    normals[i] = face_normal;
    if (!mesh.normals) continue;
    const Vec3s local = load_attribute<3>(mesh.normals, mesh.normal_faces, faces, i);
    const Vec3s normal = transposed_times(object.axes, local);
    const Mask on_crease = mesh.creased ? dot(normal, face_normal) < kCreaseCosine : Mask{};
    normals[i] = select(on_crease, face_normal, normalize(normal));
  }
}

SIMD_INLINE Vec3s blend(const Triangle& values, const Vec3s& weights) {
  return values.a * weights.x + values.b * weights.y + values.c * weights.z;
}

// Each lane shows its own face, extended to the pixel's centre.
inline void triangle_surface(Surface<3>& surface, const PlacedMesh& placed, const CameraView& view,
                             const Packet& packet, Ints lanes_faces) {
  const Object& object = *placed.object;
  const Mesh& mesh = *placed.mesh;
  int32_t faces[kLanes];
  store_lanes(faces, lanes_faces);
  const Triangle corners = load_faces(mesh, faces, placed.vertices);
  // A large mesh is seldom in the cache, so all its loads begin before any arithmetic.
  const Triangle normal_sums = placed.normals ? load_faces(mesh, faces, placed.normals) : corners;
  const bool has_texcoords = object.texture && mesh.texcoords;
  Triangle texcoords = corners;
  if (has_texcoords) {
    texcoords = {load_attribute<2>(mesh.texcoords, mesh.texcoord_faces, faces, 0),
                 load_attribute<2>(mesh.texcoords, mesh.texcoord_faces, faces, 1),
                 load_attribute<2>(mesh.texcoords, mesh.texcoord_faces, faces, 2)};
  }

  const Triangle triangle = to_clip(view.projection, corners);
  const Floats x = packet.x + 0.5f;
  const Floats y = packet.y + 0.5f;
  const bool parallel = view.projection.parallel;
  const Vec3s weights = weights_at(triangle, x, y, parallel);
  surface.point = blend(corners, weights);
  surface.corners[0] = corners.a;
  surface.corners[1] = corners.b;
  surface.corners[2] = corners.c;
  surface.weights[0] = weights.x;
  surface.weights[1] = weights.y;
  surface.weights[2] = weights.z;

  const Vec3s face_normal = normalize(cross(corners.b - corners.a, corners.c - corners.a));
  if (placed.normals) {
    surface.normals[0] = normalize(normal_sums.a);
    surface.normals[1] = normalize(normal_sums.b);
    surface.normals[2] = normalize(normal_sums.c);
  } else {
    find_rigid_normals(placed, faces, face_normal, surface.normals);
  }
  if (!has_texcoords) {
    look_up_texture(surface, object, view.rays, face_normal);
    return;
  }
  const Vec3s here = blend(texcoords, weights);
  const Vec3s to_right = blend(texcoords, weights_at(triangle, x + 1, y, parallel));
  const Vec3s above = blend(texcoords, weights_at(triangle, x, y + 1, parallel));
  surface.texture = sample_2d(*object.texture, here, to_right - here, above - here);
}
