// A 2D or cube texture with its mipmaps.
#pragma once

#include <cstdint>
#include <memory>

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
  static constexpr int kMaxLevels = 16;  // more than kMaxSide has, to fill the widest vector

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
  int width;    // of level 0, without its border
  int height;
  int faces;
  int last_level = 0;
  bool cube;
  bool has_alpha;
  int32_t level_starts[kMaxLevels] = {};  // indices into `texels`
  std::unique_ptr<uint32_t[]> texels;     // by level, face, row and column; red in the lowest byte
};

}  // namespace dmc2gym
