#include "preparing/object.h"

namespace dmc2gym {
namespace {

constexpr float kBackOfPlaneAlpha = 0.3f;  // MuJoCo fades a plane that is seen from behind
constexpr float kMaxPlaneCells = 198;      // along each side of MuJoCo's grid
constexpr float kInfinitePlaneCells = 200;
constexpr float kInfinitePlaneSide = 2.1f;  // of the far plane's distance, without its margin
constexpr float kSmallestSize = 1e-9f;
// OpenGL draws round shapes as inscribed polygons of 28 sides, whose outline is this much smaller.
constexpr float kPolygonRadius = 0.996f;

Mat3 scale_rows(const Mat3& rows, Vec3 by) { return {rows.x * by.x, rows.y * by.y, rows.z * by.z}; }

// The linear part of the map from the world to the object's texture coordinates.
Mat3 texture_map(const Object& object) {
  const GeomRecord& geom = *object.geom;
  // OpenGL maps textures onto a solid primitive before scaling it, and onto the rest as they are.
  const Mat3& rows = object.is_solid() ? object.to_unit : object.axes;
  if (object.texture->cube) {
    const Vec3 stretch = geom.texuniform ? load(geom.size) : Vec3{1, 1, 1};
    return scale_rows(rows, stretch);
  }
  if (object.is_solid()) return rows;

  const auto repeats_per_metre = [&](int axis) {
    // A uniform texture's repeats are counted in a fixed length, and any other's across the geom.
    const bool fixed_length = geom.texuniform || geom.size[axis] <= 0;
    const float half_span = fixed_length ? 1 : geom.size[axis];
    return 0.5f * geom.texrepeat[axis] / half_span;
  };
  return scale_rows(rows, {repeats_per_metre(0), -repeats_per_metre(1), 0});
}

}  // namespace

const Mesh* mesh_of(const Scene& scene, int index) {
  for (const Mesh& mesh : scene.meshes) {
    if (mesh.geom == index) return &mesh;
  }
  return nullptr;
}

Object::Object(const Scene& scene, int index, Vec3 viewer)
    : geom(&scene.geoms[index]), index(index), mesh(mesh_of(scene, index)) {
  shape = mesh ? kTriangles : static_cast<Shape>(geom->type);
  size = load(geom->size);
  if (mesh && mesh->is_skin()) {
    centre = {};
    axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  } else {
    const float* m = geom->mat;  // its columns are the axes
    centre = load(geom->pos);
    axes = {{m[0], m[3], m[6]}, {m[1], m[4], m[7]}, {m[2], m[5], m[8]}};
  }

  colour = load(geom->rgba);
  const bool from_behind = shape == kPlane && faces_away_from(viewer);
  const float fade = from_behind ? kBackOfPlaneAlpha : 1;
  alpha = clamp_float(geom->rgba[3] * fade, 0, 1);
  transparent = alpha < kOpaqueAlpha;

  const Vec3 scale = fit_shape(scene.eyes[0].frustum_far);
  const bool has_size =
      scale.x > kSmallestSize && scale.y > kSmallestSize && scale.z > kSmallestSize;
  // One NaN or infinity spoils the sum.
  drawable = has_size && is_finite(centre + size + axes.x + axes.y + axes.z);
  if (!drawable) return;
  to_unit = scale_rows(axes, {1 / scale.x, 1 / scale.y, 1 / scale.z});
  from_unit = scale_rows(axes, scale);

  if (geom->texid >= 0) {
    texture = scene.texture_at(geom->texid);
    palette = scene.palette_at(geom->texid);
    to_texture = texture_map(*this);
    if (shape == kPlane && scene.settings.texture_from_corner) {
      const Vec3 corner_to_centre =
          axes.x * std::max(geom->size[0], 0.0f) - axes.y * std::max(geom->size[1], 0.0f);
      texture_at_centre =
          to_texture * corner_to_centre + (is_infinite ? texture_at_centre : Vec3{});
    }
  }
}

void Object::fit_plane(float far) {
  const auto fit_side = [&](float& half_side, float& cell, float repeats) {
    const float grid_spacing = size.z;  // what MuJoCo keeps in a plane's third size
    cell = 2 * std::max(grid_spacing, half_side / kMaxPlaneCells);
    if (!(half_side <= 0)) return;

    // MuJoCo's infinite plane just reaches past the far plane, with a margin of one tile.
    is_infinite = true;
    const float side = kInfinitePlaneSide * far;
    const float margin = repeats > 0 ? 2 / repeats : side / kMaxPlaneCells;
    half_side = side / 2 + margin;
    cell = 2 * half_side / kInfinitePlaneCells;
  };
  fit_side(size.x, cell_x, geom->texrepeat[0]);
  fit_side(size.y, cell_y, geom->texrepeat[1]);
  size.z = 0;
}

Vec3 Object::fit_shape(float far) {
  switch (shape) {
    case kPlane:
      fit_plane(far);
      return {size.x, size.y, 1};
    case kCapsule: {
      const Vec3 radii = Vec3{size.x, size.y, (size.x + size.y) / 2} * kPolygonRadius;
      half_length = std::max(size.z, 0.0f) / std::max(radii.z, kSmallestSize);
      size.z += radii.z;  // the bounding box includes the caps
      return radii;
    }
    case kCylinder:
      return {size.x * kPolygonRadius, size.y * kPolygonRadius, size.z};
    case kSphere:
    case kEllipsoid:
      return size * kPolygonRadius;
    case kTriangles:
      return {1, 1, 1};
    default:
      return size;
  }
}

Rectangle Object::bounds_in(const Projection& projection) const {
  // The bounding box in clip coordinates: its middle, and half of each side.
  const Vec3 middle = projection.to_clip(centre);
  const Mat3 box = scale_rows(axes, size);
  const Vec3 halves[3] = {projection.rows * box.x, projection.rows * box.y,
                          projection.rows * box.z};
  const float nearest =
      middle.z - std::abs(halves[0].z) - std::abs(halves[1].z) - std::abs(halves[2].z);

  // Four parallel edges reach every corner. The other eight matter only if the near plane cuts it.
  const int edge_directions = nearest < projection.near ? 3 : 1;
  Rectangle bounds;
  for (int axis = 0; axis < edge_directions; ++axis) {
    for (float u : {-1.0f, 1.0f}) {
      for (float v : {-1.0f, 1.0f}) {
        const Vec3 midpoint = middle + halves[(axis + 1) % 3] * u + halves[(axis + 2) % 3] * v;
        projection.cover_segment(bounds, midpoint - halves[axis], midpoint + halves[axis]);
      }
    }
  }
  return bounds;
}

}  // namespace dmc2gym
