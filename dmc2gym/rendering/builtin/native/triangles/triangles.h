// The triangles of all a scene's meshes, placed in the world and gathered into clusters.
#pragma once

#include <vector>

#include "preparing/object.h"

namespace dmc2gym {

// Some faces of one object, and a box around them.
struct Cluster {
  Quad centre;
  Quad half_size;  // along the world's axes
  const Object* object;
  const Faces::Cluster* faces;
};

// Its memory is reused from frame to frame.
class Triangles {
 public:
  // Sets each object's `vertices`, `normals` and `first_triangle`, and empties `clusters`.
  // simd_placing.h then fills them in.
  void make_room(std::vector<Object>& objects);
  // The mesh that has the triangle of this number.
  const Object& owner_of(int32_t triangle) const;

  std::vector<const Object*> meshes;  // in the order of their `first_triangle`
  std::vector<Cluster> clusters;

 private:
  std::vector<Quad> vectors_;  // the vertices of every mesh, and the normals of every skin
};

}  // namespace dmc2gym
