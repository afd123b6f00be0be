#include "stage.h"

namespace dmc2gym {
namespace {

constexpr SamplePattern kCentre = {1, {0.5f}, {0.5f}};
constexpr SamplePattern kRotatedGrid = {  // the standard pattern of 4x multisampling
    4, {0.375f, 0.875f, 0.125f, 0.625f}, {0.125f, 0.375f, 0.625f, 0.875f}};

Rays camera_rays(const Camera (&eyes)[2], int width, int height) {
  const Camera& camera = eyes[0];
  const Vec3 forward = unit(load(camera.forward));
  const Vec3 right = unit(cross(forward, load(camera.up))), up = cross(right, forward);
  const float near = camera.frustum_near;
  const float tall = (camera.frustum_top - camera.frustum_bottom) / near;
  const float wide = camera.frustum_width ? 2 * camera.frustum_width / near : tall * width / height;
  const float centre = (eyes[0].frustum_center + eyes[1].frustum_center) / 2 / near;
  return {(load(eyes[0].pos) + load(eyes[1].pos)) * 0.5f,
          forward + right * (centre - wide / 2) + up * (camera.frustum_bottom / near),
          right * (wide / width), up * (tall / height)};
}

Rays reflected(const Rays& rays, const Object& plane) {
  const auto flip = [&](Vec3 v) { return v - plane.axes.z * (2 * dot(v, plane.axes.z)); };
  return {plane.centre + flip(rays.origin - plane.centre), flip(rays.corner), flip(rays.across),
          flip(rays.upward)};
}

}  // namespace

void Stage::prepare(const Scene& scene, const Format& new_format) {
  format = new_format;
  unchanged.clear();
  const auto [width, height, content] = format;
  const bool in_colour = format.in_colour();
  samples = in_colour && scene.settings.multisample ? kRotatedGrid : kCentre;
  const bool has_sky = scene.settings.skybox >= 0 && content != Content::kSegmentation;
  sky = has_sky ? scene.textures[scene.settings.skybox].get() : nullptr;

  const Rays rays = camera_rays(scene.eyes, width, height);
  const float near = scene.eyes[0].frustum_near, far = scene.eyes[0].frustum_far;
  objects.clear();
  objects.reserve(scene.geoms.size());
  for (size_t i = 0; i < scene.geoms.size(); ++i) objects.emplace_back(scene, int(i), rays.origin);
  direct.prepare(rays, near, far, width, height, objects, nullptr, rays.origin,
                 content == Content::kSegmentation);

  mirror = nullptr;
  if (!in_colour) return;
  lamps.resize(scene.lights.size());
  for (size_t i = 0; i < lamps.size(); ++i) {
    lamps[i].prepare(scene.lights[i], scene.settings, direct.projection, objects);
  }
  for (const Object& object : objects) {
    if (object.shape == kPlane && object.drawable && !object.transparent &&
        object.geom->reflectance > 0) {
      mirror = &object;
      mirrored.prepare(reflected(rays, object), near, far, width, height, objects, mirror,
                       rays.origin, false);
      break;
    }
  }
}

}  // namespace dmc2gym
