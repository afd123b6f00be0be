// The triangles of a mesh, a skin or a height field, as Python hands them over. The arrays belong
// to Python.
#pragma once

#include <cstdint>
#include <vector>

namespace dmc2gym {

// Faces are culled and tested in clusters of this many, which fills the widest vector register.
constexpr int kClusterSize = 16;

// A copy of a mesh's faces, sorted into clusters that lie close together. It is built once. The
// sorting sets only the speed: a mesh whose vertices have moved since is drawn just as rightly.
struct Faces {
  static constexpr int kVertexGroup = 4;  // a cluster repeats a vertex to make whole groups

  // The last cluster repeats a face to fill up.
  struct Cluster {
    int32_t faces[kClusterSize];
    uint32_t corner_offsets[3][kClusterSize];  // in bytes, in an array of Quads
    // Its part of `vertices`.
    uint32_t first_vertex;
    uint32_t end_vertex;
  };

  Faces(const float* positions, int vertex_count, const int32_t* corners, int count);

  int count;
  int vertex_count;
  std::vector<int32_t> corners;  // three for each face, in the order given
  std::vector<Cluster> clusters;
  std::vector<int32_t> vertices;  // those that each cluster uses
};

// Gives a z to the vertices of a grid, all but its outermost ring.
struct HeightField {
  const float* heights = nullptr;  // the model's `hfield_data`; null for any other kind of mesh
  int start = 0;                   // of this field's heights in it
  int rows = 0;
  int columns = 0;
  float max_height = 0;
};

// Moves each vertex by a weighted mean of the motions of some bodies.
struct Skin {
  const double* body_positions = nullptr;  // the data's `xpos`; null for any other kind of mesh
  const double* body_rotations = nullptr;  // its `xquat`

  // For each bone: its body, the pose of that body at rest, and its part of the two arrays below.
  int bone_count = 0;
  const int32_t* bodies = nullptr;
  const float* rest_positions = nullptr;
  const float* rest_rotations = nullptr;
  const int32_t* starts = nullptr;
  const int32_t* counts = nullptr;

  const int32_t* vertices = nullptr;
  const float* weights = nullptr;
  float inflation = 0;  // along the normals, in metres
};

struct Mesh {
  bool is_skin() const { return skin.body_positions; }

  int geom = 0;          // an index into Scene::geoms
  bool creased = false;  // a vertex normal far from its face's normal gives way to it
  int vertex_count = 0;
  int face_count = 0;

  // Each attribute has its values, and three indices into them for each face.
  const float* vertices = nullptr;  // in the geom's frame, or for a skin at rest in the world
  const int32_t* faces = nullptr;
  const float* normals = nullptr;  // null for flat shading, and for a skin
  const int32_t* normal_faces = nullptr;
  const float* texcoords = nullptr;  // null if textures are mapped by position
  const int32_t* texcoord_faces = nullptr;

  const std::vector<Faces::Cluster>* clusters = nullptr;
  const int32_t* cluster_vertices = nullptr;
  HeightField field;
  Skin skin;
};

}  // namespace dmc2gym
