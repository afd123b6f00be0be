#include "batch/thread_pool.h"

#include <exception>
#include <mutex>

namespace dmc2gym {
namespace {

using Work = void(void* argument, int slot);
void (*run_in_pool)(int count, Work* work, void* argument);

struct Request {
  const std::function<void()>& work;
  std::once_flag first_failure;
  std::exception_ptr failure;
};

void work_on(void* argument, int) {
  Request& request = *static_cast<Request*>(argument);
  try {
    request.work();
  } catch (...) {
    std::call_once(request.first_failure, [&] { request.failure = std::current_exception(); });
  }
}

}  // namespace

void use_thread_pool(uintptr_t address) {
  run_in_pool = reinterpret_cast<decltype(run_in_pool)>(address);
}

void run_on_threads(size_t count, const std::function<void()>& work) {
  if (count <= 1) return work();
  Request request = {work, {}, nullptr};
  run_in_pool(int(count), work_on, &request);
  if (request.failure) std::rethrow_exception(request.failure);
}

}  // namespace dmc2gym
