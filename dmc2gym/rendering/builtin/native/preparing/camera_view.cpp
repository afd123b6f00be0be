#include "preparing/camera_view.h"

namespace dmc2gym {
namespace {

constexpr int kWidestVector = 16;  // pixels
constexpr int kTallestPacket = 4;

// The projection whose image coordinates are the pixels of `rays`: the inverse of their matrix.
Projection projection_of(const Rays& rays, float near, float far) {
  if (rays.parallel) {
    const Mat3 rows = {rays.across * (1 / dot(rays.across, rays.across)),
                       rays.upward * (1 / dot(rays.upward, rays.upward)), rays.forward};
    return {rays.origin + rays.corner, rows, near, far, /*parallel=*/true};
  }
  const Vec3 normal = cross(rays.across, rays.upward);
  const float scale = 1 / dot(normal, rays.corner);
  const Mat3 rows = {cross(rays.upward, rays.corner) * scale,
                     cross(rays.corner, rays.across) * scale, normal * scale};
  return {rays.origin, rows, near, far, /*parallel=*/false};
}

float bounding_radius(const Object& object) {
  const Vec3 size = object.size;
  if (object.mesh) return object.geom->modelrbound;
  if (object.shape == kBox) return length(size);
  if (object.shape == kCylinder) return std::hypot(size.x, size.z);
  return std::max({size.x, size.y, size.z});
}

// The order in which OpenGL blends: by the distance to a bounding sphere, and planes last.
float sorting_distance(const Object& object, Vec3 viewer) {
  if (object.shape == kPlane) return kInfinity;
  const float distance = length(load(object.geom->pos) - viewer) - bounding_radius(object);
  return clamp_float(distance, -kInfinity, kInfinity);  // NaN would break the sort
}

}  // namespace

void TriangleBuffer::clear(int new_bottom, int top, int width, int sample_count) {
  // Leave room for the vectors and packets that overhang the band's right and top edges.
  bottom = new_bottom;
  stride = (width + kWidestVector - 1) / kWidestVector * kWidestVector;
  samples = sample_count;
  drawn = {};
  const size_t size = at(0, top + kTallestPacket);
  depth.assign(size, kInfinity);
  if (triangle.size() < size) triangle.resize(size);  // only a finite depth gives it a meaning
}

void CameraView::prepare(const Scene& scene, const Format& format, const Rays& new_rays,
                         const std::vector<Object>& objects, const Object* new_mirror,
                         Vec3 viewer) {
  rays = new_rays;
  if (!rays.parallel) rays.forward = normalize(cross(rays.across, rays.upward));
  width = format.width;
  height = format.height;
  all_opaque = format.content == Content::kSegmentation;
  cull_face = scene.settings.cull_face;
  mirror = new_mirror;
  projection = projection_of(rays, scene.eyes[0].frustum_near, scene.eyes[0].frustum_far);

  transparent_faces.clear();
  opaque.clear();
  transparent.clear();
  for (const Object& object : objects) {
    if (!object.drawable || &object == mirror) continue;
    if (object.mesh) {  // the rasterizer finds where its triangles lie
      if (blends(object)) transparent.push_back({{0, width, 0, height}, &object, rays});
      continue;
    }
    // OpenGL draws only the side of a plane that the real camera is on.
    if (object.shape == kPlane &&
        object.faces_away_from(viewer) != object.faces_away_from(rays.origin)) {
      continue;
    }
    const Rectangle bounds = object.bounds_in(projection);
    const int left = int(clamp_float(bounds.left, 0, width));
    const int right = int(clamp_float(bounds.right + 1, 0, width));
    const int bottom = int(clamp_float(bounds.bottom, 0, height));
    const int top = int(clamp_float(bounds.top + 1, 0, height));
    if (left >= right || bottom >= top) continue;

    const Rays unit_rays = rays.transformed(object.to_unit, object.centre);
    std::vector<HitCandidate>& list = blends(object) ? transparent : opaque;
    const PixelBox pixels = {left, right, bottom, top};
    if (!cull_face && object.is_solid())
      list.push_back({pixels, &object, unit_rays, /*inside=*/true});
    list.push_back({pixels, &object, unit_rays});
  }
  std::stable_sort(transparent.begin(), transparent.end(), [&](const auto& a, const auto& b) {
    return sorting_distance(*a.object, viewer) < sorting_distance(*b.object, viewer);
  });
}

}  // namespace dmc2gym
