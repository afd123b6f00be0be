#include "validate.h"

#include <string>

#include "object.h"

namespace dmc2gym {
namespace {

constexpr size_t kMaxLights = 8;  // as in OpenGL

// Null for a negative index, which stands for no texture.
const Texture* texture_at(const Scene& scene, int index) {
  if (index < 0) return nullptr;
  if (index >= static_cast<int>(scene.textures.size()) || !scene.textures[index]) {
    throw std::invalid_argument("texture " + std::to_string(index) + " is missing");
  }
  return scene.textures[index].get();
}

void validate_lights(const Scene& scene) {
  if (scene.lights.size() > kMaxLights) throw Unsupported("more than 8 lights");
  for (const LightRecord& light : scene.lights) {
    if (light.type != kSpot && light.type != kDirectional) {
      throw Unsupported("a light that is neither a spot nor directional");
    }
  }
}

void validate_geom(const Scene& scene, int index) {
  const GeomRecord& geom = scene.geoms[index];
  const Texture* texture = texture_at(scene, geom.texid);
  const Mesh* mesh = mesh_of(scene, index);
  if (mesh) {
    if (geom.rgba[3] < kOpaqueAlpha) throw Unsupported("a transparent mesh, skin or height field");
    if (texture && texture->cube && mesh->texcoords) {
      throw Unsupported("a cube texture on a mesh with texture coordinates");
    }
  } else if (geom.type == kPlane) {
    if (geom.size[0] <= 0 || geom.size[1] <= 0) throw Unsupported("an infinite plane");
  } else if (geom.type >= kSphere && geom.type <= kBox) {
    if (texture && !texture->cube) {
      throw Unsupported("a 2D texture on a sphere, capsule, ellipsoid, cylinder or box");
    }
  } else {
    throw Unsupported("a flex, an SDF or a line (mjtGeom " + std::to_string(geom.type) + ")");
  }
}

// In MuJoCo only the first reflective plane or box reflects.
void validate_mirror(const Scene& scene) {
  for (const GeomRecord& geom : scene.geoms) {
    const bool reflective = geom.reflectance > 0 && geom.rgba[3] >= kOpaqueAlpha;
    if (reflective && geom.type == kPlane) return;
    if (reflective && geom.type == kBox) throw Unsupported("a reflective box");
  }
}

}  // namespace

void validate(const Scene& scene) {
  const Texture* skybox = texture_at(scene, scene.settings.skybox);
  if (skybox && !skybox->cube) throw std::invalid_argument("the skybox must be a cube texture");
  validate_lights(scene);
  for (size_t index = 0; index < scene.geoms.size(); ++index) validate_geom(scene, int(index));
  validate_mirror(scene);
}

}  // namespace dmc2gym
