#include "prepared_scene.h"

namespace dmc2gym {
namespace {

constexpr SamplePattern kCentre = {1, {0.5f}, {0.5f}};
// The standard pattern of 4x multisampling.
constexpr SamplePattern kRotatedGrid = {
    4, {0.375f, 0.875f, 0.125f, 0.625f}, {0.125f, 0.375f, 0.625f, 0.875f}};

Rays camera_rays(const CameraRecord (&eyes)[2], int width, int height) {
  const CameraRecord& camera = eyes[0];
  const Vec3 origin = (load(eyes[0].pos) + load(eyes[1].pos)) * 0.5f;
  const Vec3 forward = normalize(load(camera.forward));
  const Vec3 right = normalize(cross(forward, load(camera.up)));
  const Vec3 up = cross(right, forward);

  // The image's rectangle, at a depth of 1.
  const float near = camera.frustum_near;
  const float image_height = (camera.frustum_top - camera.frustum_bottom) / near;
  const float image_width =
      camera.frustum_width ? 2 * camera.frustum_width / near : image_height * width / height;
  const float image_centre = (eyes[0].frustum_center + eyes[1].frustum_center) / 2 / near;
  const float image_left = image_centre - image_width / 2;
  const float image_bottom = camera.frustum_bottom / near;

  const Vec3 corner = forward + right * image_left + up * image_bottom;
  const Vec3 across = right * (image_width / width);
  const Vec3 upward = up * (image_height / height);
  return {origin, corner, across, upward};
}

// The rays of the camera's mirror image.
Rays reflect(const Rays& rays, const Object& plane) {
  const Vec3 normal = plane.axes.z;
  const auto flip = [&](Vec3 v) {
    return v - normal * (2 * dot(v, normal));
  };
  const Vec3 origin = plane.centre + flip(rays.origin - plane.centre);
  return {origin, flip(rays.corner), flip(rays.across), flip(rays.upward)};
}

// In MuJoCo only the first reflective plane reflects.
const Object* find_mirror(const std::vector<Object>& objects) {
  for (const Object& object : objects) {
    const bool is_opaque_plane = object.shape == kPlane && object.drawable && !object.transparent;
    if (is_opaque_plane && object.geom->reflectance > 0) return &object;
  }
  return nullptr;
}

}  // namespace

void PreparedScene::prepare(const Scene& scene, const Format& new_format) {
  format = new_format;
  unchanged_tiles.clear();
  const bool is_segmentation = format.content == Content::kSegmentation;
  pattern = format.in_colour() && scene.settings.multisample ? kRotatedGrid : kCentre;
  const bool has_sky = scene.settings.skybox >= 0 && !is_segmentation;
  sky = has_sky ? scene.textures[scene.settings.skybox].get() : nullptr;

  const Rays rays = camera_rays(scene.eyes, format.width, format.height);
  const Vec3 viewer = rays.origin;
  const float near = scene.eyes[0].frustum_near;
  const float far = scene.eyes[0].frustum_far;
  objects.clear();
  objects.reserve(scene.geoms.size());
  for (size_t i = 0; i < scene.geoms.size(); ++i) objects.emplace_back(scene, int(i), viewer);
  triangles.make_room(objects);
  direct.prepare(rays, near, far, format.width, format.height, objects, /*mirror=*/nullptr, viewer,
                 /*all_opaque=*/is_segmentation);

  mirror = nullptr;
  if (!format.in_colour()) return;  // depths and labels need no lights or reflection

  lights.resize(scene.lights.size());
  for (size_t i = 0; i < lights.size(); ++i) {
    lights[i].prepare(scene.lights[i], scene.settings, direct.projection, objects);
  }
  mirror = find_mirror(objects);
  if (mirror) {
    reflected.prepare(reflect(rays, *mirror), near, far, format.width, format.height, objects,
                      mirror, viewer, /*all_opaque=*/false);
  }
}

}  // namespace dmc2gym
