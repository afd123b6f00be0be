// A flat or cube texture with its mipmaps.
#pragma once

#include <cstdint>
#include <vector>

namespace dmc2gym {

// Each face of each level has a border of one texel, so filtering needs no test at the edges.
struct Texture {
  static constexpr int kMaxSide = 8192, kMaxLevels = 14;

  // `rgb` holds `faces` images, one after another. A cube of one face shows it on all six.
  Texture(const uint8_t* rgb, int width, int height, int faces, bool cube);

  int width, height, faces, last_level = 0;
  bool cube;
  int32_t level_starts[kMaxLevels] = {};
  std::vector<uint32_t> texels;  // red in the lowest byte
};

}  // namespace dmc2gym
