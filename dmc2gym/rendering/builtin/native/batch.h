// Drawing many scenes on many threads.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "background.h"

namespace dmc2gym {

// The instruction sets that this processor can run, the fastest first.
std::vector<std::string> instruction_sets();

// Draws each scene into its own frame of `frames`. The result does not depend on `threads`.
void draw_all(const std::vector<const Scene*>& scenes, const Format& format,
              BackgroundCache& backgrounds, const std::string& instruction_set, int threads,
              char* frames);

}  // namespace dmc2gym
