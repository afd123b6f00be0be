// A geom, made ready for rays.
#pragma once

#include "flat/projection.h"
#include "scene/scene.h"

namespace dmc2gym {

constexpr float kOpaqueAlpha = 0.995f;  // from here up, MuJoCo doesn't blend a geom

// The triangles of the scene's geom `index`, or null if it is a primitive.
const Mesh* mesh_of(const Scene& scene, int index);

struct Object {
  // `viewer` is the camera's position.
  Object(const Scene& scene, int index, Vec3 viewer);

  // The bounds of a primitive's image, taken from its bounding box.
  Rectangle bounds_in(const Projection& projection) const;
  bool is_solid() const { return shape != kPlane && shape != kTriangles; }
  // For a plane.
  bool faces_away_from(Vec3 point) const { return dot(point - centre, axes.z) < 0; }

  const GeomRecord* geom;
  int index;  // of the geom in its scene
  Shape shape;
  bool drawable;  // it has a size and a finite pose
  Vec3 centre;
  Vec3 size;  // the half-sides of its bounding box
  Mat3 axes;  // as rows

  // In "unit coordinates" the shape is at the origin, with a radius or half-sides of 1.
  Mat3 to_unit;
  Mat3 from_unit;         // transposed
  float half_length = 0;  // of a capsule's middle part, in radii

  Vec3 colour;
  float alpha;
  bool transparent;
  bool is_infinite = false;  // a plane without an end along one side, or both
  // The spacing of the grid on whose corners OpenGL lights a plane.
  float cell_x = 0;
  float cell_y = 0;

  const Texture* texture = nullptr;
  const Mat3* palette = nullptr;
  // From the world to texture coordinates, where the mesh has none. For a 2D texture on a solid it
  // gives unit coordinates, which shading/wrapping.h takes further.
  Mat3 to_texture;
  Vec3 texture_at_centre = {-0.5f, -0.5f, 0};

  const Mesh* mesh = nullptr;
  // Triangles holds the first two, which are in the world. Only a skin has the second.
  Quad* vertices = nullptr;
  Quad* normals = nullptr;
  int32_t first_triangle = 0;  // the number of its first face among those of all meshes

 private:
  // Sets what depends on the shape, and returns the scale of the unit coordinates along each axis.
  // `far` is the distance to the camera's far plane.
  Vec3 fit_shape(float far);
  void fit_plane(float far);
};

}  // namespace dmc2gym
