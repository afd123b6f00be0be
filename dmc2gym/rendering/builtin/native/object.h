// A geom, made ready for rays.
#pragma once

#include <vector>

#include "scene.h"
#include "vec3.h"

namespace dmc2gym {

struct Object {
  Object(const Scene& scene, int index, Vec3 viewer);

  // The bounds of its image.
  Rectangle bounds_in(const Projection& projection) const;
  bool faces_away_from(Vec3 point) const { return dot(point - centre, axes.z) < 0; }

  const Geom* geom;
  int index;
  Shape shape;
  bool drawable;  // it has a size and a finite pose
  Vec3 centre, size;
  Mat3 axes;  // as rows

  // From the world to where the shape has a radius, or half-sides, of 1.
  Mat3 to_unit, from_unit;  // the second is transposed
  float half_length = 0;  // of a capsule's middle part, in radii

  Vec3 colour;
  float alpha;
  bool transparent;
  float cell_x = 0, cell_y = 0;  // the grid on whose corners OpenGL lights a plane

  const Texture* texture = nullptr;
  Mat3 to_texture;  // from the world to texture coordinates, where the mesh has none
  Vec3 texture_at_centre = {-0.5f, -0.5f, 0};

  const Mesh* mesh = nullptr;
  std::vector<Vec3> vertices;  // the mesh's, in the world
};

// Throws Unsupported, or std::invalid_argument for a scene that refers to what it lacks.
void check_drawable(const Scene& scene);

}  // namespace dmc2gym
