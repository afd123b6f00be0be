// The shadows that triangles cast.
#pragma once

#include <cstdint>
#include <vector>

#include "object.h"
#include "triangle.h"

namespace dmc2gym {

// The triangles that a light sees, binned into a uniform grid. It answers as OpenGL's shadow map
// would, without the cost of filling millions of texels.
class TriangleShadows {
 public:
  void build(const Projection& projection, const Rectangle& shadow_map,
             const std::vector<const Object*>& meshes);
  bool empty() const { return casters_.empty(); }
  // Whether a triangle lies before `depth` at (x, y), which are in texels of the shadow map.
  bool occludes(float x, float y, float depth) const;

 private:
  static constexpr int kGridSide = 128;  // in cells

  struct Caster {
    Rectangle bounds;
    float nearest;       // the least depth of its corners
    int32_t corners[3];  // indices into `vertices_`
  };

  void add_casters(const Object& object, const Rectangle& shadow_map);
  void fill_grid();

  int column_of(float x) const {
    return int(clamp_float((x - area_.left) * scale_x_, 0, kGridSide - 1));
  }
  int row_of(float y) const {
    return int(clamp_float((y - area_.bottom) * scale_y_, 0, kGridSide - 1));
  }

  Projection projection_;
  Rectangle area_;     // of the grid, which just holds all the casters
  float scale_x_ = 0;  // cells per texel
  float scale_y_ = 0;
  std::vector<ProjectedVertex> vertices_;
  std::vector<Caster> casters_;
  // Cell i has the casters listed in `cell_casters_` from cell_starts_[i] to cell_starts_[i + 1].
  std::vector<size_t> cell_starts_;
  std::vector<int32_t> cell_casters_;
};

}  // namespace dmc2gym
