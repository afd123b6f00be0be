// Reusing what a still camera sees of a still background.
//
// A frame starts as a copy of its backdrop, and only the tiles that something else may alter are
// traced. The rest would trace to the same bytes, so a frame never depends on those before it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "stage.h"

namespace dmc2gym {

struct Backdrop {
  std::string key;  // all that its picture depends on
  bool has_planes;  // else it is the sky alone, which a camera that doesn't turn also sees unchanged
  std::vector<std::shared_ptr<Texture>> textures;  // held, since the key has their addresses
  std::vector<char> picture;
};

class Backdrops {
 public:
  // The best backdrop for the scene, or null. One is drawn when it is asked for twice in a row.
  std::shared_ptr<const Backdrop> find(const Scene& scene, const Format& format, Kernel kernel);

 private:
  struct Slot {
    std::shared_ptr<const Backdrop> backdrop;
    std::string last_missed;
  };

  std::mutex lock_;
  Slot slots_[2][2];  // with and without planes, for two formats: an observation's and a video's
};

// Marks as `stage.unchanged` the tiles in which the frame equals `backdrop`.
void find_unchanged_tiles(Stage& stage, const Backdrop& backdrop);

}  // namespace dmc2gym
