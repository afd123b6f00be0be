#include "scene/scenery.h"

#include <stdexcept>
#include <string>

namespace dmc2gym {

Pictures::Pictures(const PictureArrays& arrays)
    : arrays_(arrays),
      first_id_(Texture::new_ids(uint64_t(arrays.count) * Texture::kKindCount)),
      rows_(arrays.rows),
      in_use_(arrays.count) {}

int Pictures::shown_by(int row) const {
  if (row >= arrays_.rows) {
    throw std::invalid_argument("shown has no entry for env " + std::to_string(row) + ".");
  }
  const int index = arrays_.shown[row];
  if (index < -1 || index >= arrays_.count) {
    throw std::invalid_argument("Env " + std::to_string(row) + " shows picture " +
                                std::to_string(index) + ", but the bank has " +
                                std::to_string(arrays_.count) + ".");
  }
  return index;
}

std::shared_ptr<Texture> Pictures::texture_for(int row, Texture::Kind kind) {
  const int index = shown_by(row);
  const uint64_t id = index < 0 ? 0 : first_id_ + uint64_t(index) * Texture::kKindCount + kind;
  Row& own = rows_[row];
  const std::lock_guard<std::mutex> hold_row(own.lock);
  if (id == own.last_id && (own.kept || index < 0)) return own.kept;

  std::unique_lock<std::mutex> hold(lock_);
  if (index < 0) {
    keep(own, nullptr);
    own.last_id = 0;
    return nullptr;
  }

  std::shared_ptr<Texture> texture = in_use_[index].lock();
  if (!texture || texture->id != id) {
    hold.unlock();
    texture = build(index, kind, id);
    hold.lock();
    in_use_[index] = texture;
    latest_ = texture;
  }
  keep(own, own.last_id == id ? texture : nullptr);
  own.last_id = id;
  return texture;
}

void Pictures::keep(Row& row, std::shared_ptr<Texture> texture) {
  if (row.kept && --keepers_[row.kept->id] == 0) keepers_.erase(row.kept->id);
  row.kept = nullptr;
  if (!texture) return;
  const size_t bytes = sizeof(uint32_t) * arrays_.height * arrays_.width;
  const bool has_room = keepers_.empty() || (keepers_.size() + 1) * bytes <= kMaxKeptBytes;
  if (!has_room && !keepers_.count(texture->id)) return;
  ++keepers_[texture->id];
  row.kept = std::move(texture);
}

std::optional<Mat3> Pictures::palette_for(int row) const {
  if (!arrays_.palettes) return std::nullopt;
  const float* palette = arrays_.palettes + size_t{9} * row;
  return Mat3{load(palette), load(palette + 3), load(palette + 6)};
}

std::shared_ptr<Texture> Pictures::build(int index, Texture::Kind kind, uint64_t id) const {
  constexpr int kChannels = 3;
  const int width = arrays_.width;
  const int faces = kind == Texture::kCube && arrays_.height == 6 * width ? 6 : 1;
  const int height = arrays_.height / faces;
  if (std::max(width, height) > Texture::kMaxSide || (kind == Texture::kCube && height != width)) {
    throw std::invalid_argument("the pictures don't fit their texture");
  }
  const uint8_t* bytes = arrays_.bank + size_t(index) * arrays_.height * width * kChannels;
  return std::make_shared<Texture>(bytes, width, height, faces, kChannels, kind, id);
}

void Scenery::check(int row) const {
  for (const auto& [index, pictures] : textures) pictures->shown_by(row);
  if (screen) screen->shown_by(row);
}

void Scenery::apply(int row, Scene& scene) const {
  scene.palettes.resize(scene.textures.size());

  for (const auto& [index, pictures] : textures) {
    const bool is_in_use = size_t(index) < scene.textures.size() && scene.textures[index];
    if (!is_in_use) continue;
    const Texture::Kind kind =
        scene.textures[index]->mipmaps.cube ? Texture::kCube : Texture::kFlat;
    if (auto picture = pictures->texture_for(row, kind)) {
      scene.textures[index] = picture;
      scene.palettes[index] = pictures->palette_for(row);
    }
  }

  if (auto picture = screen ? screen->texture_for(row, Texture::kScreen) : nullptr) {
    scene.settings.skybox = -1;
    scene.screen = int(scene.textures.size());
    scene.textures.push_back(picture);
    scene.palettes.push_back(screen->palette_for(row));
  }
}

}  // namespace dmc2gym
