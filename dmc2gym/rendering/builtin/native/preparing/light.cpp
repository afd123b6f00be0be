#include "preparing/outline.h"
#include "preparing/parts.h"

namespace dmc2gym {
namespace {

constexpr float kRadiansPerDegree = 0.017453292f;
constexpr float kWidestCone = 90;        // degrees; with a larger cutoff, a spot shines all around
constexpr float kWidestShadowCone = 80;  // degrees
constexpr float kNoCutoff = -2;          // below every cosine
constexpr float kOutlineMargin = 1;      // texels
constexpr float kMaxExponent = 128;      // as in OpenGL

// From the world to the texels of the light's shadow map, whose centre is at (0, 0).
Projection shadow_projection(const Light& light, float cutoff, const Settings& settings,
                             const Projection& camera) {
  Vec3 up = cross(light.direction, {-1, 0, 0});
  const bool shines_along_x = dot(up, up) <= 0.01f;
  if (shines_along_x) up = cross(light.direction, {0, 1, 0});
  up = normalize(up);
  const Vec3 right = cross(light.direction, up);

  const float half_angle = std::min(cutoff * settings.shadow_scale, kWidestShadowCone);
  const float half_width =
      light.directional ? settings.shadow_clip : std::tan(half_angle * kRadiansPerDegree);
  const float scale = settings.shadow_size / (2 * half_width);
  const Mat3 rows = {right * scale, up * scale, light.direction};
  return {light.position, rows, camera.near, camera.far, light.directional};
}

void add_casters(Light& light, const Span<Object>& objects, RecordWriter& writer) {
  const Projection& projection = light.projection;
  for (const Object& object : objects) {
    if (object.shape == kTriangles || !object.drawable || !object.casts_shadows) continue;
    Outline outline = outline_of(object, projection, kOutlineMargin);
    outline.bounds = outline.bounds.intersect(light.shadow_map);
    if (outline.bounds.empty()) continue;

    Caster& caster = writer.add_to(light.casters);
    caster.outline = outline;
    caster.object.point_to(&object);
    const float nearest = projection.to_clip(object.centre).z - length(object.size);
    caster.around_light = object.shape != kPlane && nearest < projection.near;
  }
}

void add_grid(Light& light, RecordWriter& writer) {
  // The inner cells just cover the solids. A floor would make them all too coarse.
  Rectangle solids;
  for (const Caster& caster : light.casters) {
    if (caster.object->is_solid()) solids.add(caster.outline.bounds);
  }
  if (solids.empty()) solids = light.shadow_map;
  constexpr float kInnerCells = ShadowGrid::kSide - 2.01f;
  ShadowGrid& grid = light.grid;
  grid.scale_x = kInnerCells / std::max(solids.right - solids.left, 1.0f);
  grid.scale_y = kInnerCells / std::max(solids.top - solids.bottom, 1.0f);
  grid.left = solids.left - 1.005f / grid.scale_x;
  grid.bottom = solids.bottom - 1.005f / grid.scale_y;

  ShadowGrid::Group* group = nullptr;
  for (int index = 0; index < light.casters.size(); ++index) {
    const int bit = index % ShadowGrid::Group::kSize;
    if (bit == 0) group = &writer.add_to(grid.groups);
    // It rounds as `casters_near` does, and so a point inside the bounds lies in these cells.
    const auto mark = [&](int32_t* bits, float from, float to) {
      const int last = int(clamp_float(to, 0, ShadowGrid::kSide - 1));
      for (int cell = int(clamp_float(from, 0, last)); cell <= last; ++cell)
        bits[cell] |= 1u << bit;
    };
    const auto [left, right, bottom, top] = light.casters[index].outline.bounds;
    mark(group->by_column, (left - grid.left) * grid.scale_x, (right - grid.left) * grid.scale_x);
    mark(group->by_row, (bottom - grid.bottom) * grid.scale_y, (top - grid.bottom) * grid.scale_y);
  }
}

}  // namespace

void prepare_light(Light& light, const LightRecord& record, const Settings& settings,
                   const FlatScene& flat, RecordWriter& writer) {
  light.directional = record.type == kDirectional;
  light.position = load(record.pos);
  light.direction = normalize(load(record.dir));
  light.ambient = load(record.ambient);
  light.diffuse = load(record.diffuse);
  light.specular = load(record.specular);
  light.attenuation = load(record.attenuation);
  const auto [constant, linear, quadratic] = light.attenuation;
  light.attenuates = constant != 1 || linear != 0 || quadratic != 0;

  const bool is_cone = record.cutoff <= kWidestCone;
  light.cutoff_cosine = is_cone ? std::cos(record.cutoff * kRadiansPerDegree) : kNoCutoff;
  light.exponent = is_cone ? clamp_float(record.exponent, 0, kMaxExponent) : 0;

  light.casts_shadows = record.castshadow && settings.shadow_size > 0;
  if (!light.casts_shadows) return;
  light.projection = shadow_projection(light, record.cutoff, settings, flat.direct.projection);
  const float half = settings.shadow_size / 2.0f - 1;  // the outermost texels stay empty
  light.shadow_map = {-half, half, -half, half};
  add_casters(light, flat.objects, writer);
  add_grid(light, writer);
}

}  // namespace dmc2gym
