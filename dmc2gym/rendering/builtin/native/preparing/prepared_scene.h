// One scene, made ready to be drawn at one size.
#pragma once

#include <vector>

#include "preparing/camera_view.h"
#include "flat/format.h"
#include "preparing/light.h"

namespace dmc2gym {

// A tile is the unit in which a cached background is reused. A packet touches two at most.
constexpr int kTileWidth = 4;
constexpr int kTileHeight = 2;

constexpr float kSkyRadius = 0.7f;  // of the far plane's distance

// The mist in which an infinite plane meets the sky. OpenGL paints it on a cone around the camera,
// which widens from the plane up to the sky at the camera's height.
struct Haze {
  const Object* plane = nullptr;  // null if there is no haze
  float elevation;                // of the camera above the plane
  float radius;                   // at the top
  float narrowing;                // the share of that radius which is lost at the plane
  Vec3 colour;
};

// Each thread keeps one, and reuses its memory from frame to frame.
struct PreparedScene {
  void prepare(const Scene& scene, const Format& format);

  Format format = {};
  SamplePattern pattern = {};
  float box_cells = 1;          // as in Settings
  std::vector<Object> objects;  // one for each geom, in order
  std::vector<Light> lights;    // set only for a frame in colour
  Triangles triangles;
  const Texture* sky = nullptr;
  Rays sky_rays;  // from the camera to where its rays meet the sky; never parallel
  const Texture* screen = nullptr;  // takes the place of the sky
  const Mat3* palette = nullptr;    // of the sky or the screen
  Haze haze;
  const Object* mirror = nullptr;  // the reflective plane, if there is one
  CameraView direct;
  CameraView reflected;  // set only if there is a mirror

  // Whether the frame already holds each tile, row by row from the bottom. Empty if it holds none.
  std::vector<char> unchanged_tiles;
  int tile_columns = 0;
};

// Each is a TraceRows, which cpu/rows.h defines.
namespace portable {
void trace_rows(PreparedScene& scene, int bottom, int top, void* frame);
}

#if defined(__x86_64__)
namespace avx2 {
void trace_rows(PreparedScene& scene, int bottom, int top, void* frame);
}
namespace avx512 {
void trace_rows(PreparedScene& scene, int bottom, int top, void* frame);
}
#endif

}  // namespace dmc2gym
