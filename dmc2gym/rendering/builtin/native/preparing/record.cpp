#include "preparing/record.h"

#include <stdexcept>

#include "preparing/parts.h"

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
void prepare_haze(Haze& haze, const Scene& scene, const Span<Object>& objects, Vec3 viewer) {
  // OpenGL's cone has 28 sides, whose mean distance is this much less than their corners'.
  constexpr float kPolygonRadius = 0.996f;
  for (const Object& object : objects) {
    const GeomRecord& geom = scene.geoms[objects.index_of(object)];
    const bool is_endless = geom.size[0] == 0 && geom.size[1] == 0;
    if (object.shape != kPlane || !is_endless || !object.drawable) continue;
    haze.elevation = dot(viewer - object.centre, object.axes.z);
    if (haze.elevation > 0 && scene.settings.haze > 0) haze.plane.point_to(&object);
    haze.radius = kPolygonRadius * kSkyRadius * scene.eyes[0].frustum_far;
    haze.narrowing = scene.settings.haze;
    haze.colour = load(scene.settings.haze_colour.data());
    return;
  }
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
const Object* find_mirror(const Span<Object>& objects) {
  for (const Object& object : objects) {
    const bool is_opaque_plane = object.shape == kPlane && object.drawable && !object.transparent;
    if (is_opaque_plane && object.material.reflectance > 0) return &object;
  }
  return nullptr;
}

// No record of the scene takes more bytes than this.
size_t room_for(const Scene& scene, const Format& format) {
  constexpr size_t kViews = 2;
  const size_t geoms = scene.geoms.size();
  const size_t candidates = 2 * geoms;                            // a solid has two sides
  const size_t groups = candidates / Candidates::kGroupSize + 2;  // opaque and transparent
  const size_t tile_bits = (tile_columns(format) + tile_rows(format) + 1) * sizeof(uint32_t);
  const size_t view = candidates * sizeof(HitCandidate) + groups * tile_bits;
  const size_t grid = (geoms / ShadowGrid::Group::kSize + 1) * sizeof(ShadowGrid::Group);
  const size_t light = sizeof(Light) + geoms * sizeof(Caster) + grid;
  return sizeof(FlatScene) + RecordWriter::kAlignment +
         scene.textures.size() * sizeof(FlatTexture) + geoms * sizeof(Object) + kViews * view +
         scene.lights.size() * light;
}

void add_lights(const Scene& scene, FlatScene& flat, RecordWriter& writer) {
  // All the lights come before any of their casters.
  Light* lights[kMaxLights];
  int count = 0;
  for (const LightRecord& record : scene.lights) {
    if (record.shines()) lights[count++] = &writer.add_to(flat.lights);
  }
  Light** next = lights;
  for (const LightRecord& record : scene.lights) {
    if (record.shines()) prepare_light(**next++, record, scene.settings, flat, writer);
  }
}

}  // namespace

void Record::flatten(const Scene& scene, const Format& format) {
  const size_t room = room_for(scene, format);
  if (room > INT32_MAX) throw std::invalid_argument("the scene has too many geoms to draw");
  words_.resize(std::max(words_.size(), room / sizeof(uint64_t) + 1));
  RecordWriter writer(reinterpret_cast<char*>(words_.data()));

  FlatScene& flat = writer.add<FlatScene>();
  flat.format = format;
  flat.pattern = format.in_colour() && scene.settings.multisample ? kRotatedGrid : kCentre;
  flat.box_cells = float(std::max(scene.settings.box_cells, 1));
  add_textures(scene, flat, writer);
  if (format.content != Content::kSegmentation)
    flat.sky.point_to(texture_at(scene.settings.skybox));
  flat.screen.point_to(texture_at(scene.screen));

  const Rays rays = camera_rays(scene.eyes, format.width, format.height);
  const Vec3 viewer = rays.origin;
  flat.sky_rays = rays_to_sky(rays, scene.eyes[0].frustum_far);
  for (int index = 0; index < int(scene.geoms.size()); ++index) {
    const FlatTexture* texture = texture_at(scene.geoms[index].texid);
    prepare_object(writer.add_to(flat.objects), scene, index, texture, viewer);
  }
  prepare_view(flat.direct, scene, flat, rays, /*mirror=*/nullptr, viewer, writer);
  if (flat.sky) prepare_haze(flat.haze, scene, flat.objects, viewer);

  if (format.in_colour()) {  // depths and labels need no lights or reflection
    add_lights(scene, flat, writer);
    const Object* mirror = scene.settings.reflection ? find_mirror(flat.objects) : nullptr;
    if (mirror) {
      prepare_view(flat.reflected, scene, flat, reflect(rays, *mirror), mirror, viewer, writer);
    }
  }
  size_ = writer.size();
}

void Record::add_textures(const Scene& scene, FlatScene& flat, RecordWriter& writer) {
  texture_indices_.clear();
  const auto add = [&](int index) {
    if (index < 0 || texture_at(index)) return;
    const Texture& texture = *scene.texture_at(index);
    const Mat3* palette = scene.palette_at(index);
    const auto address = reinterpret_cast<uintptr_t>(texture.texels.get());
    writer.add_to(flat.textures) = {address, texture.mipmaps, palette != nullptr,
                                    palette ? *palette : Mat3{}};
    texture_indices_.push_back(index);
  };
  add(scene.settings.skybox);
  add(scene.screen);
  for (const GeomRecord& geom : scene.geoms) add(geom.texid);
}

const FlatTexture* Record::texture_at(int index) const {
  const auto found = std::find(texture_indices_.begin(), texture_indices_.end(), index);
  if (found == texture_indices_.end()) return nullptr;
  return &scene().textures[int(found - texture_indices_.begin())];
}

}  // namespace dmc2gym
