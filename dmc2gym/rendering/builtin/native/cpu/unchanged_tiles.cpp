// Where a frame may differ from its background.

#include "cpu/background.h"
#include "cpu/prepared_scene.h"
#include "preparing/outline.h"

namespace dmc2gym {
namespace {

constexpr float kShadowMargin = 2;     // pixels
constexpr float kTexelMargin = 1;      // of a shadow map
constexpr float kGrazingSine = 0.01f;  // light this flat to a plane may throw a shadow anywhere

bool is_among(Layers layers, const Object& object) {
  return (layers >= kPlanes && object.shape == kPlane) || (layers >= kWalls && object.is_wall);
}

Rectangle padded(const Rectangle& area, float margin) {
  return {area.left - margin, area.right + margin, area.bottom - margin, area.top + margin};
}

// Where in the frame `caster` may darken `plane`: around the shadows of its bounding box's corners.
Rectangle shadow_bounds(const Light& light, const Object& caster, const Object& plane,
                        const Projection& camera) {
  const Rectangle everywhere = {-kInfinity, kInfinity, -kInfinity, kInfinity};
  const Vec3 normal = plane.axes.z;
  Rectangle bounds;
  float first_slope = 0;
  for (int corner = 0; corner < 8; ++corner) {
    // Each bit of `corner` picks one end of an axis.
    const Vec3 offset = {corner & 1 ? caster.size.x : -caster.size.x,
                         corner & 2 ? caster.size.y : -caster.size.y,
                         corner & 4 ? caster.size.z : -caster.size.z};
    const Vec3 point = caster.centre + caster.axes.transposed_times(offset);
    const Vec3 ray = light.directional ? light.direction : point - light.position;

    // If some rays run towards the plane and others away, the shadow has no end.
    const float slope = dot(ray, normal);
    if (corner == 0) first_slope = slope;
    const bool runs_the_same_way = slope * first_slope > 0;
    const bool grazes = std::abs(slope) < kGrazingSine * length(ray);
    if (!runs_the_same_way || grazes) return everywhere;

    const Vec3 shadow = point + ray * (dot(plane.centre - point, normal) / slope);
    const Vec3 clip = camera.to_clip(shadow);
    if (!(clip.z > camera.near)) return everywhere;
    const float divisor = camera.parallel ? 1 : clip.z;
    bounds.add(clip.x / divisor, clip.y / divisor);
  }
  return padded(bounds, kShadowMargin);
}

// `area` runs from its first pixel to its last, and must lie inside the frame.
void mark(PreparedScene& prepared, const Rectangle& area, TileFlags flag) {
  if (area.empty()) return;
  const int columns = tile_columns(prepared.record.scene().format);
  const int first_column = int(area.left) / kTileWidth;
  const int last_column = int(area.right) / kTileWidth;
  const int first_row = int(area.bottom) / kTileHeight;
  const int last_row = int(area.top) / kTileHeight;
  for (int row = first_row; row <= last_row; ++row) {
    uint8_t* tiles = &prepared.tiles[row * columns];
    for (int column = first_column; column <= last_column; ++column) tiles[column] |= flag;
  }
}

template <typename Visit>
void for_each_candidate(const CameraView& view, Visit&& visit) {
  for (const HitCandidate& candidate : view.opaque.all) visit(candidate);
  for (const HitCandidate& candidate : view.transparent.all) visit(candidate);
}

// The next two mark what falls on a plane or a wall of the background, which holds the reflections
// and shadows of its own `layers` already.

void mark_reflections(PreparedScene& prepared, const HitCandidate& mirror, Layers layers) {
  for_each_candidate(prepared.record.scene().reflected, [&](const HitCandidate& image) {
    if (is_among(layers, *image.object)) return;
    mark(prepared, image.pixels.bounds.intersect(mirror.pixels.bounds), kChanged);
  });
}

void mark_shadows(PreparedScene& prepared, const HitCandidate& candidate, Layers layers) {
  const FlatScene& scene = prepared.record.scene();
  const Object& surface = *candidate.object;
  for (const Light& light : scene.lights) {
    if (!light.casts_shadows) continue;
    const Rectangle lit = padded(bounds_of_box(surface, light.projection), kTexelMargin);
    for (const Caster& caster : light.casters) {
      if (is_among(layers, *caster.object) || caster.outline.bounds.intersect(lit).empty())
        continue;
      Rectangle shadow = candidate.pixels.bounds;
      if (surface.shape == kPlane) {
        shadow = shadow.intersect(
            shadow_bounds(light, *caster.object, surface, scene.direct.projection));
      }
      mark(prepared, shadow, kChanged);
    }
  }
}

}  // namespace

void find_unchanged_tiles(PreparedScene& prepared, const Background& background) {
  const FlatScene& scene = prepared.record.scene();
  const Layers layers = background.layers;
  const bool lacks_haze = scene.haze.plane && layers == kSky;
  // A palette gives colours that the frame's bytes would round.
  const Ref<FlatTexture>& backdrop = scene.sky ? scene.sky : scene.screen;
  const bool is_exact = backdrop && !backdrop->has_palette && !scene.haze.plane;
  const uint8_t flags = (lacks_haze ? kChanged : 0) | (is_exact ? 0 : kNotJustSky);
  std::fill(prepared.tiles.begin(), prepared.tiles.end(), flags);

  for_each_candidate(scene.direct, [&](const HitCandidate& candidate) {
    if (!is_among(layers, *candidate.object)) {
      mark(prepared, candidate.pixels.bounds, kChanged);
      return;
    }
    mark(prepared, candidate.pixels.bounds, kNotJustSky);
    if (scene.reflected.mirror.is(*candidate.object)) mark_reflections(prepared, candidate, layers);
    mark_shadows(prepared, candidate, layers);
  });
}

}  // namespace dmc2gym
