#include "cpu/background.h"

#include <algorithm>
#include <cstddef>
#include <functional>

#include "cpu/prepared_scene.h"

namespace dmc2gym {
namespace {

constexpr size_t kMaxPixels = 1 << 20;     // of a background; a larger frame is seldom drawn again
constexpr size_t kMaxOwnPixels = 1 << 16;  // of one that a single env keeps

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

}  // namespace

BackgroundCache::~BackgroundCache() {
  for (std::atomic<Row*>& page : pages_) delete[] page.load();
}

BackgroundCache::Row& BackgroundCache::row_at(int row) {
  const int page = 31 - __builtin_clz(row + 1);
  const int page_size = 1 << page;
  Row* rows = pages_[page].load();
  if (!rows) {
    auto fresh = std::make_unique<Row[]>(page_size);
    // If another thread has made the page meanwhile, this puts that one in `rows`.
    if (pages_[page].compare_exchange_strong(rows, fresh.get())) rows = fresh.release();
  }
  return rows[row + 1 - page_size];
}

std::shared_ptr<const Background> BackgroundCache::SharedSlot::find(size_t key_hash) {
  if (hash != key_hash) return nullptr;
  const std::lock_guard<std::mutex> hold(lock);
  return background;
}

void BackgroundCache::SharedSlot::keep(std::shared_ptr<const Background> drawn, size_t key_hash) {
  const std::lock_guard<std::mutex> hold(lock);
  background = std::move(drawn);
  hash = key_hash;
}

std::shared_ptr<const Background> BackgroundCache::find(const Scene& scene, int row,
                                                        const Format& format,
                                                        TraceRows trace_rows) {
  if (!format.in_colour() || !scene.meshes.empty() || format.pixels() > kMaxPixels) return nullptr;
  const bool channels_last = format.content == Content::kColour;
  const auto& geoms = scene.geoms;
  const bool has_walls = std::any_of(geoms.begin(), geoms.end(), std::mem_fn(&GeomRecord::is_wall));
  Row& env = row_at(row);
  const std::lock_guard<std::mutex> hold(env.lock);

  for (const Layers layers : {kWalls, kPlanes, kSky}) {
    if (layers == kWalls && !has_walls) continue;
    std::string key = cache_key(scene, format, layers);
    const auto fits = [&](const std::shared_ptr<const Background>& background) {
      return background && background->key == key;
    };
    OwnSlot& own = env.slots[layers][channels_last];
    std::shared_ptr<const Background> background = own.latest.lock();
    if (fits(background)) return background;

    SharedSlot& shared = shared_[layers][channels_last];
    const size_t hash = std::hash<std::string>()(key);
    const bool may_own = layers != kWalls && format.pixels() <= kMaxOwnPixels;
    background = shared.find(hash);
    if (!fits(background)) {
      const bool asked_again = shared.last_missed == hash || (may_own && own.last_missed == hash);
      own = {};
      own.last_missed = asked_again ? 0 : hash;
      shared.last_missed.store(own.last_missed, std::memory_order_relaxed);
      if (!asked_again) continue;
      background = draw_background(scene, format, trace_rows, std::move(key), layers);
      shared.keep(background, hash);
    }
    own.latest = background;
    own.kept = may_own ? background : nullptr;
    return background;
  }
  return nullptr;
}

}  // namespace dmc2gym
