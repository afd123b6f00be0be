// A light, with what may cast its shadows.
#pragma once

#include <cstdint>
#include <vector>

#include "object.h"
#include "triangle.h"

namespace dmc2gym {

// The triangles that a light sees, sorted into the cells of a grid over its view.
class TriangleShadows {
 public:
  void build(const Projection& projection, const Rectangle& view,
             const std::vector<const Object*>& objects);
  bool empty() const { return casters_.empty(); }
  // Whether a triangle lies before `depth` at (x, y), which are in texels of OpenGL's shadow map.
  bool hides(float x, float y, float depth) const;

 private:
  static constexpr int kCells = 128;  // along each side

  struct Caster {
    Rectangle bounds;
    float nearest;
    int32_t corners[3];
  };

  int column_of(float x) const { return int(limit((x - area_.left) * scale_x_, 0, kCells - 1)); }
  int row_of(float y) const { return int(limit((y - area_.bottom) * scale_y_, 0, kCells - 1)); }

  Projection projection_;
  Rectangle area_;
  float scale_x_ = 0, scale_y_ = 0;
  std::vector<ProjectedVertex> vertices_;
  std::vector<Caster> casters_;
  std::vector<size_t> cell_starts_;
  std::vector<int32_t> cell_casters_;
};

struct Lamp {
  struct Caster {
    const Object* object;
    Rectangle bounds;
    bool around_light;  // its near side may be out of the light's view, and its far side in it
  };

  void prepare(const Light& light, const Settings& settings, const Projection& camera,
               const std::vector<Object>& objects);

  bool directional, casts_shadows, attenuates;
  Vec3 position, direction, attenuation, ambient, diffuse, specular;
  float cutoff_cosine, exponent;

  // As with OpenGL's shadow map, shadows fall only inside this view.
  Projection projection;
  Rectangle view, casters_bounds;
  std::vector<Caster> casters;
  TriangleShadows triangles;
};

}  // namespace dmc2gym
