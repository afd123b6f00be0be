// What one frame shows. Geom, Light and Camera take their field names from MuJoCo's mjv structs,
// out of which Python copies them by name, so nothing here depends on MuJoCo's memory layout.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

#include "texture.h"

namespace dmc2gym {

enum Shape { kPlane = 0, kSphere = 2, kCapsule, kEllipsoid, kCylinder, kBox, kTriangles = -1 };
enum LightType { kSpot = 0, kDirectional = 1 };
constexpr int kMaxLights = 8;  // as in OpenGL

struct Geom {
  int32_t type, dataid, objtype, objid, texid, texuniform;
  float size[3], pos[3], mat[9], rgba[4], texrepeat[2];
  float emission, specular, shininess, reflectance;
  uint8_t castshadow;
};

struct Light {
  int32_t type;
  float pos[3], dir[3], attenuation[3], ambient[3], diffuse[3], specular[3];
  float cutoff, exponent;
  uint8_t castshadow;
};

struct Camera {
  float pos[3], forward[3], up[3];
  float frustum_center, frustum_width, frustum_bottom, frustum_top, frustum_near, frustum_far;
};

// The triangles of a mesh, a skin or a height field. The arrays belong to Python.
struct Mesh {
  int geom = 0;
  bool in_world = false;  // else the vertices and normals are in the geom's frame
  bool creased = false;   // a normal far from its face's own gives way to it
  int vertex_count = 0, face_count = 0;
  const float *vertices = nullptr, *normals = nullptr, *texcoords = nullptr;
  const int32_t *faces = nullptr, *normal_faces = nullptr, *texcoord_faces = nullptr;
};

struct Settings {
  int skybox = -1;  // a texture's index
  bool multisample = true;
  int shadow_size = 0;  // the side of OpenGL's shadow map; 0 turns shadows off
  float shadow_clip = 1, shadow_scale = 1;
};

struct Scene {
  std::vector<Geom> geoms;
  std::vector<Light> lights;
  Camera eyes[2];  // the picture is taken from between them
  std::vector<Mesh> meshes;
  std::vector<std::shared_ptr<Texture>> textures;
  Settings settings;
};

// The scene has a feature that this renderer doesn't draw. The message names it.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace dmc2gym
