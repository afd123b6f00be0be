// From a Scene to its record, which flat/scene.h describes.
#pragma once

#include <vector>

#include "flat/scene.h"
#include "scene/scene.h"

namespace dmc2gym {

class RecordWriter;

// Holds one record at a time, and reuses its memory.
class Record {
 public:
  // The record refers to the scene's texels, which must outlive its use.
  void flatten(const Scene& scene, const Format& format);

  const FlatScene& scene() const { return *reinterpret_cast<const FlatScene*>(words_.data()); }
  const char* bytes() const { return reinterpret_cast<const char*>(words_.data()); }
  size_t size() const { return size_; }
  // For each of the record's textures, its index in the Scene.
  const std::vector<int>& texture_indices() const { return texture_indices_; }

 private:
  void add_textures(const Scene& scene, FlatScene& flat, RecordWriter& writer);
  // Null for a texture that the record lacks.
  const FlatTexture* texture_at(int index) const;

  std::vector<uint64_t> words_;
  size_t size_ = 0;
  std::vector<int> texture_indices_;
};

}  // namespace dmc2gym
