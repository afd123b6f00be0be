// A 2D or cube texture with its mipmaps.
#pragma once

#include <cstdint>
#include <memory>

#include "flat/texture.h"

namespace dmc2gym {

struct Texture {
  static constexpr int kMaxSide = 8192;

  enum Kind {
    kFlat,    // it repeats
    kCube,    // of six faces, or of one that shows on every side
    kScreen,  // it is stretched over the frame, and has no mipmaps
    kKindCount,
  };

  // The first of `count` ids that no other texture has.
  static uint64_t new_ids(uint64_t count);

  // `bytes` holds `faces` images, one after another, in RGB or RGBA as `channels` says.
  Texture(const uint8_t* bytes, int width, int height, int faces, int channels, Kind kind,
          uint64_t id);

  uint64_t id;  // textures that share one look the same
  Mipmaps mipmaps = {};
  size_t texel_count = 0;
  std::unique_ptr<uint32_t[]> texels;
};

}  // namespace dmc2gym
