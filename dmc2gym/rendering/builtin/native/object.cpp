#include "object.h"

#include <string>

namespace dmc2gym {
namespace {

constexpr float kOpaque = 0.995f;
constexpr float kBackOfPlaneAlpha = 0.3f;
constexpr float kMaxPlaneCells = 198;
constexpr float kSmallest = 1e-9f;
// OpenGL draws round shapes as inscribed polygons of 28 sides, whose outline is this much smaller.
constexpr float kPolygonRadius = 0.996f;

const Mesh* mesh_of(const Scene& scene, int index) {
  for (const Mesh& mesh : scene.meshes) {
    if (mesh.geom == index) return &mesh;
  }
  return nullptr;
}

Mat3 scaled(const Mat3& rows, Vec3 by) { return {rows.x * by.x, rows.y * by.y, rows.z * by.z}; }

Mat3 texture_map(const Object& object) {
  const Geom& geom = *object.geom;
  const Vec3 size = load(geom.size);
  // OpenGL maps textures onto a primitive before scaling it, and onto the rest as they are.
  const bool true_size = object.shape == kPlane || object.shape == kTriangles;
  const Mat3& rows = true_size ? object.axes : object.to_unit;
  if (object.texture->cube) return scaled(rows, geom.texuniform ? size : Vec3{1, 1, 1});
  const auto repeats = [&](int axis) {
    return 0.5f * geom.texrepeat[axis] / (geom.texuniform || geom.size[axis] <= 0 ? 1 : geom.size[axis]);
  };
  return scaled(rows, {repeats(0), -repeats(1), 0});
}

}  // namespace

Object::Object(const Scene& scene, int index, Vec3 viewer)
    : geom(&scene.geoms[index]), index(index), mesh(mesh_of(scene, index)) {
  const float* m = geom->mat;
  shape = mesh ? kTriangles : static_cast<Shape>(geom->type);
  centre = load(geom->pos), size = load(geom->size), colour = load(geom->rgba);
  axes = {{m[0], m[3], m[6]}, {m[1], m[4], m[7]}, {m[2], m[5], m[8]}};
  if (mesh && mesh->in_world) centre = {}, axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

  const bool from_behind = shape == kPlane && faces_away_from(viewer);
  alpha = limit(geom->rgba[3] * (from_behind ? kBackOfPlaneAlpha : 1), 0, 1);
  transparent = alpha < kOpaque;

  Vec3 scale = size;
  if (shape == kPlane) {
    cell_x = 2 * std::max(size.z, size.x / kMaxPlaneCells);
    cell_y = 2 * std::max(size.z, size.y / kMaxPlaneCells);
    scale.z = 1, size.z = 0;
  } else if (shape == kCapsule) {
    scale = Vec3{size.x, size.y, (size.x + size.y) / 2} * kPolygonRadius;
    half_length = std::max(size.z, 0.0f) / std::max(scale.z, kSmallest);
    size.z += scale.z;
  } else if (shape == kCylinder) {
    scale.x *= kPolygonRadius, scale.y *= kPolygonRadius;
  } else if (shape == kSphere || shape == kEllipsoid) {
    scale = scale * kPolygonRadius;
  } else if (shape == kTriangles) {
    scale = {1, 1, 1};
  }
  drawable = scale.x > kSmallest && scale.y > kSmallest && scale.z > kSmallest &&
             finite(centre + size + axes.x + axes.y + axes.z);
  if (!drawable) return;
  to_unit = scaled(axes, {1 / scale.x, 1 / scale.y, 1 / scale.z});
  from_unit = scaled(axes, scale);

  if (geom->texid >= 0) {
    texture = scene.textures[geom->texid].get();
    to_texture = texture_map(*this);
    if (shape == kPlane) {  // its texture starts in a corner
      texture_at_centre = to_texture * (axes.x * size.x - axes.y * size.y);
    }
  }
  if (mesh) {
    vertices.resize(mesh->vertex_count);
    for (int i = 0; i < mesh->vertex_count; ++i) {
      vertices[i] = centre + axes.transposed_times(load(mesh->vertices + 3 * i));
    }
  }
}

Rectangle Object::bounds_in(const Projection& projection) const {
  const Vec3 middle = projection.apply(centre);
  const Mat3 box = scaled(axes, size);
  const Vec3 halves[3] = {projection.rows * box.x, projection.rows * box.y,
                          projection.rows * box.z};
  const bool clipped = middle.z - std::abs(halves[0].z) - std::abs(halves[1].z) -
                           std::abs(halves[2].z) < projection.near;
  Rectangle bounds;
  // Four parallel edges reach every corner; the other eight matter only where the box is cut.
  for (int axis = 0; axis < (clipped ? 3 : 1); ++axis) {
    for (float u : {-1.0f, 1.0f}) {
      for (float v : {-1.0f, 1.0f}) {
        const Vec3 edge = middle + halves[(axis + 1) % 3] * u + halves[(axis + 2) % 3] * v;
        projection.cover(bounds, edge - halves[axis], edge + halves[axis]);
      }
    }
  }
  return bounds;
}

void check_drawable(const Scene& scene) {
  const auto texture_at = [&](int index) {
    if (index >= static_cast<int>(scene.textures.size()) || !scene.textures[index]) {
      throw std::invalid_argument("texture " + std::to_string(index) + " is missing");
    }
    return scene.textures[index].get();
  };
  if (scene.settings.skybox >= 0 && !texture_at(scene.settings.skybox)->cube) {
    throw std::invalid_argument("the skybox must be a cube texture");
  }
  if (scene.lights.size() > kMaxLights) throw Unsupported("more than 8 lights");
  for (const Light& light : scene.lights) {
    if (light.type != kSpot && light.type != kDirectional) {
      throw Unsupported("a light that is neither a spot nor directional");
    }
  }
  for (int index = 0; index < static_cast<int>(scene.geoms.size()); ++index) {
    const Geom& geom = scene.geoms[index];
    const Texture* texture = geom.texid >= 0 ? texture_at(geom.texid) : nullptr;
    if (const Mesh* mesh = mesh_of(scene, index)) {
      if (geom.rgba[3] < kOpaque) throw Unsupported("a transparent mesh, skin or height field");
      if (texture && texture->cube && mesh->texcoords) {
        throw Unsupported("a cube texture on a mesh with texture coordinates");
      }
    } else if (geom.type != kPlane && (geom.type < kSphere || geom.type > kBox)) {
      throw Unsupported("a flex, an SDF or a line (mjtGeom " + std::to_string(geom.type) + ")");
    } else if (geom.type == kPlane && (geom.size[0] <= 0 || geom.size[1] <= 0)) {
      throw Unsupported("an infinite plane");
    } else if (geom.type != kPlane && texture && !texture->cube) {
      throw Unsupported("a 2D texture on a sphere, capsule, ellipsoid, cylinder or box");
    }
  }
  for (const Geom& geom : scene.geoms) {  // only the first reflective geom reflects
    if (geom.reflectance > 0 && geom.rgba[3] >= kOpaque) {
      if (geom.type == kBox) throw Unsupported("a reflective box");
      if (geom.type == kPlane) break;
    }
  }
}

}  // namespace dmc2gym
