#include "preparing/light.h"

namespace dmc2gym {
namespace {

constexpr float kRadiansPerDegree = 0.017453292f;
constexpr float kWidestCone = 90;        // degrees; with a larger cutoff, a spot shines all around
constexpr float kWidestShadowCone = 80;  // degrees
constexpr float kNoCutoff = -2;          // below every cosine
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

}  // namespace

void Light::prepare(const LightRecord& record, const Settings& settings, const Projection& camera,
                    const std::vector<Object>& objects) {
  directional = record.type == kDirectional;
  position = load(record.pos);
  direction = normalize(load(record.dir));
  ambient = load(record.ambient);
  diffuse = load(record.diffuse);
  specular = load(record.specular);
  attenuation = load(record.attenuation);
  attenuates = attenuation.x != 1 || attenuation.y != 0 || attenuation.z != 0;

  const bool is_cone = record.cutoff <= kWidestCone;
  cutoff_cosine = is_cone ? std::cos(record.cutoff * kRadiansPerDegree) : kNoCutoff;
  exponent = is_cone ? clamp_float(record.exponent, 0, kMaxExponent) : 0;

  casts_shadows = record.castshadow && settings.shadow_size > 0;
  if (!casts_shadows) return;
  projection = shadow_projection(*this, record.cutoff, settings, camera);
  const float half = settings.shadow_size / 2.0f - 1;  // the outermost texels stay empty
  shadow_map = {-half, half, -half, half};
  find_casters(objects);
  triangles.clear();  // the tracer finds these, a vector at a time
}

void Light::find_casters(const std::vector<Object>& objects) {
  casters.clear();
  casters_bounds = {};
  for (const Object& object : objects) {
    if (object.mesh || !object.drawable || !object.geom->castshadow) continue;
    const Rectangle bounds = object.bounds_in(projection).intersect(shadow_map);
    if (bounds.empty()) continue;
    const float nearest = projection.to_clip(object.centre).z - length(object.size);
    const bool around_light = object.shape != kPlane && nearest < projection.near;
    casters.push_back({&object, bounds, around_light});
    casters_bounds.add(bounds);
  }
}

}  // namespace dmc2gym
