#include "preparing/prepared_scene.h"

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
  const bool parallel = camera.projection == kOrthographic;
  const float near = parallel ? 1 : camera.frustum_near;
  const float image_height = (camera.frustum_top - camera.frustum_bottom) / near;
  const float image_width =
      camera.frustum_width ? 2 * camera.frustum_width / near : image_height * width / height;
  const float image_centre = (eyes[0].frustum_center + eyes[1].frustum_center) / 2 / near;
  const float image_left = image_centre - image_width / 2;
  const float image_bottom = camera.frustum_bottom / near;

  const Vec3 corner = (parallel ? Vec3{} : forward) + right * image_left + up * image_bottom;
  const Vec3 across = right * (image_width / width);
  const Vec3 upward = up * (image_height / height);
  return {origin, corner, across, upward, parallel, forward};
}

// Parallel rays meet the sky in a patch as large as their image.
Rays rays_to_sky(const Rays& rays, float far) {
  if (!rays.parallel) return rays;
  const Vec3 forward = rays.forward;
  const float horizontal = std::sqrt(forward.x * forward.x + forward.y * forward.y);
  const float scale = std::max(horizontal, std::abs(forward.z)) / (kSkyRadius * far);
  return {rays.origin, forward + rays.corner * scale, rays.across * scale, rays.upward * scale};
}

// In MuJoCo only the first plane without any end has haze, and only from above.
Haze find_haze(const Scene& scene, const std::vector<Object>& objects, Vec3 viewer) {
  // OpenGL's cone has 28 sides, whose mean distance is this much less than their corners'.
  constexpr float kPolygonRadius = 0.996f;
  for (const Object& object : objects) {
    const bool is_endless = object.geom->size[0] == 0 && object.geom->size[1] == 0;
    if (object.shape != kPlane || !is_endless || !object.drawable) continue;
    const float elevation = dot(viewer - object.centre, object.axes.z);
    if (!(elevation > 0 && scene.settings.haze > 0)) break;
    const float radius = kPolygonRadius * kSkyRadius * scene.eyes[0].frustum_far;
    return {&object, elevation, radius, scene.settings.haze,
            load(scene.settings.haze_colour.data())};
  }
  return {};
}

// The rays of the camera's mirror image.
Rays reflect(const Rays& rays, const Object& plane) {
  const Vec3 normal = plane.axes.z;
  const auto flip = [&](Vec3 v) {
    return v - normal * (2 * dot(v, normal));
  };
  const Vec3 origin = plane.centre + flip(rays.origin - plane.centre);
  return {origin,        flip(rays.corner), flip(rays.across), flip(rays.upward),
          rays.parallel, flip(rays.forward)};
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
  sky = is_segmentation ? nullptr : scene.texture_at(scene.settings.skybox);
  box_cells = float(std::max(scene.settings.box_cells, 1));
  screen = scene.texture_at(scene.screen);
  palette = scene.palette_at(screen ? scene.screen : scene.settings.skybox);

  const Rays rays = camera_rays(scene.eyes, format.width, format.height);
  const Vec3 viewer = rays.origin;
  sky_rays = rays_to_sky(rays, scene.eyes[0].frustum_far);
  objects.clear();
  objects.reserve(scene.geoms.size());
  for (size_t i = 0; i < scene.geoms.size(); ++i) objects.emplace_back(scene, int(i), viewer);
  triangles.make_room(objects);
  direct.prepare(scene, format, rays, objects, /*mirror=*/nullptr, viewer);
  haze = sky ? find_haze(scene, objects, viewer) : Haze{};

  mirror = nullptr;
  if (!format.in_colour()) return;  // depths and labels need no lights or reflection

  lights.resize(std::count_if(scene.lights.begin(), scene.lights.end(), shines));
  auto light = lights.begin();
  for (const LightRecord& record : scene.lights) {
    if (shines(record)) (light++)->prepare(record, scene.settings, direct.projection, objects);
  }
  if (scene.settings.reflection) mirror = find_mirror(objects);
  if (mirror) reflected.prepare(scene, format, reflect(rays, *mirror), objects, mirror, viewer);
}

}  // namespace dmc2gym
