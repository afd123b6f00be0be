// One env's scene, ready to be drawn at one size: the head of its record.
//
// A record is one block of memory, which holds all that the shading reads but the texels. It has no
// pointer into itself, so it may be moved. The CPU and the GPU draw from the same bytes.
#pragma once

#include "flat/camera_view.h"
#include "flat/format.h"
#include "flat/light.h"

namespace dmc2gym {

constexpr int kMaxSamples = 4;      // in a pixel
constexpr float kSkyRadius = 0.7f;  // of the far plane's distance

// Where a pixel's samples lie, from its lower left corner.
struct SamplePattern {
  int32_t count;  // 1 or kMaxSamples
  float x[kMaxSamples];
  float y[kMaxSamples];
};

// The mist in which an infinite plane meets the sky. OpenGL paints it on a cone around the camera,
// which widens from the plane up to the sky at the camera's height.
struct Haze {
  Ref<Object> plane;  // null if there is no haze
  float elevation;    // of the camera above the plane
  float radius;       // at the top
  float narrowing;    // the share of that radius which is lost at the plane
  Vec3 colour;
};

struct FlatScene {
  Format format;
  SamplePattern pattern;
  float box_cells;  // along each side of a box, in the grid on which OpenGL lights it
  Span<FlatTexture> textures;
  Span<Object> objects;  // one for each geom, in order
  Span<Light> lights;    // only for a frame in colour
  Ref<FlatTexture> sky;
  Rays sky_rays;            // from the camera to where its rays meet the sky; never parallel
  Ref<FlatTexture> screen;  // takes the place of the sky
  Haze haze;
  CameraView direct;
  CameraView reflected;  // set only if a plane reflects, and then that is its `mirror`
};

// The host's compiler writes a record and NVRTC's code reads it, so they must lay it out alike.
static_assert(sizeof(FlatScene) == 552 && sizeof(FlatTexture) == 136 && sizeof(Object) == 256);
static_assert(sizeof(Light) == 192 && sizeof(Caster) == 40 && sizeof(HitCandidate) == 108);

}  // namespace dmc2gym
