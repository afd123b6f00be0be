// The line in which a pool's envs wait, served without Python's lock. See engine/worker.py.

#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "episodes.h"

namespace dmc2gym {

// Wakes one waiting thread.
class Bell {
 public:
  void ring() {
    {
      const std::lock_guard<std::mutex> hold(lock_);
      has_rung_ = true;
    }
    rung_.notify_one();
  }

  // It may return for an old ring, so check again what you are waiting for.
  void wait() {
    std::unique_lock<std::mutex> hold(lock_);
    rung_.wait(hold, [&] { return has_rung_; });
    has_rung_ = false;
  }

  // For Python's main thread, which has to look for Ctrl-C now and then.
  void wait_briefly() {
    std::unique_lock<std::mutex> hold(lock_);
    rung_.wait_for(hold, std::chrono::milliseconds(50), [&] { return has_rung_; });
    has_rung_ = false;
  }

 private:
  std::mutex lock_;
  std::condition_variable rung_;
  bool has_rung_ = false;
};

struct Line {
  std::atomic<int64_t> num_sent{0};
  std::atomic<int64_t> num_done{0};
  std::atomic<bool> is_recalled{false};  // whether Python has to look before the next chunk
  int64_t chunk_end = 0;                 // of the chunk that `serve` has left to Python
  Bell work_arrived;
  Bell work_finished;

  // Steps chunks as they arrive. Returns once it is recalled, or with the status of a chunk that
  // Python has to finish. `ring` has the rows in their order, and `controls` a row for each env.
  int serve(Episodes& episodes, const int64_t* ring, const double* controls, int chunk_size,
            Autoreset autoreset) {
    const int64_t num_envs = episodes.places.size();
    const int size = episodes.action_size;
    while (true) {
      // In this order, nothing that is sent after a recall can pass for our work.
      const int64_t sent = num_sent;
      const int64_t done = num_done;
      if (is_recalled.exchange(false)) return kRecalled;
      if (done >= sent) {
        work_arrived.wait();
        continue;
      }

      chunk_end = std::min(done + chunk_size, sent);
      std::vector<int> envs;
      chunk_controls_.clear();
      for (int64_t place = done; place < chunk_end; ++place) {
        const double* own = controls + envs.emplace_back(ring[place % num_envs]) * size;
        chunk_controls_.insert(chunk_controls_.end(), own, own + size);
      }
      episodes.request = {chunk_controls_.data(), true, true, std::move(envs), autoreset, {}};
      if (const int status = episodes.step(nullptr) & ~kEnded) return status;
      num_done = chunk_end;
      work_finished.ring();
    }
  }

 private:
  std::vector<double> chunk_controls_;
};

}  // namespace dmc2gym
