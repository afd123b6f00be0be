// A 2D or cube texture with its mipmaps.
#pragma once

#include <cstdint>
#include <vector>

namespace dmc2gym {

// Texels are blended in fixed point, with weights in 256ths.
constexpr int kWeightBits = 8;
constexpr int kWeightOne = 1 << kWeightBits;
constexpr int kWeightHalf = kWeightOne / 2;
constexpr int kWeightMask = kWeightOne - 1;

// Every other byte of a texel leaves room for a product, so one multiplication weighs two channels.
constexpr uint32_t kTwoChannels = 0x00FF00FF;
constexpr uint32_t kTwoHalves = 0x00800080;  // added to round both to the nearest

// Each face of each level has a border of one texel, so filtering needs no test at the edges.
struct Texture {
  static constexpr int kMaxSide = 8192;
  static constexpr int kMaxLevels = 14;  // from kMaxSide down to 1

  // `rgb` holds `faces` images, one after another. A cube of one face shows it on all six.
  Texture(const uint8_t* rgb, int width, int height, int faces, bool cube);

  int width;  // of level 0, without its border
  int height;
  int faces;
  int last_level = 0;
  bool cube;
  int32_t level_starts[kMaxLevels] = {};  // indices into `texels`
  std::vector<uint32_t> texels;           // by level, face, row and column; red in the lowest byte
};

}  // namespace dmc2gym
