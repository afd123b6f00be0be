// The process's threads for drawing and copying frames. They are started when first needed, and
// sleep between calls.
#pragma once

#include <cstddef>
#include <functional>

namespace dmc2gym {

// Calls `work` on this thread, and on up to `count - 1` others if they come free before it returns.
// So each call of it must take jobs until none are left. Rethrows what any call threw.
//
// Any number of threads may call this at once, in a forked child too.
void run_on_threads(size_t count, const std::function<void()>& work);

}  // namespace dmc2gym
