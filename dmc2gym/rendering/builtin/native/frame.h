// Where a picture goes.
#pragma once

#include <cstddef>

namespace dmc2gym {

// kColour has its channels last, and kPlanarColour first.
enum class Content { kColour, kPlanarColour, kDepth, kSegmentation };

struct Format {
  int width, height;
  Content content;

  bool in_colour() const { return content == Content::kColour || content == Content::kPlanarColour; }
  size_t pixels() const { return static_cast<size_t>(width) * height; }
  size_t bytes() const { return pixels() * (in_colour() ? 3 : content == Content::kDepth ? 4 : 8); }
};

}  // namespace dmc2gym
