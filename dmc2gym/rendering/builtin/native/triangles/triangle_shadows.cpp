#include "triangles/triangle_shadows.h"

namespace dmc2gym {
namespace {

constexpr float kMaxGridSide = 256;   // cells
constexpr float kCastersPerCell = 2;  // if each lay in only one

}  // namespace

void TriangleShadows::clear() {
  is_filled = false;
  casters.clear();
  projected.clear();
}

void TriangleShadows::fill_grid() {
  is_filled = true;
  area = {};
  for (const Caster& caster : casters) area.add(caster.bounds);
  side = int(clamp_float(std::sqrt(casters.size() / kCastersPerCell), 1, kMaxGridSide));
  scale_x = side / std::max(area.right - area.left, 1.0f);
  scale_y = side / std::max(area.top - area.bottom, 1.0f);

  // Calls `visit(cell, caster)` for each cell that a caster's bounds touch.
  const auto for_each_overlap = [&](auto&& visit) {
    for (size_t caster = 0; caster < casters.size(); ++caster) {
      const Rectangle& bounds = casters[caster].bounds;
      const int left = column_of(bounds.left);
      const int right = column_of(bounds.right);
      const int top = row_of(bounds.top);
      for (int row = row_of(bounds.bottom); row <= top; ++row) {
        for (int column = left; column <= right; ++column) visit(row * side + column, caster);
      }
    }
  };

  // A counting sort. Count each cell's casters, and sum the counts to find where each list ends.
  const int cell_count = side * side;
  cell_starts.assign(cell_count + 1, 0);
  for_each_overlap([&](int cell, size_t) { ++cell_starts[cell]; });
  for (int cell = 1; cell <= cell_count; ++cell) cell_starts[cell] += cell_starts[cell - 1];
  // Fill each list backwards, which leaves its cursor at its start.
  cell_casters.assign(cell_starts.back() + kClusterSize, 0);  // a vector's load may overhang
  for_each_overlap([&](int cell, size_t caster) {
    --cell_starts[cell];
    cell_casters[cell_starts[cell]] = static_cast<int32_t>(caster);
  });
}

}  // namespace dmc2gym
