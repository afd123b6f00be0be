// Drawing on the process's one pool of threads, which belongs to the `_stepper` extension.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace dmc2gym {

// Takes the address of that extension's `run_on_threads`. Call it before any frame is drawn.
void use_thread_pool(uintptr_t address);

// Calls `work` on this thread, and on up to `count - 1` others if they come free before it returns.
// So each call of it must take jobs until none are left. Rethrows what any call threw.
//
// Any number of threads may call this at once, in a forked child too.
void run_on_threads(size_t count, const std::function<void()>& work);

}  // namespace dmc2gym
