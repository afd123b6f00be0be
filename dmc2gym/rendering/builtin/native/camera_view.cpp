#include "camera_view.h"

namespace dmc2gym {
namespace {

constexpr int kWidestPacket = 4;  // pixels

// The projection whose image coordinates are the pixels of `rays`: the inverse of their matrix.
Projection projection_of(const Rays& rays, float near, float far) {
  const Vec3 normal = cross(rays.across, rays.upward);
  const float scale = 1 / dot(normal, rays.corner);
  const Mat3 rows = {cross(rays.upward, rays.corner) * scale,
                     cross(rays.corner, rays.across) * scale, normal * scale};
  return {rays.origin, rows, near, far, /*parallel=*/false};
}

float bounding_radius(const Object& object) {
  const Vec3 size = object.size;
  if (object.shape == kBox) return length(size);
  if (object.shape == kCylinder) return std::hypot(size.x, size.z);
  return std::max({size.x, size.y, size.z});
}

// The order in which OpenGL blends: by the distance to a bounding sphere, and planes last.
float sorting_distance(const Object& object, Vec3 viewer) {
  if (object.shape == kPlane) return kInfinity;
  const float distance = length(object.centre - viewer) - bounding_radius(object);
  return clamp_float(distance, -kInfinity, kInfinity);  // NaN would break the sort
}

// Leaves room for the packets that overhang the band's top and right edges.
void clear(TriangleBuffer& buffer, int bottom, int top, int width, int sample_count) {
  buffer.bottom = bottom;
  buffer.rows = top - bottom + 1;
  buffer.stride = width + kWidestPacket;
  const size_t size = static_cast<size_t>(sample_count) * buffer.rows * buffer.stride;
  buffer.depth.assign(size, kInfinity);
  buffer.object_index.assign(size, kNoObject);
  buffer.face.resize(size);
}

}  // namespace

void CameraView::prepare(const Rays& new_rays, float near, float far, int new_width, int new_height,
                         const std::vector<Object>& objects, const Object* new_mirror, Vec3 viewer,
                         bool all_opaque) {
  rays = new_rays;
  width = new_width;
  height = new_height;
  mirror = new_mirror;
  projection = projection_of(rays, near, far);

  opaque.clear();
  transparent.clear();
  meshes.clear();
  for (const Object& object : objects) {
    if (!object.drawable || &object == mirror) continue;
    if (object.mesh) {
      meshes.push_back(&object);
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
    std::vector<HitCandidate>& list = object.transparent && !all_opaque ? transparent : opaque;
    list.push_back({&object, unit_rays, left, right, bottom, top});
  }
  std::stable_sort(transparent.begin(), transparent.end(), [&](const auto& a, const auto& b) {
    return sorting_distance(*a.object, viewer) < sorting_distance(*b.object, viewer);
  });

  mesh_vertices.resize(meshes.size());
  for (size_t i = 0; i < meshes.size(); ++i) {
    mesh_vertices[i].clear();
    for (const Vec3& vertex : meshes[i]->vertices) {
      mesh_vertices[i].emplace_back(projection, vertex);
    }
  }
}

void CameraView::rasterize(int bottom, int top, const SamplePattern& pattern) {
  if (meshes.empty()) return;
  clear(triangles, bottom, top, width, pattern.count);

  const Rectangle band = {0, float(width), float(bottom), float(top)};
  const double front_winding = mirror ? -1 : 1;  // a mirror reverses it
  // In the mirror's frame, z is the height above it.
  const Rays mirror_rays = mirror ? rays.transformed(mirror->axes, mirror->centre) : Rays{};
  const auto is_behind_mirror = [&](float x, float y, float depth) {
    const float rise = mirror_rays.corner.z + x * mirror_rays.across.z + y * mirror_rays.upward.z;
    return mirror_rays.origin.z + depth * rise < 0;
  };

  for (size_t i = 0; i < meshes.size(); ++i) {
    const Mesh& mesh = *meshes[i]->mesh;
    const std::vector<ProjectedVertex>& vertices = mesh_vertices[i];
    for (int face = 0; face < mesh.face_count; ++face) {
      const int32_t* corners = mesh.faces + 3 * face;
      const ProjectedVertex& a = vertices[corners[0]];
      const ProjectedVertex& b = vertices[corners[1]];
      const ProjectedVertex& c = vertices[corners[2]];
      const Rectangle bounds = triangle_bounds(projection, a, b, c).intersect(band);
      if (bounds.empty()) continue;
      const ProjectedTriangle triangle(a.clip, b.clip, c.clip, /*parallel=*/false);
      const bool faces_camera = triangle.winding() * front_winding > 0;
      if (!faces_camera) continue;

      for (int sample = 0; sample < pattern.count; ++sample) {
        const float dx = pattern.x[sample];
        const float dy = pattern.y[sample];
        // The pixels whose sample is in `bounds`. The casts round down, as all four are positive.
        const int first_x = int(bounds.left + 1 - dx);
        const int end_x = int(bounds.right + 1 - dx);
        const int first_y = int(bounds.bottom + 1 - dy);
        const int end_y = int(bounds.top + 1 - dy);
        for (int y = first_y; y < end_y; ++y) {
          for (int x = first_x; x < end_x; ++x) {
            if (!triangle.covers(x + dx, y + dy)) continue;
            const float depth = triangle.depth(x + dx, y + dy);
            const size_t at = triangles.at(sample, x, y);
            const bool is_nearest = depth >= projection.near && depth <= triangles.depth[at];
            if (!is_nearest) continue;
            if (mirror && is_behind_mirror(x + dx, y + dy, depth)) continue;
            triangles.depth[at] = depth;
            triangles.object_index[at] = meshes[i]->index;
            triangles.face[at] = face;
          }
        }
      }
    }
  }
}

}  // namespace dmc2gym
