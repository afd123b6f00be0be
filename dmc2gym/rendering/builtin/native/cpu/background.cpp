#include "cpu/background.h"

#include <algorithm>
#include <cstddef>
#include <functional>

#include "preparing/prepared_scene.h"

namespace dmc2gym {
namespace {

constexpr size_t kMaxPixels = 1 << 20;     // of a background; a larger frame is seldom drawn again
constexpr size_t kMaxOwnPixels = 1 << 16;  // of one that a single env keeps
constexpr float kShadowMargin = 2;         // pixels
constexpr float kTexelMargin = 1;          // of a shadow map
constexpr float kGrazingSine = 0.01f;      // light this flat to a plane may throw a shadow anywhere

// These sizes leave out the padding at the structs' ends, whose bytes are arbitrary.
constexpr size_t kLightBytes = offsetof(LightRecord, castshadow) + 1;
constexpr size_t kGeomBytes = offsetof(GeomRecord, castshadow) + 1;
constexpr size_t kUsualKeyBytes = 1024;

template <typename Value>
void append_bytes(std::string& key, const Value& value, size_t size = sizeof(Value)) {
  key.append(reinterpret_cast<const char*>(&value), size);
}

bool is_among(Layers layers, const GeomRecord& geom) {
  return (layers >= kPlanes && geom.type == kPlane) || (layers >= kWalls && geom.is_wall());
}

std::string cache_key(const Scene& scene, const Format& format, Layers layers) {
  const bool with_planes = layers >= kPlanes;
  std::string key;
  key.reserve(kUsualKeyBytes);
  const auto append_texture = [&](int index) {
    const Texture* texture = scene.texture_at(index);
    const Mat3* palette = scene.palette_at(index);
    append_bytes(key, texture ? texture->id : 0);
    append_bytes(key, palette != nullptr);
    if (palette) append_bytes(key, *palette);
  };
  append_bytes(key, format);
  append_bytes(key, scene.settings.multisample);
  append_texture(scene.screen);
  append_texture(scene.settings.skybox);
  if (!with_planes && scene.settings.skybox < 0) return key;  // it looks the same to any camera

  for (CameraRecord eye : scene.eyes) {
    if (!with_planes) std::fill_n(eye.pos, 3, 0.0f);  // the sky looks the same from everywhere
    append_bytes(key, eye);
  }
  if (!with_planes) return key;

  append_bytes(key, scene.settings.reflection);
  append_bytes(key, scene.settings.cull_face);
  append_bytes(key, scene.settings.box_cells);
  append_bytes(key, scene.settings.texture_from_corner);
  append_bytes(key, scene.settings.haze);
  append_bytes(key, scene.settings.haze_colour);
  append_bytes(key, scene.settings.shadow_size);
  append_bytes(key, scene.settings.shadow_clip);
  append_bytes(key, scene.settings.shadow_scale);
  append_bytes(key, scene.lights.size());
  for (const LightRecord& light : scene.lights) append_bytes(key, light, kLightBytes);
  for (const GeomRecord& geom : scene.geoms) {
    if (!is_among(layers, geom)) continue;
    append_bytes(key, geom, kGeomBytes);
    append_texture(geom.texid);
  }
  return key;
}

std::shared_ptr<const Background> draw_background(const Scene& scene, const Format& format,
                                                  TraceRows trace_rows, std::string key,
                                                  Layers layers) {
  Scene bare = scene;
  bare.geoms.clear();
  bare.meshes.clear();
  for (const GeomRecord& geom : scene.geoms) {
    if (is_among(layers, geom)) bare.geoms.push_back(geom);
  }
  PreparedScene prepared;
  prepared.prepare(bare, format);

  auto background = std::make_shared<Background>();
  background->key = std::move(key);
  background->layers = layers;
  background->frame.resize(format.bytes());
  trace_rows(prepared, 0, format.height, background->frame.data());
  return background;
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

// From its first pixel to its last.
Rectangle area_of(const HitCandidate& candidate) {
  return {float(candidate.left), candidate.right - 1.0f, float(candidate.bottom),
          candidate.top - 1.0f};
}

// `area` must lie inside the frame.
void mark_changed(PreparedScene& scene, const Rectangle& area) {
  if (area.empty()) return;
  const int first_column = int(area.left) / kTileWidth;
  const int last_column = int(area.right) / kTileWidth;
  const int first_row = int(area.bottom) / kTileHeight;
  const int last_row = int(area.top) / kTileHeight;
  for (int row = first_row; row <= last_row; ++row) {
    char* tiles = &scene.unchanged_tiles[row * scene.tile_columns];
    std::fill(tiles + first_column, tiles + last_column + 1, false);
  }
}

template <typename Visit>
void for_each_candidate(const CameraView& view, Visit&& visit) {
  for (const HitCandidate& candidate : view.opaque) visit(candidate);
  for (const HitCandidate& candidate : view.transparent) visit(candidate);
}

// The next two mark what falls on a plane or a wall of the background, which holds the reflections
// and shadows of its own `layers` already.

void mark_reflections(PreparedScene& scene, const HitCandidate& mirror, Layers layers) {
  for_each_candidate(scene.reflected, [&](const HitCandidate& image) {
    if (is_among(layers, *image.object->geom)) return;
    mark_changed(scene, area_of(image).intersect(area_of(mirror)));
  });
}

void mark_shadows(PreparedScene& scene, const HitCandidate& candidate, Layers layers) {
  const Object& surface = *candidate.object;
  for (const Light& light : scene.lights) {
    if (!light.casts_shadows) continue;
    const Rectangle lit = padded(surface.bounds_in(light.projection), kTexelMargin);
    for (const Light::Caster& caster : light.casters) {
      if (is_among(layers, *caster.object->geom) || caster.bounds.intersect(lit).empty()) continue;
      Rectangle shadow = area_of(candidate);
      if (surface.shape == kPlane) {
        shadow = shadow.intersect(
            shadow_bounds(light, *caster.object, surface, scene.direct.projection));
      }
      mark_changed(scene, shadow);
    }
  }
}

}  // namespace

std::shared_ptr<const Background> BackgroundCache::find(const Scene& scene, int row,
                                                        const Format& format,
                                                        TraceRows trace_rows) {
  if (!format.in_colour() || !scene.meshes.empty() || format.pixels() > kMaxPixels) return nullptr;
  const bool channels_last = format.content == Content::kColour;
  const auto& geoms = scene.geoms;
  const bool has_walls = std::any_of(geoms.begin(), geoms.end(), std::mem_fn(&GeomRecord::is_wall));
  for (const Layers layers : {kWalls, kPlanes, kSky}) {
    if (layers == kWalls && !has_walls) continue;
    std::string key = cache_key(scene, format, layers);
    const size_t hash = std::hash<std::string>()(key);
    std::unique_lock<std::mutex> hold(lock_);
    if (by_row_.size() <= size_t(row)) by_row_.resize(row + 1);
    Slot& shared = shared_.at[layers][channels_last];
    const bool may_own = layers != kWalls && format.pixels() <= kMaxOwnPixels;
    Slot& own = may_own ? by_row_[row].at[layers][channels_last] : shared;
    for (const Slot* slot : {&shared, &own}) {
      if (!slot->background || slot->background->key != key) continue;
      own.background = slot->background;
      return own.background;
    }

    if (&own != &shared) own.background = nullptr;
    const bool asked_again = shared.last_missed == hash || own.last_missed == hash;
    shared.last_missed = asked_again ? 0 : hash;
    own.last_missed = shared.last_missed;
    if (!asked_again) continue;

    hold.unlock();
    auto background = draw_background(scene, format, trace_rows, std::move(key), layers);
    hold.lock();
    shared.background = background;
    own.background = background;
    return background;
  }
  return nullptr;
}

void find_unchanged_tiles(PreparedScene& scene, const Background& background) {
  const int tile_rows = (scene.format.height + kTileHeight - 1) / kTileHeight;
  scene.tile_columns = (scene.format.width + kTileWidth - 1) / kTileWidth;
  const bool lacks_haze = scene.haze.plane && background.layers == kSky;
  scene.unchanged_tiles.assign(tile_rows * scene.tile_columns, !lacks_haze);

  for_each_candidate(scene.direct, [&](const HitCandidate& candidate) {
    if (!is_among(background.layers, *candidate.object->geom)) {
      mark_changed(scene, area_of(candidate));
      return;
    }
    if (candidate.object == scene.mirror) mark_reflections(scene, candidate, background.layers);
    mark_shadows(scene, candidate, background.layers);
  });
}

}  // namespace dmc2gym
