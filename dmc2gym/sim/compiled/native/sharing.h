// Sharing a pass over some envs among as many threads as pay.

#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "thread_pool.h"

namespace dmc2gym {

inline int64_t nanoseconds_now() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

// Of all passes in the process, in nanoseconds. A benchmark finds the serial share from them.
struct PassTimes {
  static inline std::atomic<int64_t> elapsed{0};  // until each one's last env was done
  static inline std::atomic<int64_t> working{0};  // on envs, summed over the threads
};

// For one kind of pass, whose cost it learns. One thread at a time may use it.
class Sharing {
 public:
  explicit Sharing(int max_threads) : stretches_(max_threads) {}

  int max_threads() const { return int(stretches_.size()); }

  int threads_for(int count) const {
    const double worthwhile = count * nanoseconds_each_ / kWorthAThread;
    return int(std::max(1.0, std::min<double>({worthwhile, double(count), double(max_threads())})));
  }

  // Calls `each(slot, i)` for every i below `count`. The calling thread first calls `aside()`,
  // while the others begin. Neither may throw.
  template <typename Each, typename Aside>
  void run(int count, Each each, Aside aside) {
    const int threads = threads_for(count);
    for (int slot = 0; slot < threads; ++slot) {
      Stretch& stretch = stretches_[slot];
      stretch.next.store(int(int64_t(count) * slot / threads), std::memory_order_relaxed);
      stretch.end = int(int64_t(count) * (slot + 1) / threads);
      stretch.began = stretch.finished = 0;
    }

    auto work = [&](int slot) {
      if (slot == 0) aside();
      take_stretches(slot, threads, each);
    };
    const Work call = [](void* argument, int slot) {
      (*static_cast<decltype(work)*>(argument))(slot);
    };
    const int64_t start = nanoseconds_now();
    run_on_threads(threads, call, &work);
    learn(count, threads, start);
  }

  template <typename Each>
  void run(int count, Each each) {
    run(count, each, [] {});
  }

 private:
  static constexpr double kWorthAThread = 6'000;  // nanoseconds of work

  // Neighbouring envs share cache lines, so each thread has a stretch of them.
  struct alignas(64) Stretch {
    std::atomic<int> next{0};
    int end = 0;
    int64_t began = 0;
    int64_t finished = 0;
  };

  // A thread takes its own stretch, and then helps with the others'.
  template <typename Each>
  void take_stretches(int slot, int threads, Each& each) {
    const int64_t began = nanoseconds_now();
    bool has_worked = false;
    for (int offset = 0; offset < threads; ++offset) {
      Stretch& stretch = stretches_[(slot + offset) % threads];
      while (stretch.next.load(std::memory_order_relaxed) < stretch.end) {
        const int index = stretch.next.fetch_add(1, std::memory_order_relaxed);
        if (index >= stretch.end) break;
        each(slot, index);
        has_worked = true;
      }
    }
    if (!has_worked) return;
    stretches_[slot].began = began;
    stretches_[slot].finished = nanoseconds_now();
  }

  void learn(int count, int threads, int64_t start) {
    if (count == 0) return;
    int64_t working = 0;
    int64_t finished = start;
    for (int slot = 0; slot < threads; ++slot) {
      working += stretches_[slot].finished - stretches_[slot].began;
      finished = std::max(finished, stretches_[slot].finished);
    }
    PassTimes::elapsed.fetch_add(finished - start, std::memory_order_relaxed);
    PassTimes::working.fetch_add(working, std::memory_order_relaxed);
    nanoseconds_each_ += (double(working) / count - nanoseconds_each_) / 4;
  }

  std::vector<Stretch> stretches_;
  double nanoseconds_each_ = kWorthAThread;
};

}  // namespace dmc2gym
