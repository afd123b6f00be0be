#include "preparing/parts.h"

namespace dmc2gym {
namespace {

constexpr float kMaxShininess = 128;       // as in OpenGL; MuJoCo's runs from 0 to 1
constexpr float kBackOfPlaneAlpha = 0.3f;  // MuJoCo fades a plane that is seen from behind
constexpr float kMaxPlaneCells = 198;      // along each side of MuJoCo's grid
constexpr float kInfinitePlaneCells = 200;
constexpr float kInfinitePlaneSide = 2.1f;  // of the far plane's distance, without its margin
constexpr float kSmallestSize = 1e-9f;
// OpenGL draws round shapes as inscribed polygons of 28 sides, whose outline is this much smaller.
constexpr float kPolygonRadius = 0.996f;

// `far` is the distance to the camera's far plane.
void fit_plane(Object& plane, const GeomRecord& geom, float far) {
  const auto fit_side = [&](float& half_side, float& cell, float repeats) {
    const float grid_spacing = geom.size[2];  // what MuJoCo keeps in a plane's third size
    cell = 2 * std::max(grid_spacing, half_side / kMaxPlaneCells);
    if (!(half_side <= 0)) return;

    // MuJoCo's infinite plane just reaches past the far plane, with a margin of one tile.
    const float side = kInfinitePlaneSide * far;
    const float margin = repeats > 0 ? 2 / repeats : side / kMaxPlaneCells;
    half_side = side / 2 + margin;
    cell = 2 * half_side / kInfinitePlaneCells;
  };
  fit_side(plane.size.x, plane.cell_x, geom.texrepeat[0]);
  fit_side(plane.size.y, plane.cell_y, geom.texrepeat[1]);
  plane.size.z = 0;
}

// Sets what depends on the shape, and returns the scale of the unit coordinates along each axis.
Vec3 fit_shape(Object& object, const GeomRecord& geom, float far) {
  Vec3& size = object.size;
  size = load(geom.size);
  switch (object.shape) {
    case kPlane:
      fit_plane(object, geom, far);
      return {size.x, size.y, 1};
    case kCapsule: {
      const Vec3 radii = Vec3{size.x, size.y, (size.x + size.y) / 2} * kPolygonRadius;
      object.half_length = std::max(size.z, 0.0f) / std::max(radii.z, kSmallestSize);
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

// Sets how the world maps to the object's texture coordinates.
void fit_texture(Object& object, const GeomRecord& geom, const Settings& settings) {
  // OpenGL maps textures onto a solid primitive before scaling it, and onto the rest as they are.
  const Mat3& rows = object.is_solid() ? object.to_unit : object.axes;
  const Vec3 stretch = geom.texuniform ? load(geom.size) : Vec3{1, 1, 1};
  const auto repeats_per_metre = [&](int axis) {
    // A uniform texture's repeats are counted in a fixed length, and any other's across the geom.
    const bool fixed_length = geom.texuniform || geom.size[axis] <= 0;
    const float half_span = fixed_length ? 1 : geom.size[axis];
    return 0.5f * geom.texrepeat[axis] / half_span;
  };
  if (object.texture->mipmaps.cube) {
    object.to_texture = scale_rows(rows, stretch);
    object.texture_scale = stretch;
  } else if (object.is_solid() && settings.texture_from_corner) {
    object.to_texture = rows;
    object.texture_scale = {geom.texrepeat[0] * stretch.x, geom.texrepeat[1] * stretch.y, 0};
  } else if (object.is_solid()) {  // an early MuJoCo projects it along the z axis
    const Vec3 repeats = {geom.texrepeat[0] * stretch.x, -geom.texrepeat[1] * stretch.y, 0};
    object.to_texture = scale_rows(rows, repeats * 0.5f);
    object.texture_scale = {1, 1, 1};
  } else {
    object.to_texture = scale_rows(rows, {repeats_per_metre(0), -repeats_per_metre(1), 0});
  }

  object.texture_at_centre = {-0.5f, -0.5f, 0};
  if (object.shape != kPlane || !settings.texture_from_corner) return;
  const bool is_infinite = geom.size[0] <= 0 || geom.size[1] <= 0;
  const Vec3 corner_to_centre =
      object.axes.x * std::max(geom.size[0], 0.0f) - object.axes.y * std::max(geom.size[1], 0.0f);
  object.texture_at_centre =
      object.to_texture * corner_to_centre + (is_infinite ? object.texture_at_centre : Vec3{});
}

}  // namespace

void prepare_object(Object& object, const Scene& scene, int index, const FlatTexture* texture,
                    Vec3 viewer) {
  const GeomRecord& geom = scene.geoms[index];
  const Mesh* mesh = scene.mesh_of(index);
  object.shape = mesh ? kTriangles : static_cast<Shape>(geom.type);
  object.id = geom.objid;
  object.type = geom.objtype;
  object.casts_shadows = geom.castshadow;
  object.is_wall = geom.is_wall();

  Mat3& axes = object.axes;
  if (mesh && mesh->is_skin()) {
    axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  } else {
    const float* m = geom.mat;  // its columns are the axes
    object.centre = load(geom.pos);
    axes = {{m[0], m[3], m[6]}, {m[1], m[4], m[7]}, {m[2], m[5], m[8]}};
  }

  const float shininess = clamp_float(geom.shininess * kMaxShininess, 0, kMaxShininess);
  object.material = {load(geom.rgba), geom.emission, geom.specular, shininess, geom.reflectance};
  const bool from_behind = object.shape == kPlane && object.faces_away_from(viewer);
  const float fade = from_behind ? kBackOfPlaneAlpha : 1;
  object.alpha = clamp_float(geom.rgba[3] * fade, 0, 1);
  object.transparent = object.alpha < kOpaqueAlpha;

  const Vec3 scale = fit_shape(object, geom, scene.eyes[0].frustum_far);
  const bool has_size =
      scale.x > kSmallestSize && scale.y > kSmallestSize && scale.z > kSmallestSize;
  const Vec3 sum = object.centre + object.size + axes.x + axes.y + axes.z;
  object.drawable = has_size && std::isfinite(sum.x + sum.y + sum.z);  // one NaN spoils the sum
  if (!object.drawable) return;
  object.to_unit = scale_rows(axes, {1 / scale.x, 1 / scale.y, 1 / scale.z});
  object.from_unit = scale_rows(axes, scale);

  object.texture.point_to(texture);
  if (texture) fit_texture(object, geom, scene.settings);
}

}  // namespace dmc2gym
