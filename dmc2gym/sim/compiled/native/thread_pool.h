// The process's one pool of threads, which steps and draws. They start when they are first needed.

#pragma once

namespace dmc2gym {

// It must not throw. `slot` is 0 on the calling thread, and differs for each of the others.
using Work = void (*)(void* argument, int slot);

// Calls `work` on this thread, and on up to `count - 1` others if they come free before it returns.
// So each call of it must take jobs until none are left.
//
// Any number of threads may call this at once, from inside `work` and in a forked child too.
void run_on_threads(int count, Work work, void* argument);

// Ends the threads, each once it has finished its work in hand. Later calls start new ones.
void end_threads();

}  // namespace dmc2gym
