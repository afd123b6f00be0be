// Pictures that differ from env to env, in place of a model's textures or behind everything.
// rendering/scenery.py says what they mean.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "scene/scene.h"

namespace dmc2gym {

// Python's arrays, which it keeps alive. It rewrites the last two between frames.
struct PictureArrays {
  const uint8_t* bank;  // `count` RGB images
  int count;
  int height;
  int width;
  int rows;
  const int32_t* shown;   // for each row, an index into the bank or -1
  const float* palettes;  // for each row, 3 x 3; or null
};

// Makes a Texture of a picture when an env shows it. Threads may share one.
//
// A picture that an env shows twice running is kept until that env moves on, and envs share it. So
// a video leaves none behind. Past `kMaxKeptBytes`, further pictures are built for each frame.
class Pictures {
 public:
  explicit Pictures(const PictureArrays& arrays);

  // The index of the picture that an env shows, or -1. Throws std::invalid_argument if it is wrong.
  int shown_by(int row) const;
  // Null if the env shows the model's own.
  std::shared_ptr<Texture> texture_for(int row, Texture::Kind kind);
  std::optional<Mat3> palette_for(int row) const;

 private:
  static constexpr size_t kMaxKeptBytes = 16 << 20;  // before mipmaps

  struct Row {
    std::mutex lock;  // only the threads that share one large frame meet at it
    uint64_t last_id = 0;
    std::shared_ptr<Texture> kept;
  };

  // Call it under both locks.
  void keep(Row& row, std::shared_ptr<Texture> texture);
  std::shared_ptr<Texture> build(int index, Texture::Kind kind, uint64_t id) const;

  const PictureArrays arrays_;
  const uint64_t first_id_;
  std::vector<Row> rows_;
  std::mutex lock_;  // of the rest; a frame takes it only if its picture was not kept
  std::map<uint64_t, int> keepers_;             // how many rows keep the texture of each id
  std::vector<std::weak_ptr<Texture>> in_use_;  // by index
  std::shared_ptr<Texture> latest_;             // the next env may well show it too
};

struct Scenery {
  // Throws std::invalid_argument unless all that the env shows exists.
  void check(int row) const;
  // Makes `scene` show the pictures of the env `row`.
  void apply(int row, Scene& scene) const;

  std::map<int, std::shared_ptr<Pictures>> textures;  // by the model's index
  std::shared_ptr<Pictures> screen;                   // may be null
};

}  // namespace dmc2gym
