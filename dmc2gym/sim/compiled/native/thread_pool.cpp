#include "thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace dmc2gym {
namespace {

using Lock = std::unique_lock<std::mutex>;

// How long a thread stays awake for what it awaits. Waking it would take about as long, and in a
// tight loop of steps the next one comes sooner.
constexpr std::chrono::microseconds kPatience{60};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Returns whether `is_met` came true in time.
template <typename Condition>
bool stay_awake_until(Condition is_met) {
  if (is_met()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  do {
    for (int turn = 0; turn < 16; ++turn) {
      if (is_met()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

// The pool's lock is held for moments, which is no reason to go to sleep.
void acquire(Lock& hold) {
  if (!stay_awake_until([&] { return hold.try_lock(); })) hold.lock();
}

// One call of `run_on_threads`.
struct Request {
  Work work;
  void* argument;
  int slots;
  int next_slot = 1;
  std::atomic<int> helpers_working{0};
};

class ThreadPool {
 public:
  void run(Request& request) {
    offer(request);
    request.work(request.argument, 0);

    Lock hold(lock_, std::defer_lock);
    acquire(hold);
    withdraw(request);
    hold.unlock();
    const auto is_finished = [&] { return request.helpers_working == 0; };
    if (stay_awake_until(is_finished)) return;
    hold.lock();
    helper_finished_.wait(hold, is_finished);
  }

  void end_threads() {
    Lock hold(lock_);
    ++generation_;
    std::vector<std::thread> ending = std::move(threads_);
    threads_.clear();
    hold.unlock();
    work_offered_.notify_all();
    for (std::thread& thread : ending) thread.join();
  }

 private:
  void offer(Request& request) {
    const int helpers = request.slots - 1;
    Lock hold(lock_, std::defer_lock);
    acquire(hold);
    grow_to(helpers);
    requests_.push_back(&request);
    const int to_wake = helpers - num_looking_;
    const bool wakes_all = to_wake >= num_asleep_;
    has_requests_ = true;
    hold.unlock();
    if (to_wake <= 0) return;
    if (wakes_all) return work_offered_.notify_all();
    for (int i = 0; i < to_wake; ++i) work_offered_.notify_one();
  }

  void grow_to(int size) {
    try {
      while (int(threads_.size()) < size) {
        threads_.emplace_back([this, generation = generation_] { serve(generation); });
      }
    } catch (const std::system_error&) {
      // The system has no more threads to give. Fewer do the same work.
    }
  }

  void serve(int generation) {
    Lock hold(lock_);
    while (wait_for_request(hold, generation)) {
      Request& request = *requests_.front();
      const int slot = request.next_slot++;
      if (request.next_slot == request.slots) withdraw(request);
      ++request.helpers_working;
      hold.unlock();
      request.work(request.argument, slot);
      acquire(hold);
      // The request may be gone as soon as its count is down.
      if (--request.helpers_working == 0) helper_finished_.notify_all();
    }
  }

  // Returns false if this thread is to end.
  bool wait_for_request(Lock& hold, int generation) {
    while (requests_.empty() && generation == generation_) {
      ++num_looking_;
      hold.unlock();
      const bool saw_one = stay_awake_until([&] { return has_requests_.load(); });
      acquire(hold);
      --num_looking_;
      if (saw_one || !requests_.empty() || generation != generation_) continue;
      ++num_asleep_;
      work_offered_.wait(hold);
      --num_asleep_;
    }
    return generation == generation_;
  }

  void withdraw(Request& request) {
    requests_.erase(std::remove(requests_.begin(), requests_.end(), &request), requests_.end());
    has_requests_ = !requests_.empty();
  }

  std::mutex lock_;
  std::condition_variable work_offered_;
  std::condition_variable helper_finished_;
  std::vector<Request*> requests_;  // those that want more helpers, oldest first
  std::vector<std::thread> threads_;
  int generation_ = 0;  // of those
  int num_looking_ = 0;  // idle, but awake
  int num_asleep_ = 0;
  alignas(64) std::atomic<bool> has_requests_{false};  // for those that look without the lock
};

// It is never freed, since its threads outlive the program's statics. A forked child has none of
// those threads, and so starts another.
ThreadPool* pool = [] {
  pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
  return new ThreadPool;
}();

}  // namespace

void run_on_threads(int count, Work work, void* argument) {
  if (count <= 1) return work(argument, 0);
  Request request = {work, argument, count};
  pool->run(request);
}

void end_threads() { pool->end_threads(); }

}  // namespace dmc2gym
