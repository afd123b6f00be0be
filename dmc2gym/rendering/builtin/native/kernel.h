// The kernel of one instruction set: from a stage to the bytes of a frame.

#include "lanes.h"
#include "shapes.h"
#include "sampling.h"
#include "surfaces.h"
#include "lighting.h"
#include "tracer.h"

// Calls `store(lane, index)` for each pixel inside the frame, whose rows are stored from the top.
template <typename Store>
LANEWISE void for_each_pixel(const Viewpoint& view, const Pixels& pixels, Store&& store) {
  const int columns = std::min(kPacketWidth, view.width - pixels.left);
  for (int row = 0; row < kPacketHeight && pixels.bottom + row < view.height; ++row) {
    const size_t line = view.height - 1 - pixels.bottom - row;
    for (int column = 0; column < columns; ++column) {
      store(row * kPacketWidth + column, line * view.width + pixels.left + column);
    }
  }
}

LANEWISE void store_colours(const Stage& stage, const Pixels& pixels, const Samples& samples,
                            uint8_t* frame) {
  V3 sum = {};
  for (int s = 0; s < stage.samples.count; ++s) sum = sum + samples.colour[s];
  const V3 scaled = sum * spread(255.0f / stage.samples.count) + Vec3{0.5f, 0.5f, 0.5f};
  const I packed = to_int(clamp(scaled.x, 0, 255)) | to_int(clamp(scaled.y, 0, 255)) << 8 |
                   to_int(clamp(scaled.z, 0, 255)) << 16;
  int32_t colours[kLanes];
  std::memcpy(colours, &packed, sizeof colours);
  const bool planar = stage.format.content == Content::kPlanarColour;
  const size_t pixel_step = planar ? 1 : 3, channel_step = planar ? stage.format.pixels() : 1;
  for_each_pixel(stage.direct, pixels, [&](int lane, size_t index) {
    for (int channel = 0; channel < 3; ++channel) {
      frame[index * pixel_step + channel * channel_step] =
          static_cast<uint8_t>(colours[lane] >> 8 * channel);
    }
  });
}

void draw(const Stage& stage, int bottom, int top, void* frame) {
  const Viewpoint& view = stage.direct;
  Tracer in_mirror(stage, stage.mirrored, nullptr);
  Tracer tracer(stage, view, stage.mirror ? &in_mirror : nullptr);
  F nearest[kSamples], lane_x, lane_y;
  for (F& each : nearest) each = spread(view.projection.near);
  for (int lane = 0; lane < kLanes; ++lane) {
    lane_x[lane] = float(lane % kPacketWidth), lane_y[lane] = float(lane / kPacketWidth);
  }

  Samples samples;
  for (int y = bottom; y < top; y += kPacketHeight) {
    tracer.begin_row(y);
    const size_t first_tile = static_cast<size_t>(y / kTileHeight) * stage.tile_columns;
    for (int x = 0; x < view.width; x += kPacketWidth) {
      if (!stage.unchanged.empty() && stage.unchanged[first_tile + x / kTileWidth]) continue;
      const Pixels pixels = {x, y, lane_x + float(x), lane_y + float(y)};
      if (stage.format.in_colour()) {
        tracer.find_colours(pixels, nearest, samples);
        store_colours(stage, pixels, samples, static_cast<uint8_t*>(frame));
        continue;
      }
      tracer.find_nearest(pixels, nearest, samples);
      for_each_pixel(view, pixels, [&](int lane, size_t index) {
        if (stage.format.content == Content::kDepth) {
          static_cast<float*>(frame)[index] = samples.depth[0][lane];
          return;
        }
        const int owner = samples.owner[0][lane];
        int32_t* label = static_cast<int32_t*>(frame) + 2 * index;
        label[0] = owner == kNobody ? -1 : stage.objects[owner].geom->objid;
        label[1] = owner == kNobody ? -1 : stage.objects[owner].geom->objtype;
      });
    }
  }
}
