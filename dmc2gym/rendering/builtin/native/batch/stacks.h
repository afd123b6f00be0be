// Joining frames into the stacks that the user gets.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dmc2gym {

struct Stacks {
  const uint8_t* frames;
  size_t frame_bytes;
  const int32_t* slots;  // for each stack, `length` indices of frames
  size_t count;
  size_t length;
  bool channels_last;  // then the frames are joined pixel by pixel, and else end to end
};

void join_stacks(const Stacks& stacks, int threads, uint8_t* joined);

}  // namespace dmc2gym
