// A light, with what may cast its shadows.
#pragma once

#include <vector>

#include "preparing/object.h"
#include "triangles/triangle_shadows.h"

namespace dmc2gym {

inline bool shines(const LightRecord& light) {
  return light.type == kSpot || light.type == kDirectional;
}

struct Light {
  // A primitive that the light sees.
  struct Caster {
    const Object* object;
    Rectangle bounds;   // in the shadow map
    bool around_light;  // its near side may be out of the light's view, and its far side in it
  };

  void prepare(const LightRecord& record, const Settings& settings, const Projection& camera,
               const std::vector<Object>& objects);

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
  Rectangle casters_bounds;
  std::vector<Caster> casters;
  TriangleShadows triangles;

 private:
  void find_casters(const std::vector<Object>& objects);
};

}  // namespace dmc2gym
