// The last few observations of each env, and the way from there into the caller's buffers.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace dmc2gym {

// As `History` in history.py: each env's frames lie in a row, oldest first.
struct StateStacks {
  char* frames = nullptr;  // null if the envs observe no state
  int length = 0;
  int size = 0;  // of a frame, in numbers
  bool holds_doubles = false;

  size_t number_bytes() const { return holds_doubles ? sizeof(double) : sizeof(float); }
  size_t frame_bytes() const { return size * number_bytes(); }
  size_t stack_bytes() const { return length * frame_bytes(); }

  void push(int env, const double* state) const {
    char* stack = frames + env * stack_bytes();
    char* newest = stack + stack_bytes() - frame_bytes();
    std::memmove(stack, stack + frame_bytes(), newest - stack);
    if (holds_doubles) {
      std::copy_n(state, size, reinterpret_cast<double*>(newest));
    } else {
      std::copy_n(state, size, reinterpret_cast<float*>(newest));
    }
  }

  void restart(int env, const double* state) const {
    push(env, state);
    char* stack = frames + env * stack_bytes();
    const char* newest = stack + stack_bytes() - frame_bytes();
    for (char* older = stack; older < newest; older += frame_bytes()) {
      std::memcpy(older, newest, frame_bytes());
    }
  }

  // Into the row `index` of `buffer`, whose frames are padded with zeros to `padded_size` numbers.
  void read(int env, char* buffer, int index, int padded_size) const {
    const size_t padded_bytes = padded_size * number_bytes();
    const char* from = frames + env * stack_bytes();
    char* to = buffer + index * length * padded_bytes;
    for (int age = 0; age < length; ++age, from += frame_bytes(), to += padded_bytes) {
      std::memcpy(to, from, frame_bytes());
      std::memset(to + frame_bytes(), 0, padded_bytes - frame_bytes());
    }
  }
};

// As `FrameStacks` in frame_stacks.py: a step moves no frame, but turns the list of their places.
struct FrameStacks {
  // How the frames of a stack are joined.
  enum class Joining { end_to_end, pixel_by_pixel, plane_by_plane };

  char* frames;
  int32_t* slots;  // for each env, `length * cameras` indices of frames
  int length;
  int cameras;
  size_t frame_bytes;
  size_t pixel_bytes;
  Joining joining;

  int frames_in_stack() const { return length * cameras; }
  size_t stack_bytes() const { return frames_in_stack() * frame_bytes; }

  char* newest(int env, int camera) const {
    return frame(env, frames_in_stack() - cameras + camera);
  }

  // Makes the oldest frames the newest, to be drawn over.
  void turn(int env) const {
    int32_t* own = slots + std::ptrdiff_t(env) * frames_in_stack();
    std::rotate(own, own + cameras, own + frames_in_stack());
  }

  // From those frames of `queue` that have `lag` newer ones.
  void copy_newest(int env, const FrameStacks& queue, int lag) const {
    for (int camera = 0; camera < cameras; ++camera) {
      std::memcpy(newest(env, camera), queue.newest(env, camera - lag * cameras), frame_bytes);
    }
  }

  // An episode's first frames stand in for those before them.
  void repeat_newest(int env) const {
    for (int place = 0; place < frames_in_stack() - cameras; ++place) {
      std::memcpy(frame(env, place), newest(env, place % cameras), frame_bytes);
    }
  }

  void read(int env, char* to) const {
    const int count = frames_in_stack();
    for (int place = 0; place < count; ++place) {
      const char* from = frame(env, place);
      if (joining == Joining::plane_by_plane) {
        split_planes(from, to + place * frame_bytes);
      } else if (joining == Joining::end_to_end || count == 1) {
        std::memcpy(to + place * frame_bytes, from, frame_bytes);
      } else if (pixel_bytes == 3) {
        spread_pixels(from, to + place * 3, 3);  // a constant size makes each copy one move
      } else {
        spread_pixels(from, to + place * pixel_bytes, pixel_bytes);
      }
    }
  }

 private:
  char* frame(int env, int place) const {
    return frames + slots[std::ptrdiff_t(env) * frames_in_stack() + place] * frame_bytes;
  }

  void spread_pixels(const char* from, char* to, size_t bytes) const {
    const size_t count = frames_in_stack();
    const size_t end = frame_bytes;
    for (size_t byte = 0; byte < end; byte += bytes) {
      std::memcpy(to + byte * count, from + byte, bytes);
    }
  }

  // For pixels of several 32-bit numbers.
  void split_planes(const char* from, char* to) const {
    for (size_t channel = 0; channel < pixel_bytes; channel += sizeof(int32_t)) {
      for (size_t byte = channel; byte < frame_bytes; byte += pixel_bytes, to += sizeof(int32_t)) {
        std::memcpy(to, from + byte, sizeof(int32_t));
      }
    }
  }
};

}  // namespace dmc2gym
