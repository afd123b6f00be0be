// Counting Ctrl-C, for threads on which Python doesn't look for it.

#pragma once

#include <signal.h>

#include <atomic>
#include <cstdint>

namespace dmc2gym {

class CtrlC {
 public:
  static uint32_t count() { return count_.load(std::memory_order_relaxed); }

  // Stands in front of Python's handler, which still gets each signal, until someone sets another.
  // Call it with Python's lock held.
  static void watch() {
    struct sigaction action;
    if (sigaction(SIGINT, nullptr, &action) != 0 || (action.sa_flags & SA_SIGINFO)) return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
    if (!behind_) behind_ = action.sa_handler;
    if (action.sa_handler != behind_) return;  // ours, or one that may pass signals on to ours
    action.sa_handler = on_signal;
    sigaction(SIGINT, &action, nullptr);
  }

 private:
  static void on_signal(int number) {
    count_.fetch_add(1, std::memory_order_relaxed);
    behind_(number);
  }

  static inline std::atomic<uint32_t> count_{0};
  static inline void (*behind_)(int) = nullptr;
};

}  // namespace dmc2gym
