#include "viewpoint.h"

namespace dmc2gym {
namespace {

constexpr int kWidestPacket = 4;

// The projection whose image coordinates are the pixels of `rays`.
Projection projection_of(const Rays& rays, float near, float far) {
  const Vec3 normal = cross(rays.across, rays.upward);
  const float scale = 1 / dot(normal, rays.corner);
  const Mat3 rows = {cross(rays.upward, rays.corner) * scale,
                     cross(rays.corner, rays.across) * scale, normal * scale};
  return {rays.origin, rows, near, far, false};
}

// The order in which OpenGL blends: by the distance to a bounding sphere, and planes last.
float sorting_distance(const Object& object, Vec3 viewer) {
  const Vec3 size = object.size;
  const float radius = object.shape == kBox        ? length(size)
                       : object.shape == kCylinder ? std::hypot(size.x, size.z)
                                                   : std::max({size.x, size.y, size.z});
  const float distance = length(object.centre - viewer) - radius;
  return object.shape == kPlane ? kInfinity : limit(distance, -kInfinity, kInfinity);
}

}  // namespace

void Viewpoint::prepare(const Rays& new_rays, float near, float far, int new_width, int new_height,
                        const std::vector<Object>& objects, const Object* new_mirror, Vec3 viewer,
                        bool all_opaque) {
  rays = new_rays, width = new_width, height = new_height, mirror = new_mirror;
  projection = projection_of(rays, near, far);
  solid.clear(), see_through.clear(), meshes.clear();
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
    const Sighting sighting = {&object, rays.in(object.to_unit, object.centre),
                               int(limit(bounds.left, 0, width)),
                               int(limit(bounds.right + 1, 0, width)),
                               int(limit(bounds.bottom, 0, height)),
                               int(limit(bounds.top + 1, 0, height))};
    if (sighting.left < sighting.right && sighting.bottom < sighting.top) {
      (object.transparent && !all_opaque ? see_through : solid).push_back(sighting);
    }
  }
  std::stable_sort(see_through.begin(), see_through.end(), [&](const auto& a, const auto& b) {
    return sorting_distance(*a.object, viewer) < sorting_distance(*b.object, viewer);
  });

  mesh_vertices.resize(meshes.size());
  for (size_t i = 0; i < meshes.size(); ++i) {
    mesh_vertices[i].clear();
    for (const Vec3& vertex : meshes[i]->vertices) mesh_vertices[i].emplace_back(projection, vertex);
  }
}

void Viewpoint::rasterize(int bottom, int top, const SamplePattern& samples) {
  if (meshes.empty()) return;
  TriangleBuffer& buffer = triangles;
  buffer.bottom = bottom, buffer.rows = top - bottom + 1, buffer.stride = width + kWidestPacket;
  const size_t size = static_cast<size_t>(samples.count) * buffer.rows * buffer.stride;
  buffer.depth.assign(size, kInfinity), buffer.owner.assign(size, kNobody), buffer.face.resize(size);

  const Rectangle band = {0, float(width), float(bottom), float(top)};
  const double front = mirror ? -1 : 1;
  const Rays to_mirror = mirror ? rays.in(mirror->axes, mirror->centre) : Rays{};
  const auto is_behind_mirror = [&](float x, float y, float depth) {
    const float rise = to_mirror.corner.z + x * to_mirror.across.z + y * to_mirror.upward.z;
    return to_mirror.origin.z + depth * rise < 0;
  };

  for (size_t i = 0; i < meshes.size(); ++i) {
    const Mesh& mesh = *meshes[i]->mesh;
    const std::vector<ProjectedVertex>& vertices = mesh_vertices[i];
    for (int face = 0; face < mesh.face_count; ++face) {
      const int32_t* corners = mesh.faces + 3 * face;
      const ProjectedVertex &a = vertices[corners[0]], &b = vertices[corners[1]],
                            &c = vertices[corners[2]];
      const Rectangle bounds = triangle_bounds(projection, a, b, c).within(band);
      if (bounds.empty()) continue;
      const ProjectedTriangle triangle(a.seen, b.seen, c.seen, false);
      if (!(triangle.winding() * front > 0)) continue;
      for (int sample = 0; sample < samples.count; ++sample) {
        const float dx = samples.x[sample], dy = samples.y[sample];
        // The casts round down, since what they take is positive.
        const int first_x = int(bounds.left + 1 - dx), end_x = int(bounds.right + 1 - dx);
        const int first_y = int(bounds.bottom + 1 - dy), end_y = int(bounds.top + 1 - dy);
        for (int y = first_y; y < end_y; ++y) {
          for (int x = first_x; x < end_x; ++x) {
            if (!triangle.covers(x + dx, y + dy)) continue;
            const float depth = triangle.depth(x + dx, y + dy);
            const size_t at = buffer.at(sample, x, y);
            if (!(depth >= projection.near && depth <= buffer.depth[at])) continue;
            if (mirror && is_behind_mirror(x + dx, y + dy, depth)) continue;
            buffer.depth[at] = depth, buffer.owner[at] = meshes[i]->index, buffer.face[at] = face;
          }
        }
      }
    }
  }
}

}  // namespace dmc2gym
