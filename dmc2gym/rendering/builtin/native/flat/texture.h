// What the shading knows of a texture. Its texels lie outside the record, and envs share them.
#pragma once

#include "flat/vec3.h"

namespace dmc2gym {

// Texels are blended in fixed point, with weights in 256ths.
constexpr int kWeightBits = 8;
constexpr int kWeightOne = 1 << kWeightBits;
constexpr int kWeightHalf = kWeightOne / 2;
constexpr int kWeightMask = kWeightOne - 1;

// Every other byte of a texel leaves room for a product, so one multiplication weighs two channels.
constexpr uint32_t kTwoChannels = 0x00FF00FF;
constexpr uint32_t kTwoHalves = 0x00800080;  // added to round both to the nearest

// The layout of a texture's texels: by level, face, row and column, with red in the lowest byte.
// Each face of each level has a border of one texel, so filtering needs no test at the edges.
struct Mipmaps {
  static constexpr int kMaxLevels = 16;  // more than any texture has, to fill the widest vector

  int32_t width;  // of level 0, without its border
  int32_t height;
  int32_t faces;
  int32_t last_level;
  int32_t level_starts[kMaxLevels];  // in texels
  bool cube;
  bool has_alpha;
};

// A texture as one env shows it.
struct FlatTexture {
  const uint32_t* texels() const { return reinterpret_cast<const uint32_t*>(address); }

  uint64_t address;  // of the texels, in the memory of the processor that draws
  Mipmaps mipmaps;
  bool has_palette;
  Mat3 palette;  // the rows are what red, green and blue become
};

}  // namespace dmc2gym
