// The shadows that triangles cast.
#pragma once

#include <cstdint>
#include <vector>

#include "flat/projection.h"
#include "triangles/placed_mesh.h"

namespace dmc2gym {

// The clusters that a light sees, binned into a uniform grid. From it simd_triangle_shadows.h
// answers as OpenGL's shadow map would, without the cost of filling millions of texels.
struct TriangleShadows {
  // The corners of a cluster's faces in the light's clip coordinates, by corner, axis and face.
  struct alignas(64) Corners {
    Corners() {}  // spares a vector the zeroing

    float values[3][3][kClusterSize];
  };

  struct Caster {
    Rectangle bounds;  // in texels of the shadow map
    float nearest;     // no corner has a lesser depth
    int32_t corners;   // an index into `projected`, or -1 until some point needs them
    const Cluster* cluster;
  };

  // Forgets the casters. Add the new ones, and then fill the grid.
  void clear();
  void fill_grid();
  bool empty() const { return casters.empty(); }

  int column_of(float x) const { return int(clamp_float((x - area.left) * scale_x, 0, side - 1)); }
  int row_of(float y) const { return int(clamp_float((y - area.bottom) * scale_y, 0, side - 1)); }

  bool is_filled = false;
  Rectangle area;     // of the grid, which just holds all the casters
  int side = 0;       // in cells
  float scale_x = 0;  // cells per texel
  float scale_y = 0;
  // Cell i has the casters listed in `cell_casters` from cell_starts[i] to cell_starts[i + 1].
  std::vector<size_t> cell_starts;
  std::vector<int32_t> cell_casters;
  // The tracer fills these in as it goes. Each thread has its own.
  mutable std::vector<Caster> casters;
  mutable std::vector<Corners> projected;
};

}  // namespace dmc2gym
