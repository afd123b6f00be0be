#include "gpu/parcel.h"

#include <cstring>
#include <stdexcept>
#include <unordered_set>

#include "gpu/job.h"
#include "preparing/record.h"
#include "preparing/record_writer.h"

namespace dmc2gym {
namespace {

static_assert(sizeof(gpu::Job) % RecordWriter::kAlignment == 0);

size_t aligned(size_t bytes) {
  constexpr size_t kAlignment = RecordWriter::kAlignment;
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

size_t bytes_of(const Texture& texture) { return texture.texel_count * sizeof(uint32_t); }

}  // namespace

void Parcel::open(size_t capacity) {
  close();
  if (entries_.size() < capacity) entries_.resize(capacity);
  capacity_ = capacity;
}

void Parcel::close() {
  for (size_t index = 0; index < size(); ++index) entries_[index].textures.clear();
  size_ = capacity_ = 0;
}

void Parcel::add(const Scene& scene, const Format& format, const char* frame) {
  thread_local Record record;  // for the sake of its memory
  record.flatten(scene, format);

  const size_t place = size_++;
  if (place >= capacity_) throw std::invalid_argument("the parcel is full");
  Entry& entry = entries_[place];
  entry.frame = frame;
  entry.record.assign(record.bytes(), record.bytes() + record.size());
  for (const int index : record.texture_indices()) entry.textures.push_back(scene.textures[index]);
}

size_t Parcel::job_bytes() const {
  size_t bytes = size() * sizeof(gpu::Job);
  for (size_t index = 0; index < size(); ++index) bytes += aligned(entries_[index].record.size());
  if (bytes > UINT32_MAX) throw std::invalid_argument("the scenes have too many geoms to send");
  return bytes;
}

Parcel::TexelBytes Parcel::texel_bytes() const {
  TexelBytes bytes;
  std::unordered_set<uint64_t> counted;
  for (const Entry& entry : entries_) {
    for (const std::shared_ptr<Texture>& texture : entry.textures) {
      if (!counted.insert(texture->id).second) continue;
      bytes.all += bytes_of(*texture);
      if (!addresses_.count(texture->id)) bytes.unsent += bytes_of(*texture);
    }
  }
  return bytes;
}

void Parcel::write_texels(char* bytes, uint64_t address) {
  size_t written = 0;
  for (const Entry& entry : entries_) {
    for (const std::shared_ptr<Texture>& texture : entry.textures) {
      if (!addresses_.try_emplace(texture->id, address + written).second) continue;
      std::memcpy(bytes + written, texture->texels.get(), bytes_of(*texture));
      written += bytes_of(*texture);
    }
  }
}

void Parcel::write_jobs(char* bytes, const uint32_t* slots) const {
  size_t written = size() * sizeof(gpu::Job);
  for (size_t index = 0; index < size(); ++index) {
    const Entry& entry = entries_[index];
    reinterpret_cast<gpu::Job*>(bytes)[index] = {uint32_t(written), slots[index]};
    std::memcpy(bytes + written, entry.record.data(), entry.record.size());

    // The copy differs only in where its texels are.
    const FlatScene& copy = *reinterpret_cast<const FlatScene*>(bytes + written);
    for (int i = 0; i < copy.textures.size(); ++i) {
      const_cast<FlatTexture&>(copy.textures[i]).address = addresses_.at(entry.textures[i]->id);
    }
    written += aligned(entry.record.size());
  }
}

}  // namespace dmc2gym
