#include "triangle_shadows.h"

namespace dmc2gym {
namespace {

// These keep a surface from shadowing itself.
constexpr float kSlopeBias = 1.5f;   // texels
constexpr float kDepthBias = 1e-4f;  // of the depth

bool holds_a_texel_centre(const Rectangle& bounds) {
  const float last_centre_x = std::floor(bounds.right - 0.5f) + 0.5f;
  const float last_centre_y = std::floor(bounds.top - 0.5f) + 0.5f;
  return last_centre_x >= bounds.left && last_centre_y >= bounds.bottom;
}

}  // namespace

void TriangleShadows::build(const Projection& projection, const Rectangle& shadow_map,
                            const std::vector<const Object*>& meshes) {
  projection_ = projection;
  area_ = {};
  vertices_.clear();
  casters_.clear();
  for (const Object* object : meshes) add_casters(*object, shadow_map);
  if (!empty()) fill_grid();
}

void TriangleShadows::add_casters(const Object& object, const Rectangle& shadow_map) {
  const Projection projection = projection_;  // a copy, which the writes below can't alias
  const auto first_vertex = static_cast<int32_t>(vertices_.size());
  for (const Vec3& vertex : object.vertices) vertices_.emplace_back(projection, vertex);

  for (int face = 0; face < object.mesh->face_count; ++face) {
    const int32_t* corners = object.mesh->faces + 3 * face;
    const int32_t i = first_vertex + corners[0];
    const int32_t j = first_vertex + corners[1];
    const int32_t k = first_vertex + corners[2];
    const ProjectedVertex& a = vertices_[i];
    const ProjectedVertex& b = vertices_[j];
    const ProjectedVertex& c = vertices_[k];
    const Rectangle bounds = triangle_bounds(projection, a, b, c).intersect(shadow_map);
    // Only the centres of texels are ever asked about.
    if (bounds.empty() || !holds_a_texel_centre(bounds)) continue;
    const float nearest = std::min({a.clip.z, b.clip.z, c.clip.z});
    casters_.push_back({bounds, nearest, {i, j, k}});
    area_.add(bounds);
  }
}

void TriangleShadows::fill_grid() {
  scale_x_ = kGridSide / std::max(area_.right - area_.left, 1.0f);
  scale_y_ = kGridSide / std::max(area_.top - area_.bottom, 1.0f);

  // Calls `visit(cell, caster)` for each cell that a caster's bounds touch.
  const auto for_each_overlap = [&](auto&& visit) {
    for (size_t caster = 0; caster < casters_.size(); ++caster) {
      const Rectangle& bounds = casters_[caster].bounds;
      const int left = column_of(bounds.left);
      const int right = column_of(bounds.right);
      const int top = row_of(bounds.top);
      for (int row = row_of(bounds.bottom); row <= top; ++row) {
        for (int column = left; column <= right; ++column) visit(row * kGridSide + column, caster);
      }
    }
  };

  // A counting sort. Count each cell's casters, and sum the counts to find where each list ends.
  constexpr int kCellCount = kGridSide * kGridSide;
  cell_starts_.assign(kCellCount + 1, 0);
  for_each_overlap([&](int cell, size_t) { ++cell_starts_[cell]; });
  for (int cell = 1; cell <= kCellCount; ++cell) cell_starts_[cell] += cell_starts_[cell - 1];
  // Fill each list backwards, which leaves its cursor at its start.
  cell_casters_.resize(cell_starts_.back());
  for_each_overlap([&](int cell, size_t caster) {
    --cell_starts_[cell];
    cell_casters_[cell_starts_[cell]] = static_cast<int32_t>(caster);
  });
}

bool TriangleShadows::occludes(float x, float y, float depth) const {
  // A shadow map knows only the centre of each texel.
  x = std::floor(x) + 0.5f;
  y = std::floor(y) + 0.5f;
  if (!area_.contains(x, y)) return false;
  depth *= 1 - kDepthBias;

  const int cell = row_of(y) * kGridSide + column_of(x);
  for (size_t entry = cell_starts_[cell]; entry < cell_starts_[cell + 1]; ++entry) {
    const Caster& caster = casters_[cell_casters_[entry]];
    if (caster.nearest >= depth || !caster.bounds.contains(x, y)) continue;
    const ProjectedTriangle triangle(vertices_[caster.corners[0]].clip,
                                     vertices_[caster.corners[1]].clip,
                                     vertices_[caster.corners[2]].clip, projection_.parallel);
    if (!triangle.covers(x, y)) continue;
    const float hit = triangle.depth(x, y);
    const float slope_x = std::abs(triangle.depth(x + 1, y) - hit);
    const float slope_y = std::abs(triangle.depth(x, y + 1) - hit);
    const float biased_hit = hit + kSlopeBias * std::max(slope_x, slope_y);
    if (hit >= projection_.near && biased_hit < depth) return true;
  }
  return false;
}

}  // namespace dmc2gym
