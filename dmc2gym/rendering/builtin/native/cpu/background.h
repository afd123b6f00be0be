// Reusing what a still camera sees of a still background.
//
// A frame starts as a copy of its background, and only the tiles that something else may alter are
// traced. The rest would trace to the same bytes, so a frame never depends on those before it.
#pragma once

#include <atomic>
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

// Threads may share one. They share a lock only when an env takes up another background.
//
// Envs that look alike share a background. One with its own lights, camera, floor or sky keeps its
// own, which costs it the memory of a frame. Only a shared one has the walls.
class BackgroundCache {
 public:
  ~BackgroundCache();

  // The best background for the scene of the env `row`, or null. One is drawn only when it is asked
  // for twice running, by any env or by this one, so a camera that keeps turning pays for none.
  std::shared_ptr<const Background> find(const Scene& scene, int row, const Format& format,
                                         TraceRows trace_rows);

 private:
  static constexpr int kPages = 31;

  // The latest background that any env has drawn.
  struct SharedSlot {
    // Null, without a wait, unless its key has that hash.
    std::shared_ptr<const Background> find(size_t key_hash);
    void keep(std::shared_ptr<const Background> drawn, size_t key_hash);

    std::mutex lock;
    std::shared_ptr<const Background> background;
    std::atomic<size_t> hash{0};         // of its key
    std::atomic<size_t> last_missed{0};  // the hash of a key
  };

  struct OwnSlot {
    std::weak_ptr<const Background> latest;  // that this env has used
    std::shared_ptr<const Background> kept;  // the same, if the env may keep it alive
    size_t last_missed = 0;
  };

  // Slots are indexed by their layers, then by whether their channels are last. The second keeps
  // an observation's background and a video's from evicting each other.
  struct Row {
    std::mutex lock;  // only the threads that share one large frame meet at it
    OwnSlot slots[kLayersCount][2];
  };

  Row& row_at(int row);

  SharedSlot shared_[kLayersCount][2];
  std::atomic<Row*> pages_[kPages] = {};  // page n has 2^n rows, and is made when first needed
};

// Sets `prepared.tiles`, for a frame that starts as a copy of `background`.
void find_unchanged_tiles(PreparedScene& prepared, const Background& background);

}  // namespace dmc2gym
