#include "batch/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace dmc2gym {
namespace {

// One call of `run_on_threads`.
struct Request {
  const std::function<void()>& work;
  size_t helpers_wanted;
  size_t helpers_working = 0;
  std::exception_ptr failure = nullptr;
};

class ThreadPool {
 public:
  void run(size_t helpers, const std::function<void()>& work) {
    Request request = {work, helpers};
    std::unique_lock<std::mutex> hold(lock_);
    grow_to(helpers);
    requests_.push_back(&request);
    for (size_t i = 0; i < helpers; ++i) work_offered_.notify_one();
    work_on(request, hold);

    withdraw(request);
    helper_finished_.wait(hold, [&] { return request.helpers_working == 0; });
    if (request.failure) std::rethrow_exception(request.failure);
  }

 private:
  void grow_to(size_t size) {
    try {
      for (; size_ < size; ++size_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system has no more threads to give. Fewer do the same work.
    }
  }

  void serve() {
    std::unique_lock<std::mutex> hold(lock_);
    while (true) {
      work_offered_.wait(hold, [&] { return !requests_.empty(); });
      Request& request = *requests_.front();
      if (--request.helpers_wanted == 0) withdraw(request);
      ++request.helpers_working;
      work_on(request, hold);
      if (--request.helpers_working == 0) helper_finished_.notify_all();
    }
  }

  // Lets go of the lock meanwhile.
  static void work_on(Request& request, std::unique_lock<std::mutex>& hold) {
    std::exception_ptr failure;
    hold.unlock();
    try {
      request.work();
    } catch (...) {
      failure = std::current_exception();
    }
    hold.lock();
    if (failure) request.failure = failure;
  }

  void withdraw(Request& request) {
    requests_.erase(std::remove(requests_.begin(), requests_.end(), &request), requests_.end());
  }

  std::mutex lock_;
  std::condition_variable work_offered_;
  std::condition_variable helper_finished_;
  std::vector<Request*> requests_;  // those that want more helpers, oldest first
  size_t size_ = 0;
};

// It is never freed, since its threads outlive the program's statics. A forked child has none of
// those threads, and so starts another.
ThreadPool* pool = [] {
  pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
  return new ThreadPool;
}();

}  // namespace

void run_on_threads(size_t count, const std::function<void()>& work) {
  if (count > 1) {
    pool->run(count - 1, work);
  } else {
    work();
  }
}

}  // namespace dmc2gym
