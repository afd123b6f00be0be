// What one frame shows, as Python hands it over.
//
// The records take their field names from MuJoCo's mjv structs, out of which Python copies them by
// name, so nothing here depends on MuJoCo's memory layout.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "flat/object.h"
#include "scene/mesh.h"
#include "scene/texture.h"

namespace dmc2gym {

// The mjtLightTypes that shine. MuJoCo's OpenGL ignores the others, point and image lights.
enum LightType { kSpot = 0, kDirectional = 1 };

constexpr int kStaticCategory = 1;      // MuJoCo's mjCAT_STATIC
constexpr float kOpaqueAlpha = 0.995f;  // from here up, MuJoCo doesn't blend a geom

// The mjtProjections that are drawn.
enum ProjectionType { kPerspective = 0, kOrthographic = 1 };

// Part of an mjvGeom. `castshadow` must stay last, as the background's cache key ends with it.
struct GeomRecord {
  // A box that is fixed to the world, which a cached background may hold.
  bool is_wall() const { return type == kBox && category == kStaticCategory; }

  int32_t type;
  int32_t dataid;
  int32_t objtype;
  int32_t objid;
  int32_t category;
  int32_t texid;  // negative for no texture
  int32_t texuniform;
  float size[3];
  float pos[3];
  float mat[9];  // the rotation from the geom's frame to the world, row by row
  float rgba[4];
  float texrepeat[2];
  float emission;
  float specular;
  float shininess;
  float reflectance;
  float modelrbound;  // the radius of a sphere around it
  uint8_t castshadow;
};

// Part of an mjvLight. Here too `castshadow` must stay last.
struct LightRecord {
  bool shines() const { return type == kSpot || type == kDirectional; }

  int32_t type;
  float pos[3];
  float dir[3];
  float attenuation[3];  // constant, linear and quadratic
  float ambient[3];
  float diffuse[3];
  float specular[3];
  float cutoff;  // a spot's half-angle, in degrees
  float exponent;
  uint8_t castshadow;
};

// Part of an mjvGLCamera. The frustum is measured on the near plane.
struct CameraRecord {
  float pos[3];
  float forward[3];
  float up[3];
  float frustum_center;
  float frustum_width;  // half of it; 0 follows the frame's aspect ratio
  float frustum_bottom;
  float frustum_top;
  float frustum_near;
  float frustum_far;
  int32_t projection;
};

// What the model's visual options and the scene's flags say.
struct Settings {
  int skybox = -1;  // a texture's index, or -1
  bool multisample = true;
  int shadow_size = 0;     // the side of OpenGL's shadow map; 0 turns shadows off
  float shadow_clip = 1;   // half the width that a directional light's shadows cover, in metres
  float shadow_scale = 1;  // the share of a spot's cone that its shadows cover
  bool reflection = true;
  bool cull_face = true;  // whether the insides of things are left out
  float haze = 0;         // the share of the way to the sky that it covers; 0 turns it off
  std::array<float, 3> haze_colour = {};
  int box_cells = 4;  // along each side of a box, in the grid on which OpenGL lights it
  // A 2D texture starts in a finite plane's corner and wraps around a solid, as from MuJoCo 3.12.
  bool texture_from_corner = true;
};

struct Scene {
  // These two give null for the index -1.
  const Texture* texture_at(int index) const { return index < 0 ? nullptr : textures[index].get(); }
  const Mat3* palette_at(int index) const {
    return size_t(index) < palettes.size() && palettes[index] ? &*palettes[index] : nullptr;
  }

  // The triangles of the geom `index`, or null if it is a primitive.
  const Mesh* mesh_of(int index) const {
    for (const Mesh& mesh : meshes) {
      if (mesh.geom == index) return &mesh;
    }
    return nullptr;
  }

  std::vector<GeomRecord> geoms;
  std::vector<LightRecord> lights;
  CameraRecord eyes[2];  // MuJoCo's stereo pair; the picture is taken from between them
  std::vector<Mesh> meshes;
  std::vector<std::shared_ptr<Texture>> textures;  // null for those that nothing shows
  Settings settings;

  // Only Scenery sets these.
  std::vector<std::optional<Mat3>>
      palettes;     // by texture; the rows are what red, green, blue become
  int screen = -1;  // the texture that is behind everything, or -1
};

}  // namespace dmc2gym
