// `trace_rows` for one instruction set: from a prepared scene to the bytes of a frame.

using Scratch = PreparedScene;

// Each of these builds on those before it. gpu/draw_pixel.h has the same list for the GPU.
#include "cpu/lanes.h"
#include "shading/vectors.h"
#include "cpu/memory.h"
#include "cpu/lane_queue.h"
#include "triangles/simd_placing.h"
#include "triangles/simd_triangles.h"
#include "triangles/simd_raster.h"
#include "triangles/simd_triangle_shadows.h"
#include "shading/samples.h"
#include "shading/shapes.h"
#include "shading/sampling.h"
#include "shading/wrapping.h"
#include "shading/surfaces.h"
#include "shading/lighting.h"
#include "cpu/lit_triangles.h"
#include "triangles/simd_mesh_surfaces.h"
#include "triangles/simd_mesh_tracer.h"
#include "shading/primitives.h"
#include "shading/sky.h"
#include "shading/tracer.h"
#include "shading/pixels.h"
#include "cpu/frames.h"
#include "cpu/packet_shader.h"

inline void prepare_triangles(const FlatScene& scene, Meshes& meshes, int bottom, int top) {
  if (meshes.clusters.empty()) place(meshes);
  rasterize(scene, meshes, bottom, top);
  for (const Light& light : scene.lights) {
    TriangleShadows& grid = meshes.shadows[scene.lights.index_of(light)];
    if (light.casts_shadows && !grid.is_filled) find_triangle_casters(meshes.clusters, light, grid);
  }
}

// Calls `draw(packet, is_over_sky)` for each packet that the frame doesn't hold already.
template <typename Draw>
SIMD_INLINE void for_each_packet(PreparedScene& prepared, int bottom, int top, Draw draw) {
  const Format format = prepared.record.scene().format;
  // Where each lane's pixel lies in its packet.
  const Floats lane_x = to_float(lane_numbers() % kPacketWidth);
  const Floats lane_y = to_float(lane_numbers() / kPacketWidth);

  for (int y = bottom; y < top; y += kPacketHeight) {
    // A packet touches two rows of tiles at most.
    const auto tiles_at = [&](int row) {
      return &prepared.tiles[row / kTileHeight * tile_columns(format)];
    };
    const uint8_t* lower = tiles_at(y);
    const uint8_t* upper = tiles_at(std::min(y + kPacketHeight, format.height) - 1);

    for (int x = 0; x < format.width; x += kPacketWidth) {
      const int flags = lower[x / kTileWidth] | upper[x / kTileWidth];
      if (!(flags & kChanged)) continue;
      draw(Packet{x, y, lane_x + float(x), lane_y + float(y)}, !(flags & kNotJustSky));
    }
  }
}

template <int kSamples>
SIMD_OFTEN void shade_rows(const Sight& sight, int bottom, int top, void* frame) {
  PacketShader<kSamples> shader(sight, static_cast<uint8_t*>(frame));
  for_each_packet(sight.scratch, bottom, top,
                  [&](const Packet& packet, bool is_over_sky)
                      SIMD_LAMBDA { shader.draw(packet, is_over_sky); });
  shader.finish();
}

void trace_rows(PreparedScene& prepared, int bottom, int top, void* frame) {
  const FlatScene& scene = prepared.record.scene();
  const Sight sight = {scene, scene.direct, prepared};
  if (!prepared.meshes.empty()) prepare_triangles(scene, prepared.meshes, bottom, top);

  if (scene.format.content == Content::kDepth) {
    for_each_packet(prepared, bottom, top, [&](const Packet& packet, bool) SIMD_LAMBDA {
      store_depths(scene.format, packet, pixel_depths(sight, packet), static_cast<float*>(frame));
    });
  } else if (scene.format.content == Content::kSegmentation) {
    for_each_packet(prepared, bottom, top, [&](const Packet& packet, bool) SIMD_LAMBDA {
      store_labels(sight, packet, pixel_hits(sight, packet), static_cast<int32_t*>(frame));
    });
  } else if (scene.pattern.count == 1) {
    shade_rows<1>(sight, bottom, top, frame);
  } else {
    shade_rows<kMaxSamples>(sight, bottom, top, frame);
  }
}
