#include "backdrop.h"

#include <cstddef>

namespace dmc2gym {
namespace {

constexpr size_t kMaxPixels = 1 << 20;  // of a backdrop; a larger frame is seldom drawn again
constexpr float kShadowMargin = 2;      // pixels

template <typename Value>
void append(std::string& key, const Value& value, size_t size = sizeof(Value)) {
  key.append(reinterpret_cast<const char*>(&value), size);
}

std::string key_of(const Scene& scene, const Format& format, bool with_planes) {
  std::string key;
  const auto append_texture = [&](int index) {
    append(key, index < 0 ? nullptr : scene.textures[index].get());
  };
  append(key, format);
  append(key, scene.settings.multisample);
  append_texture(scene.settings.skybox);
  for (Camera eye : scene.eyes) {
    if (!with_planes) std::fill_n(eye.pos, 3, 0.0f);
    append(key, eye);
  }
  if (!with_planes) return key;
  append(key, scene.settings.shadow_size);
  append(key, scene.settings.shadow_clip);
  append(key, scene.settings.shadow_scale);
  append(key, scene.lights.size());
  // The sizes leave out the padding at the structs' ends.
  for (const Light& light : scene.lights) append(key, light, offsetof(Light, castshadow) + 1);
  for (const Geom& geom : scene.geoms) {
    if (geom.type != kPlane) continue;
    append(key, geom, offsetof(Geom, castshadow) + 1);
    append_texture(geom.texid);
  }
  return key;
}

std::shared_ptr<const Backdrop> draw_backdrop(const Scene& scene, const Format& format, Kernel kernel,
                                              std::string key, bool with_planes) {
  Scene bare = scene;
  bare.geoms.clear();
  for (const Geom& geom : scene.geoms) {
    if (with_planes && geom.type == kPlane) bare.geoms.push_back(geom);
  }
  auto backdrop = std::make_shared<Backdrop>(
      Backdrop{std::move(key), with_planes, scene.textures, std::vector<char>(format.bytes())});
  Stage stage;
  stage.prepare(bare, format);
  kernel(stage, 0, format.height, backdrop->picture.data());
  return backdrop;
}

Rectangle padded(const Rectangle& area, float margin) {
  return {area.left - margin, area.right + margin, area.bottom - margin, area.top + margin};
}

// Where in the picture `caster` may darken `plane`.
Rectangle shadow_bounds(const Lamp& lamp, const Object& caster, const Object& plane,
                        const Projection& camera) {
  const Rectangle everywhere = {-kInfinity, kInfinity, -kInfinity, kInfinity};
  Rectangle bounds;
  float first_slope = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 offset = {corner & 1 ? caster.size.x : -caster.size.x,
                         corner & 2 ? caster.size.y : -caster.size.y,
                         corner & 4 ? caster.size.z : -caster.size.z};
    const Vec3 point = caster.centre + caster.axes.transposed_times(offset);
    const Vec3 ray = lamp.directional ? lamp.direction : point - lamp.position;
    const float slope = dot(ray, plane.axes.z);
    if (corner == 0) first_slope = slope;
    if (!(slope * first_slope > 0) || std::abs(slope) < 0.01f * length(ray)) return everywhere;
    const Vec3 seen = camera.apply(point + ray * (dot(plane.centre - point, plane.axes.z) / slope));
    if (!(seen.z > camera.near)) return everywhere;
    bounds.add(seen.x / seen.z, seen.y / seen.z);
  }
  return padded(bounds, kShadowMargin);
}

Rectangle area_of(const Sighting& sighting) {
  return {float(sighting.left), sighting.right - 1.0f, float(sighting.bottom), sighting.top - 1.0f};
}

}  // namespace

std::shared_ptr<const Backdrop> Backdrops::find(const Scene& scene, const Format& format,
                                                Kernel kernel) {
  if (!format.in_colour() || !scene.meshes.empty() || format.pixels() > kMaxPixels) return nullptr;
  for (const bool with_planes : {true, false}) {
    std::string key = key_of(scene, format, with_planes);
    const std::lock_guard<std::mutex> hold(lock_);
    Slot& slot = slots_[with_planes][format.content == Content::kColour];
    if (slot.backdrop && slot.backdrop->key == key) return slot.backdrop;
    if (slot.last_missed == key) {
      slot.last_missed.clear();
      return slot.backdrop = draw_backdrop(scene, format, kernel, std::move(key), with_planes);
    }
    slot.last_missed = std::move(key);
  }
  return nullptr;
}

void find_unchanged_tiles(Stage& stage, const Backdrop& backdrop) {
  const Viewpoint& view = stage.direct;
  const int columns = (view.width + kTileWidth - 1) / kTileWidth;
  stage.tile_columns = columns;
  stage.unchanged.assign(columns * ((view.height + kTileHeight - 1) / kTileHeight), true);
  const auto mark = [&](const Rectangle& area) {
    if (area.empty()) return;
    const int first = int(area.left) / kTileWidth, last = int(area.right) / kTileWidth;
    for (int row = int(area.bottom) / kTileHeight; row <= int(area.top) / kTileHeight; ++row) {
      std::fill_n(&stage.unchanged[row * columns + first], last - first + 1, false);
    }
  };
  const auto is_new = [&](const Object& object) {
    return !backdrop.has_planes || object.shape != kPlane;
  };
  const auto for_each_sighting = [](const Viewpoint& from, auto&& visit) {
    for (const Sighting& sighting : from.solid) visit(sighting);
    for (const Sighting& sighting : from.see_through) visit(sighting);
  };

  for_each_sighting(view, [&](const Sighting& sighting) {
    const Object& object = *sighting.object;
    if (is_new(object)) return mark(area_of(sighting));
    if (&object == stage.mirror) {
      for_each_sighting(stage.mirrored, [&](const Sighting& image) {
        if (is_new(*image.object)) mark(area_of(image).within(area_of(sighting)));
      });
    }
    for (const Lamp& lamp : stage.lamps) {
      if (!lamp.casts_shadows) continue;
      const Rectangle lit = object.bounds_in(lamp.projection);
      for (const Lamp::Caster& caster : lamp.casters) {
        if (!is_new(*caster.object) || caster.bounds.within(lit).empty()) continue;
        mark(area_of(sighting).within(shadow_bounds(lamp, *caster.object, object, view.projection)));
      }
    }
  });
}

}  // namespace dmc2gym
