// A geom, made ready for rays.
#pragma once

#include "flat/offsets.h"
#include "flat/texture.h"

namespace dmc2gym {

// MuJoCo's mjtGeom, except for kTriangles, which stands for meshes, skins and height fields.
enum Shape : int32_t {
  kTriangles = -1,
  kPlane = 0,
  kSphere = 2,
  kCapsule = 3,
  kEllipsoid = 4,
  kCylinder = 5,
  kBox = 6,
};

struct Material {
  Vec3 colour;
  float emission;
  float specular;
  float shininess;  // the highlight's exponent
  float reflectance;
};

struct Object {
  bool is_solid() const { return shape != kPlane && shape != kTriangles; }
  // For a solid with a 2D texture, which is else projected along its z axis.
  bool is_wrapped() const { return texture_scale.z == 0; }
  // For a plane.
  bool faces_away_from(Vec3 point) const { return dot(point - centre, axes.z) < 0; }

  Shape shape;
  int32_t id;  // with `type`, its label in a segmentation
  int32_t type;
  bool drawable;  // it has a size and a finite pose
  bool transparent;
  bool casts_shadows;
  bool is_wall;  // a box that is fixed to the world, which a cached background may hold

  Vec3 centre;
  Vec3 size;  // the half-sides of its bounding box
  Mat3 axes;  // as rows
  // In "unit coordinates" the shape is at the origin, with a radius or half-sides of 1.
  Mat3 to_unit;
  Mat3 from_unit;     // transposed
  float half_length;  // of a capsule's middle part, in radii

  Material material;
  float alpha;
  // The spacing of the grid on whose corners OpenGL lights a plane.
  float cell_x;
  float cell_y;

  Ref<FlatTexture> texture;
  // From the world to texture coordinates, where the mesh has none. For a wrapped solid it
  // gives unit coordinates, which shading/wrapping.h takes further.
  Mat3 to_texture;
  Vec3 texture_at_centre;
  Vec3 texture_scale;  // on a solid: how often a 2D texture repeats, or how a cube is stretched
};

}  // namespace dmc2gym
