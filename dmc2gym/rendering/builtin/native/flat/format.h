// The size of a frame, and what its pixels hold.
#pragma once

#include "flat/standard.h"

namespace dmc2gym {

enum class Content : int32_t {
  kColour,        // RGB bytes, channels last
  kPlanarColour,  // RGB bytes, channels first
  kDepth,         // metres along the camera's axis
  kSegmentation,  // an object's id and its mjtObj
};

struct Format {
  int32_t width;
  int32_t height;
  Content content;

  bool in_colour() const {
    return content == Content::kColour || content == Content::kPlanarColour;
  }
  size_t pixels() const { return static_cast<size_t>(width) * height; }
  size_t bytes() const { return pixels() * bytes_per_pixel(); }

  size_t bytes_per_pixel() const {
    if (content == Content::kDepth) return sizeof(float);
    if (content == Content::kSegmentation) return 2 * sizeof(int32_t);
    return 3;
  }
};

}  // namespace dmc2gym
