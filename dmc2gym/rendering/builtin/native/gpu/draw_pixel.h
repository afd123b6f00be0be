// The shading, compiled for a thread that draws one pixel.
#pragma once

#include "flat/scene.h"

namespace dmc2gym::gpu {

struct Scratch {};

// Each of these builds on those before it. cpu/rows.h has the same list for the CPU.
#include "gpu/lanes.h"
#include "shading/vectors.h"
#include "gpu/lane_queue.h"
#include "shading/samples.h"

// A scene that has triangles is never sent to the GPU.
inline Mask behind_triangles(const Sight&, const Light&, Floats, Floats, Floats, Mask) {
  return false;
}
inline bool has_triangles(const Sight&, const Packet&) { return false; }
template <int kSamples>
inline void find_mesh_hits(const Sight&, const Packet&, Samples<kSamples>&) {}
template <int kSamples>
inline void shade_meshes(const Sight&, const Packet&, Samples<kSamples>&) {}
template <int kSamples>
inline void blend_mesh(const Sight&, const Object&, int, const Packet&, Samples<kSamples>&) {}

#include "shading/shapes.h"
#include "shading/sampling.h"
#include "shading/wrapping.h"
#include "shading/surfaces.h"
#include "shading/lighting.h"

SIMD_INLINE Vec3s shade_on_plane(const Sight& sight, const Object& plane, Surface<3>& surface,
                                 const GridTriangle& triangle, Mask active) {
  place_corners(surface, plane, triangle);
  return shade(sight, plane, surface, active);
}

#include "shading/primitives.h"
#include "shading/sky.h"
#include "shading/tracer.h"
#include "shading/pixels.h"

template <int kSamples>
SIMD_INLINE Channels pixel_colour(const Sight& sight, const Packet& pixel) {
  Samples<kSamples> samples;
  look_from_camera(sight, pixel, samples);
  find_colours</*kInMirror=*/false>(sight, pixel, PlainColours(), samples);
  return mean_colour(samples);
}

// `y` counts from the bottom of the frame, whose rows are stored from the top.
SIMD_INLINE void draw_pixel(const FlatScene& scene, int x, int y, uint8_t* frame) {
  Scratch scratch;
  const Sight sight = {scene, scene.direct, scratch};
  const Packet pixel = {x, y, float(x), float(y)};
  const Format& format = scene.format;
  const size_t index = size_t(format.height - 1 - y) * format.width + x;

  if (format.content == Content::kDepth) {
    reinterpret_cast<float*>(frame)[index] = pixel_depths(sight, pixel).value;
  } else if (format.content == Content::kSegmentation) {
    const int seen = pixel_hits(sight, pixel);
    const Object* object = seen == kNothing ? nullptr : &*scene.direct.opaque.all[seen].object;
    store_label(object, reinterpret_cast<int32_t*>(frame) + 2 * index);
  } else {
    const Channels colour = scene.pattern.count == 1 ? pixel_colour<1>(sight, pixel)
                                                     : pixel_colour<kMaxSamples>(sight, pixel);
    const bool is_planar = format.content == Content::kPlanarColour;
    const size_t channel_stride = is_planar ? format.pixels() : 1;
    uint8_t* red = frame + (is_planar ? index : 3 * index);
    red[0] = uint8_t(colour.red);
    red[channel_stride] = uint8_t(colour.green);
    red[2 * channel_stride] = uint8_t(colour.blue);
  }
}

}  // namespace dmc2gym::gpu
