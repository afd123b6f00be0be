// A mesh, a skin or a height field, placed in the world.
#pragma once

#include "flat/object.h"
#include "scene/mesh.h"
#include "triangles/quad.h"

namespace dmc2gym {

struct PlacedMesh {
  const Object* object;
  const Mesh* mesh;
  Quad* vertices;
  Quad* normals;           // only a skin has these
  int32_t first_triangle;  // the number of its first face among those of all meshes
};

// Some faces of one mesh, and a box around them.
struct Cluster {
  Quad centre;
  Quad half_size;  // along the world's axes
  const PlacedMesh* owner;
  const Faces::Cluster* faces;
};

}  // namespace dmc2gym
