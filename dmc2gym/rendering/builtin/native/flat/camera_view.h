// What a camera, or its image in the mirror, has on screen. Pixel rows count from the bottom.
#pragma once

#include "flat/format.h"
#include "flat/object.h"
#include "flat/projection.h"

namespace dmc2gym {

// A tile is the unit in which things are culled, and in which a cached background is reused.
constexpr int kTileWidth = 4;
constexpr int kTileHeight = 2;

inline int tile_columns(const Format& format) {
  return (format.width + kTileWidth - 1) / kTileWidth;
}
inline int tile_rows(const Format& format) {
  return (format.height + kTileHeight - 1) / kTileHeight;
}

// A primitive or a transparent mesh that the rays of some pixels may hit.
struct HitCandidate {
  Outline pixels;  // it holds the lower left corners of those pixels
  Ref<Object> object;
  Rays rays;         // in the object's unit coordinates
  float pixel_size;  // the longer of their steps from pixel to pixel
  bool inside;       // whether it stands for where the rays leave the object
};

// Some candidates, and which of them reach each tile.
struct Candidates {
  static constexpr int kGroupSize = 32;

  // A bit for each candidate of a group whose bounds touch the tile that has the pixel (x, y).
  uint32_t near(int group, uint32_t x, uint32_t y) const {
    return by_column[x / kTileWidth * groups + group] & by_row[y / kTileHeight * groups + group];
  }

  Span<HitCandidate> all;
  int32_t groups;
  // Such bits, for each column or row of tiles and then for each group.
  Span<uint32_t> by_column;
  Span<uint32_t> by_row;
};

struct CameraView {
  // Whether an object is drawn over the others, and not in their place.
  bool blends(const Object& object) const { return object.transparent && !all_opaque; }

  Rays rays;
  Projection projection;
  bool all_opaque;
  bool cull_face;
  Ref<Object> mirror;  // null for the camera's own view
  Candidates opaque;
  Candidates transparent;  // from near to far
};

}  // namespace dmc2gym
