// Steps for XLA, into its buffers and without Python. See integrations/jax/relay.py.

#pragma once

#include <algorithm>
#include <cstring>
#include <mutex>
#include <vector>

#include "episodes.h"
#include "xla.h"

namespace dmc2gym {

// Where a step leaves one of XLA's outputs: in some columns of one of its own buffers.
struct Outlet {
  char* from;
  size_t rows;
  size_t row_stride;  // in bytes; 0 if one row has the whole buffer
  size_t columns;
  size_t item_bytes;

  void send(const xla::Buffer& to) const {
    const bool narrows = item_bytes == sizeof(double) && to.type == xla::Type::float32;
    for (size_t row = 0; row < rows; ++row) {
      const char* values = from + row * row_stride;
      if (narrows) {
        float* narrow = static_cast<float*>(to.data) + row * columns;
        std::copy_n(reinterpret_cast<const double*>(values), columns, narrow);
      } else {
        const size_t bytes = columns * item_bytes;
        std::memcpy(static_cast<char*>(to.data) + row * bytes, values, bytes);
      }
    }
  }
};

// The lock of one batch, which XLA's threads can take without Python's. While it is armed, they
// repeat the step that Python has described. Whoever else takes the lock disarms it.
class Relay {
 public:
  // What orders the calls. Each step takes the present one, and gives the next.
  struct Handle {
    uint32_t batch;
    uint32_t turn;
  };

  explicit Relay(Handle* present) : present_(present) {}

  void lock() { lock_.lock(); }
  bool try_lock() { return lock_.try_lock(); }
  void unlock() { lock_.unlock(); }

  // The rest is for the thread that holds the lock.

  bool is_armed() const { return episodes_ != nullptr; }
  void disarm() { episodes_ = nullptr; }

  // The request of `episodes` must point to the buffers in which `outlets` lie.
  void arm(Episodes& episodes, std::vector<Outlet> outlets) {
    episodes_ = &episodes;
    outlets_ = std::move(outlets);
    Results& results = episodes.request.results;
    shortcuts_.assign(outlets_.size(), nullptr);
    for (std::vector<char*>* buffers : {&results.observations, &results.final_observations}) {
      for (char*& buffer : *buffers) find_shortcut(buffer);
    }
  }

  // Returns the status. Unless `is_over` by that, the results so far are in the step's own buffers.
  int step(const Handle& given, const xla::Buffer& actions, xla::Buffer* const* outputs,
           const Episodes::Prepare& prepare) {
    const bool is_present = given.batch == present_->batch && given.turn == present_->turn;
    if (!is_armed() || !is_present) return kDeclined;
    Episodes& episodes = *episodes_;
    episodes.request.actions = actions.data;
    episodes.request.has_doubles = actions.type == xla::Type::float64;
    xla::Buffer* const* results = outputs + 1;  // after the handle
    for (size_t i = 0; i < outlets_.size(); ++i) {
      if (shortcuts_[i]) *shortcuts_[i] = static_cast<char*>(results[i]->data);
    }

    const int status = episodes.step(prepare);
    if (status & kDeclined) return status;
    ++present_->turn;
    std::memcpy(outputs[0]->data, present_, sizeof(Handle));
    for (size_t i = 0; i < outlets_.size(); ++i) {
      const Outlet& outlet = outlets_[i];
      if (!shortcuts_[i]) {
        outlet.send(*results[i]);
      } else if (!is_over(status)) {
        std::memcpy(outlet.from, results[i]->data, outlet.columns * outlet.item_bytes);
        *shortcuts_[i] = outlet.from;
      }
    }
    return status;
  }

  // Whether that step has left nothing for Python to do.
  bool is_over(int status) const {
    return status == 0 || (status == kEnded && episodes_->request.autoreset != Autoreset::disabled);
  }

 private:
  // The threads write a buffer straight into XLA's, if that takes it whole and as it is.
  void find_shortcut(char*& buffer) {
    for (size_t i = 0; i < outlets_.size(); ++i) {
      const Outlet& outlet = outlets_[i];
      const bool is_whole = outlet.from == buffer && outlet.row_stride == 0;
      if (is_whole && outlet.item_bytes != sizeof(double)) shortcuts_[i] = &buffer;
    }
  }

  Handle* present_;
  std::recursive_mutex lock_;
  Episodes* episodes_ = nullptr;
  std::vector<Outlet> outlets_;
  std::vector<char**> shortcuts_;  // for each outlet: the request's pointer to its buffer, or null
};

}  // namespace dmc2gym
