#include "batch/stacks.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "batch/thread_pool.h"

namespace dmc2gym {
namespace {

constexpr size_t kBytesWorthAThread = 256 * 1024;  // copying fewer is quicker than waking one
constexpr size_t kChannels = 3;

void join_one(const Stacks& stacks, size_t index, uint8_t* joined) {
  const size_t frame_bytes = stacks.frame_bytes;
  const size_t length = stacks.length;
  for (size_t age = 0; age < length; ++age) {
    const uint8_t* frame = stacks.frames + stacks.slots[index * length + age] * frame_bytes;
    if (!stacks.channels_last || length == 1) {
      std::memcpy(joined + age * frame_bytes, frame, frame_bytes);
      continue;
    }
    for (size_t byte = 0; byte < frame_bytes; byte += kChannels) {
      std::memcpy(joined + byte * length + age * kChannels, frame + byte, kChannels);
    }
  }
}

}  // namespace

void join_stacks(const Stacks& stacks, int threads, uint8_t* joined) {
  const size_t stack_bytes = stacks.length * stacks.frame_bytes;
  const size_t useful_threads =
      std::min(stacks.count, stacks.count * stack_bytes / kBytesWorthAThread);
  std::atomic<size_t> next{0};
  run_on_threads(std::min<size_t>(threads, useful_threads), [&] {
    for (size_t index = next++; index < stacks.count; index = next++) {
      join_one(stacks, index, joined + index * stack_bytes);
    }
  });
}

}  // namespace dmc2gym
