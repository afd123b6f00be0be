#include "lamp.h"

namespace dmc2gym {
namespace {

constexpr float kRadiansPerDegree = 0.017453292f;
constexpr float kWidestHalfAngle = 80;  // degrees
constexpr float kSlopeBias = 1.5f;      // texels; what keeps a surface from shadowing itself
constexpr float kDepthBias = 1e-4f;     // of the depth

Projection view_from(const Lamp& lamp, float half_width, int texels, const Projection& camera) {
  Vec3 up = cross(lamp.direction, {-1, 0, 0});
  if (dot(up, up) <= 0.01f) up = cross(lamp.direction, {0, 1, 0});
  up = unit(up);
  const float scale = texels / (2 * half_width);
  const Mat3 rows = {cross(lamp.direction, up) * scale, up * scale, lamp.direction};
  return {lamp.position, rows, camera.near, camera.far, lamp.directional};
}

}  // namespace

void Lamp::prepare(const Light& light, const Settings& settings, const Projection& camera,
                   const std::vector<Object>& objects) {
  directional = light.type == kDirectional;
  position = load(light.pos), direction = unit(load(light.dir));
  ambient = load(light.ambient), diffuse = load(light.diffuse), specular = load(light.specular);
  attenuation = load(light.attenuation);
  attenuates = attenuation.x != 1 || attenuation.y != 0 || attenuation.z != 0;
  const bool is_cone = light.cutoff <= 90;
  cutoff_cosine = is_cone ? std::cos(light.cutoff * kRadiansPerDegree) : -2;
  exponent = is_cone ? limit(light.exponent, 0, 128) : 0;
  casts_shadows = light.castshadow && settings.shadow_size > 0;
  if (!casts_shadows) return;

  const float half_angle = std::min(light.cutoff * settings.shadow_scale, kWidestHalfAngle);
  const float half_width =
      directional ? settings.shadow_clip : std::tan(half_angle * kRadiansPerDegree);
  projection = view_from(*this, half_width, settings.shadow_size, camera);
  const float half = settings.shadow_size / 2.0f - 1;
  view = {-half, half, -half, half};

  casters.clear();
  casters_bounds = {};
  std::vector<const Object*> meshes;
  for (const Object& object : objects) {
    if (!object.drawable || !object.geom->castshadow) continue;
    if (object.mesh) {
      meshes.push_back(&object);
      continue;
    }
    const Rectangle bounds = object.bounds_in(projection).within(view);
    if (bounds.empty()) continue;
    const bool around_light = object.shape != kPlane &&
        projection.apply(object.centre).z - length(object.size) < projection.near;
    casters.push_back({&object, bounds, around_light});
    casters_bounds.add(bounds);
  }
  triangles.build(projection, view, meshes);
}

void TriangleShadows::build(const Projection& projection, const Rectangle& view,
                            const std::vector<const Object*>& objects) {
  projection_ = projection, area_ = {};
  vertices_.clear(), casters_.clear();
  for (const Object* object : objects) {
    const auto first = static_cast<int32_t>(vertices_.size());
    for (const Vec3& vertex : object->vertices) vertices_.emplace_back(projection, vertex);
    for (int face = 0; face < object->mesh->face_count; ++face) {
      const int32_t* corners = object->mesh->faces + 3 * face;
      const int32_t i = first + corners[0], j = first + corners[1], k = first + corners[2];
      const ProjectedVertex &a = vertices_[i], &b = vertices_[j], &c = vertices_[k];
      const Rectangle bounds = triangle_bounds(projection, a, b, c).within(view);
      // Only the centres of texels are ever asked about.
      if (bounds.empty() || std::floor(bounds.right - 0.5f) + 0.5f < bounds.left ||
          std::floor(bounds.top - 0.5f) + 0.5f < bounds.bottom) {
        continue;
      }
      casters_.push_back({bounds, std::min({a.seen.z, b.seen.z, c.seen.z}), {i, j, k}});
      area_.add(bounds);
    }
  }
  if (empty()) return;

  scale_x_ = kCells / std::max(area_.right - area_.left, 1.0f);
  scale_y_ = kCells / std::max(area_.top - area_.bottom, 1.0f);
  const auto for_each_cell = [&](auto&& visit) {
    for (size_t index = 0; index < casters_.size(); ++index) {
      const Rectangle& bounds = casters_[index].bounds;
      const int left = column_of(bounds.left), right = column_of(bounds.right);
      for (int row = row_of(bounds.bottom), top = row_of(bounds.top); row <= top; ++row) {
        for (int column = left; column <= right; ++column) visit(row * kCells + column, index);
      }
    }
  };
  // A counting sort: each cell's cursor runs down from its end, and finishes at its start.
  cell_starts_.assign(kCells * kCells + 1, 0);
  for_each_cell([&](int cell, size_t) { ++cell_starts_[cell]; });
  for (int cell = 1; cell <= kCells * kCells; ++cell) cell_starts_[cell] += cell_starts_[cell - 1];
  cell_casters_.resize(cell_starts_.back());
  for_each_cell([&](int cell, size_t index) {
    cell_casters_[--cell_starts_[cell]] = static_cast<int32_t>(index);
  });
}

bool TriangleShadows::hides(float x, float y, float depth) const {
  x = std::floor(x) + 0.5f, y = std::floor(y) + 0.5f, depth *= 1 - kDepthBias;
  const auto holds = [&](const Rectangle& area) {
    return x >= area.left && x <= area.right && y >= area.bottom && y <= area.top;
  };
  if (!holds(area_)) return false;
  const int cell = row_of(y) * kCells + column_of(x);
  for (size_t entry = cell_starts_[cell]; entry < cell_starts_[cell + 1]; ++entry) {
    const Caster& caster = casters_[cell_casters_[entry]];
    if (caster.nearest >= depth || !holds(caster.bounds)) continue;
    const ProjectedTriangle triangle(vertices_[caster.corners[0]].seen,
                                     vertices_[caster.corners[1]].seen,
                                     vertices_[caster.corners[2]].seen, projection_.parallel);
    if (!triangle.covers(x, y)) continue;
    const float hit = triangle.depth(x, y);
    const float slope = std::max(std::abs(triangle.depth(x + 1, y) - hit),
                                 std::abs(triangle.depth(x, y + 1) - hit));
    if (hit >= projection_.near && hit + kSlopeBias * slope < depth) return true;
  }
  return false;
}

}  // namespace dmc2gym
