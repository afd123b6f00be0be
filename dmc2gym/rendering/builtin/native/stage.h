// One scene, made ready to be drawn at one size.
#pragma once

#include <vector>

#include "lamp.h"
#include "viewpoint.h"

namespace dmc2gym {

enum class Content { kColour, kDepth, kSegmentation };

// Each thread keeps one, and reuses its memory from frame to frame.
struct Stage {
  void prepare(const Scene& scene, int width, int height, Content content);

  Content content = Content::kColour;
  SamplePattern samples = {};
  std::vector<Object> objects;
  std::vector<Lamp> lamps;
  const Texture* sky = nullptr;
  const Object* mirror = nullptr;
  Viewpoint direct, mirrored;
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
