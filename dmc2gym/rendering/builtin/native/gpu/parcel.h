// Gathering the records of many frames, to be sent to the GPU together.
#pragma once

#include <atomic>
#include <memory>
#include <unordered_map>
#include <vector>

#include "flat/format.h"
#include "scene/scene.h"

namespace dmc2gym {

// Threads may call `takes` and `add` at once, and nothing else meanwhile.
class Parcel {
 public:
  // Of the textures that its scenes show, in bytes.
  struct TexelBytes {
    size_t all = 0;
    size_t unsent = 0;
  };

  // From now on it takes scenes, up to `capacity`.
  void open(size_t capacity);
  // Drops them, and takes no more.
  void close();
  // The GPU has no rasterizer.
  bool takes(const Scene& scene) const { return capacity_ > 0 && scene.meshes.empty(); }
  // In place of drawing the scene into `frame`.
  void add(const Scene& scene, const Format& format, const char* frame);

  size_t size() const { return std::min(size_.load(), capacity_); }
  const char* frame_of(size_t index) const { return entries_[index].frame; }
  size_t job_bytes() const;
  TexelBytes texel_bytes() const;

  // Writes the unsent textures end to end. From now on they count as sent, to `address` on the GPU.
  void write_texels(char* bytes, uint64_t address);
  // Then this writes what gpu/job.h describes. `slots` has an entry for each scene.
  void write_jobs(char* bytes, const uint32_t* slots) const;
  // For when the GPU's copies are to be overwritten.
  void forget_textures() { addresses_.clear(); }

 private:
  struct Entry {
    const char* frame = nullptr;
    std::vector<char> record;
    std::vector<std::shared_ptr<Texture>> textures;  // in the record's order
  };

  std::vector<Entry> entries_;  // those past `size` have no textures, and keep their memory
  size_t capacity_ = 0;
  std::atomic<size_t> size_{0};
  std::unordered_map<uint64_t, uint64_t> addresses_;  // on the GPU, by a texture's id
};

}  // namespace dmc2gym
