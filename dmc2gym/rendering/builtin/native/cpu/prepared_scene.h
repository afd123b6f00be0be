// A scene's record, with what the CPU keeps beside it as it draws.
#pragma once

#include <vector>

#include "preparing/record.h"
#include "triangles/meshes.h"

namespace dmc2gym {

// The lighting at the corners of some triangles of the planes' grids; see cpu/lit_triangles.h.
struct LitTriangles {
  static constexpr int kCount = 512;

  int32_t keys[kCount];
  int passes = 0;
  std::vector<Quad> colours;  // by entry, pass and corner
};

// What a tile of the frame holds before it is traced.
enum TileFlags : uint8_t {
  kChanged = 1,     // it may be wrong, and so must be traced
  kNotJustSky = 2,  // it may differ from the colours of the sky or the screen
};

// Each thread keeps one, and reuses its memory from frame to frame.
struct PreparedScene {
  void prepare(const Scene& scene, const Format& format);

  Record record;
  Meshes meshes;
  LitTriangles lit_triangles;
  std::vector<uint8_t> tiles;  // the TileFlags of each, row by row from the bottom
};

// Each is a TraceRows, which cpu/rows.h defines.
namespace portable {
void trace_rows(PreparedScene& prepared, int bottom, int top, void* frame);
}

#if defined(__x86_64__)
namespace avx2 {
void trace_rows(PreparedScene& prepared, int bottom, int top, void* frame);
}
namespace avx512 {
void trace_rows(PreparedScene& prepared, int bottom, int top, void* frame);
}
#endif

}  // namespace dmc2gym
