// One scene, made ready to be drawn at one size.
#pragma once

#include <vector>

#include "frame.h"
#include "lamp.h"
#include "viewpoint.h"

namespace dmc2gym {

constexpr int kTileWidth = 4, kTileHeight = 2;  // a whole number of packets

// Each thread keeps one, and reuses its memory from frame to frame.
struct Stage {
  void prepare(const Scene& scene, const Format& format);

  Format format = {};
  SamplePattern samples = {};
  std::vector<Object> objects;
  std::vector<Lamp> lamps;
  const Texture* sky = nullptr;
  const Object* mirror = nullptr;
  Viewpoint direct, mirrored;

  // The tiles that the frame already holds, row by row from the bottom. Empty if there are none.
  std::vector<char> unchanged;
  int tile_columns = 0;
};

// Draws pixel rows `bottom` to `top`, counted from below, into the whole frame at `frame`.
using Kernel = void (*)(const Stage& stage, int bottom, int top, void* frame);

namespace portable {
void draw(const Stage& stage, int bottom, int top, void* frame);
}

#if defined(__x86_64__)
namespace avx2 {
void draw(const Stage& stage, int bottom, int top, void* frame);
}
#endif

}  // namespace dmc2gym
