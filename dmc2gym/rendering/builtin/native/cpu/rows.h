// `trace_rows` for one instruction set: from a prepared scene to the bytes of a frame.

// Each of these builds on those before it.
#include "cpu/lanes.h"
#include "cpu/memory.h"
#include "shading/shapes.h"
#include "triangles/simd_placing.h"
#include "triangles/simd_triangles.h"
#include "triangles/simd_raster.h"
#include "triangles/simd_triangle_shadows.h"
#include "shading/sampling.h"
#include "shading/wrapping.h"
#include "shading/surfaces.h"
#include "triangles/simd_mesh_surfaces.h"
#include "shading/lighting.h"
#include "shading/shading.h"
#include "shading/sky.h"
#include "shading/tracer.h"

// Calls `store(lane, pixel)` for each pixel of the packet that is inside the frame. `pixel` is its
// index in the frame, whose rows are stored from the top.
template <typename Store>
SIMD_INLINE void for_each_pixel(const CameraView& view, const Packet& packet, Store&& store) {
  const int columns = std::min(kPacketWidth, view.width - packet.left);
  for (int row = 0; row < kPacketHeight && packet.bottom + row < view.height; ++row) {
    const size_t rows_above = view.height - 1 - packet.bottom - row;
    for (int column = 0; column < columns; ++column) {
      const int lane = row * kPacketWidth + column;
      store(lane, rows_above * view.width + packet.left + column);
    }
  }
}

// Stores one channel of a frame that has its channels first.
SIMD_INLINE void store_plane(const CameraView& view, const Packet& packet, Ints channel,
                             uint8_t* plane) {
  using Bytes = uint8_t __attribute__((vector_size(kLanes)));
  uint8_t bytes[kLanes];
  store_lanes(bytes, __builtin_convertvector(channel, Bytes));
  const int width = view.width;
  const int rows_above = view.height - 1 - packet.bottom;
  if (packet.left + kPacketWidth > width || rows_above < kPacketHeight - 1) {
    for_each_pixel(view, packet, [&](int lane, size_t pixel) { plane[pixel] = bytes[lane]; });
    return;
  }
  for (int row = 0; row < kPacketHeight; ++row) {
    uint8_t* first = plane + size_t(rows_above - row) * width + packet.left;
    std::memcpy(first, bytes + row * kPacketWidth, kPacketWidth);
  }
}

// Stores the mean of each pixel's samples.
SIMD_INLINE void store_colours(const PreparedScene& scene, const Packet& packet,
                               const Samples& samples, uint8_t* frame) {
  constexpr Vec3 kRounding = {0.5f, 0.5f, 0.5f};
  Vec3s sum = {};
  for (int s = 0; s < scene.pattern.count; ++s) sum = sum + samples.colour[s];
  const Vec3s scaled = sum * broadcast(255.0f / scene.pattern.count) + kRounding;
  const Ints red = to_int(clamp(scaled.x, 0, 255));
  const Ints green = to_int(clamp(scaled.y, 0, 255));
  const Ints blue = to_int(clamp(scaled.z, 0, 255));
  if (scene.format.content == Content::kPlanarColour) {
    const size_t plane = scene.format.pixels();
    store_plane(scene.direct, packet, red, frame);
    store_plane(scene.direct, packet, green, frame + plane);
    store_plane(scene.direct, packet, blue, frame + 2 * plane);
    return;
  }
  int32_t colours[kLanes];
  store_lanes(colours, red | (green << 8) | (blue << 16));
  for_each_pixel(scene.direct, packet, [&](int lane, size_t pixel) {
    for (int channel = 0; channel < 3; ++channel) {
      frame[3 * pixel + channel] = static_cast<uint8_t>(colours[lane] >> (8 * channel));
    }
  });
}

// Depths and labels have one sample in each pixel.

SIMD_INLINE void store_depths(const PreparedScene& scene, const Packet& packet,
                              const Samples& samples, float* frame) {
  for_each_pixel(scene.direct, packet,
                 [&](int lane, size_t pixel) { frame[pixel] = samples.depth[0][lane]; });
}

SIMD_INLINE void store_labels(const PreparedScene& scene, const Packet& packet,
                              const Samples& samples, int32_t* frame) {
  for_each_pixel(scene.direct, packet, [&](int lane, size_t pixel) {
    const int index = samples.object_index[0][lane];
    int32_t* label = frame + 2 * pixel;
    label[0] = index == kNoObject ? -1 : scene.objects[index].geom->objid;
    label[1] = index == kNoObject ? -1 : scene.objects[index].geom->objtype;
  });
}

// Whether the frame already holds the packet whose first pixel is (x, y).
SIMD_INLINE bool is_unchanged(const PreparedScene& scene, int x, int y) {
  if (scene.unchanged_tiles.empty()) return false;
  const auto tile_at = [&](int row) {
    return scene.unchanged_tiles[row / kTileHeight * scene.tile_columns + x / kTileWidth];
  };
  return tile_at(y) && tile_at(std::min(y + kPacketHeight, scene.format.height) - 1);
}

inline void prepare_triangles(PreparedScene& scene, int bottom, int top) {
  if (scene.triangles.clusters.empty()) place(scene.triangles);
  rasterize(scene, bottom, top);
  if (!scene.format.in_colour()) return;
  for (Light& light : scene.lights) {
    const bool is_due = light.casts_shadows && !light.triangles.is_filled;
    if (is_due) find_triangle_casters(scene.triangles.clusters, light);
  }
}

void trace_rows(PreparedScene& scene, int bottom, int top, void* frame) {
  if (!scene.triangles.meshes.empty()) prepare_triangles(scene, bottom, top);

  const CameraView& view = scene.direct;
  Tracer reflection(scene, scene.reflected, nullptr);
  Tracer tracer(scene, view, scene.mirror ? &reflection : nullptr);

  Floats min_depth[kMaxSamples];
  for (Floats& depth : min_depth) depth = broadcast(view.projection.near);
  // Where each lane's pixel lies in its packet.
  const Floats lane_x = to_float(lane_numbers() % kPacketWidth);
  const Floats lane_y = to_float(lane_numbers() / kPacketWidth);

  Samples samples = {};
  for (int y = bottom; y < top; y += kPacketHeight) {
    tracer.begin_row(y);
    for (int x = 0; x < view.width; x += kPacketWidth) {
      if (is_unchanged(scene, x, y)) continue;
      const Packet packet = {x, y, lane_x + float(x), lane_y + float(y)};
      if (scene.format.in_colour()) {
        tracer.find_colours(packet, min_depth, samples);
        store_colours(scene, packet, samples, static_cast<uint8_t*>(frame));
      } else if (scene.format.content == Content::kDepth) {
        tracer.find_hits(packet, min_depth, samples);
        if (scene.haze.plane) add_haze(scene, packet, samples);
        store_depths(scene, packet, samples, static_cast<float*>(frame));
      } else {
        tracer.find_hits(packet, min_depth, samples);
        tracer.identify_meshes(packet, samples);
        store_labels(scene, packet, samples, static_cast<int32_t*>(frame));
      }
    }
  }
}
