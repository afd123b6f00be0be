// A light, with what may cast its shadows.
#pragma once

#include "flat/object.h"
#include "flat/projection.h"

namespace dmc2gym {

constexpr int kMaxLights = 8;  // as in OpenGL

// A primitive that a light sees.
struct Caster {
  Outline outline;  // in the shadow map
  Ref<Object> object;
  bool around_light;  // its near side may be out of the light's view, and its far side in it
};

// A grid over the shadow map, whose outermost cells reach out without end.
struct ShadowGrid {
  static constexpr int kSide = 16;  // cells

  // A bit for each of 32 casters that reaches a column of cells, or a row.
  struct Group {
    static constexpr int kSize = 32;

    int32_t by_column[kSide];
    int32_t by_row[kSide];
  };

  float left, bottom;      // in texels
  float scale_x, scale_y;  // cells per texel
  Span<Group> groups;
};

struct Light {
  bool directional;  // else it is a spot
  bool casts_shadows;
  bool attenuates;
  Vec3 position;
  Vec3 direction;
  Vec3 attenuation;  // constant, linear and quadratic
  Vec3 ambient;
  Vec3 diffuse;
  Vec3 specular;
  float cutoff_cosine;
  float exponent;

  // The rest is set only if it casts shadows. No shadow map is drawn, but these are in the texels
  // of OpenGL's, because its shadows fall only inside the map.
  Projection projection;
  Rectangle shadow_map;
  Span<Caster> casters;
  ShadowGrid grid;
};

}  // namespace dmc2gym
