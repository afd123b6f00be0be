// Reusing what a still camera sees of a still background.
//
// A frame starts as a copy of its background, and only the tiles that something else may alter are
// traced. The rest would trace to the same bytes, so a frame never depends on those before it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "flat/format.h"
#include "scene/scene.h"

namespace dmc2gym {

struct PreparedScene;

// Draws pixel rows `bottom` to `top`, counted from below, into the whole frame at `frame`.
using TraceRows = void (*)(PreparedScene& scene, int bottom, int top, void* frame);

// How much a background holds. Each includes those before it. The sky alone stays the same even for
// a camera that moves, so long as it doesn't turn.
enum Layers { kSky, kPlanes, kWalls, kLayersCount };

struct Background {
  std::string key;  // the bytes of all that its frame depends on
  Layers layers;
  std::vector<char> frame;
};

// Threads may share one.
//
// Envs that look alike share a background. One with its own lights, camera, floor or sky keeps its
// own, which costs it the memory of a frame. Only a shared one has the walls.
class BackgroundCache {
 public:
  // The best background for the scene of the env `row`, or null. One is drawn only when it is asked
  // for twice running, by any env or by this one, so a camera that keeps turning pays for none.
  std::shared_ptr<const Background> find(const Scene& scene, int row, const Format& format,
                                         TraceRows trace_rows);

 private:
  struct Slot {
    std::shared_ptr<const Background> background;
    size_t last_missed = 0;  // the hash of a key
  };
  // Indexed by its layers, then by whether its channels are last. The second keeps an
  // observation's background and a video's from evicting each other.
  struct Slots {
    Slot at[kLayersCount][2];
  };

  std::mutex lock_;
  Slots shared_;
  std::deque<Slots> by_row_;  // its entries stay in place as it grows
};

// Sets `scene.unchanged_tiles` to those in which its frame is sure to equal `background`.
void find_unchanged_tiles(PreparedScene& scene, const Background& background);

}  // namespace dmc2gym
