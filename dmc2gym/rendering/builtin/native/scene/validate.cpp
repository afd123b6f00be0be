#include "scene/validate.h"

#include <functional>
#include <string>

#include "flat/light.h"

namespace dmc2gym {
namespace {

// Null for a negative index, which stands for no texture.
const Texture* texture_at(const Scene& scene, int index) {
  if (index < 0) return nullptr;
  if (index >= static_cast<int>(scene.textures.size()) || !scene.textures[index]) {
    throw std::invalid_argument("texture " + std::to_string(index) + " is missing");
  }
  return scene.textures[index].get();
}

void validate_lights(const Scene& scene) {
  const auto count =
      std::count_if(scene.lights.begin(), scene.lights.end(), std::mem_fn(&LightRecord::shines));
  if (count > kMaxLights) throw Unsupported("more than 8 lights");
}

void validate_camera(const CameraRecord& camera) {
  if (camera.projection != kPerspective && camera.projection != kOrthographic) {
    throw Unsupported("a fisheye camera");
  }
}

void validate_geom(const Scene& scene, int index) {
  const GeomRecord& geom = scene.geoms[index];
  const Texture* texture = texture_at(scene, geom.texid);
  const Mesh* mesh = scene.mesh_of(index);
  if (mesh) {
    if (texture && texture->mipmaps.cube && mesh->texcoords) {
      throw Unsupported("a cube texture on a mesh with texture coordinates");
    }
  } else if (geom.type != kPlane && (geom.type < kSphere || geom.type > kBox)) {
    throw Unsupported("a flex, an SDF, an arrow or a line (mjtGeom " + std::to_string(geom.type) +
                      ")");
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
  if (skybox && !skybox->mipmaps.cube)
    throw std::invalid_argument("the skybox must be a cube texture");
  validate_camera(scene.eyes[0]);
  validate_lights(scene);
  for (size_t index = 0; index < scene.geoms.size(); ++index) validate_geom(scene, int(index));
  if (scene.settings.reflection) validate_mirror(scene);
}

}  // namespace dmc2gym
