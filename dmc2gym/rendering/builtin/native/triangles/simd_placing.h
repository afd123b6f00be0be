// Placing the vertices of meshes, skins and height fields in the world.
//
// It works on one Quad at a time, but is compiled for each instruction set all the same, because
// AVX does that in a third fewer instructions.

constexpr float kRoundingMargin = 1e-6f;  // of a coordinate

// A rotation and then a translation.
struct Motion {
  SIMD_INLINE Quad operator()(Vec3 point) const {
    return x_axis * point.x + y_axis * point.y + z_axis * point.z + origin;
  }

  Quad x_axis, y_axis, z_axis, origin;
};

inline Motion motion_of(const Object& object) {
  const Mat3& axes = object.axes;
  return {to_quad(axes.x), to_quad(axes.y), to_quad(axes.z), to_quad(object.centre)};
}

// By a unit quaternion, whose scalar part comes first.
template <typename Number>
Mat3 rotation_matrix(const Number* quaternion) {
  const float w = float(quaternion[0]);
  const float x = float(quaternion[1]);
  const float y = float(quaternion[2]);
  const float z = float(quaternion[3]);
  return {{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
          {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
          {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)}};
}

// From where a bone's body rests to where it is now.
inline Motion motion_of_bone(const Skin& skin, int bone) {
  const int body = skin.bodies[bone];
  const Mat3 now = rotation_matrix(skin.body_rotations + 4 * body);
  const Mat3 rest = rotation_matrix(skin.rest_rotations + 4 * bone);
  Motion motion = {to_quad(now * rest.x), to_quad(now * rest.y), to_quad(now * rest.z), Quad{}};
  const double* position = skin.body_positions + 3 * body;
  const Quad origin = {float(position[0]), float(position[1]), float(position[2]), 0};
  motion.origin = origin - motion(load(skin.rest_positions + 3 * bone));
  return motion;
}

inline void place_rigid(const Object& object, const Mesh& mesh, Quad* vertices) {
  const Motion motion = motion_of(object);
  for (int i = 0; i < mesh.vertex_count; ++i) vertices[i] = motion(load(mesh.vertices + 3 * i));
}

inline void raise_heights(const Object& object, const HeightField& field, Quad* vertices) {
  const Quad up = to_quad(object.axes.z * field.max_height);
  for (int row = 0; row < field.rows; ++row) {
    const float* heights = field.heights + field.start + row * field.columns;
    Quad* inner = vertices + (row + 1) * (field.columns + 2) + 1;
    for (int column = 0; column < field.columns; ++column) inner[column] += up * heights[column];
  }
}

// Linear blend skinning. A vertex's normal is the sum of its faces', weighted by their areas.
inline void place_skin(const Mesh& mesh, Quad* vertices, Quad* normals) {
  const Skin& skin = mesh.skin;
  std::fill_n(vertices, mesh.vertex_count, Quad{});
  for (int bone = 0; bone < skin.bone_count; ++bone) {
    const Motion motion = motion_of_bone(skin, bone);
    const size_t end = skin.starts[bone] + skin.counts[bone];
    for (size_t entry = skin.starts[bone]; entry < end; ++entry) {
      const size_t vertex = skin.vertices[entry];
      vertices[vertex] += motion(load(mesh.vertices + 3 * vertex)) * skin.weights[entry];
    }
  }

  std::fill_n(normals, mesh.vertex_count, Quad{});
  const int32_t* last = mesh.faces + 3 * mesh.face_count;
  for (const int32_t* corners = mesh.faces; corners != last; corners += 3) {
    const Quad first = vertices[corners[0]];
    const Quad normal = dmc2gym::cross(vertices[corners[1]] - first, vertices[corners[2]] - first);
    for (int i = 0; i < 3; ++i) normals[corners[i]] += normal;
  }

  if (skin.inflation == 0) return;
  for (int i = 0; i < mesh.vertex_count; ++i) {
    vertices[i] += to_quad(dmc2gym::normalize(to_vec3(normals[i])) * skin.inflation);
  }
}

inline void add_clusters(const PlacedMesh& placed, std::vector<Cluster>& clusters) {
  const Quad* vertices = placed.vertices;
  const int32_t* indices = placed.mesh->cluster_vertices;
  for (const Faces::Cluster& faces : *placed.mesh->clusters) {
    Quad low = Quad{} + kInfinity;
    Quad high = -low;
    for (uint32_t i = faces.first_vertex; i < faces.end_vertex; i += Faces::kVertexGroup) {
      for (int next = 0; next < Faces::kVertexGroup; ++next) {
        const Quad vertex = vertices[indices[size_t{i} + next]];
        low = lesser(vertex, low);
        high = greater(vertex, high);
      }
    }
    const Quad margin = greater(high, -low) * kRoundingMargin;
    clusters.push_back({(low + high) * 0.5f, (high - low) * 0.5f + margin, &placed, &faces});
  }
}

inline void place(Meshes& meshes) {
  for (const PlacedMesh& placed : meshes.placed) {
    const Mesh& mesh = *placed.mesh;
    if (mesh.is_skin()) {
      place_skin(mesh, placed.vertices, placed.normals);
    } else {
      place_rigid(*placed.object, mesh, placed.vertices);
      if (mesh.field.heights) raise_heights(*placed.object, mesh.field, placed.vertices);
    }
    add_clusters(placed, meshes.clusters);
  }
}
