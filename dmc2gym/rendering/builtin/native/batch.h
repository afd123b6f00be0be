// Drawing many scenes on many threads.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "backdrop.h"

namespace dmc2gym {

// Those that this processor can run, the fastest first.
std::vector<std::string> instruction_sets();

// `frames` holds one frame for each scene.
void draw_all(const std::vector<const Scene*>& scenes, const Format& format, Backdrops& backdrops,
              const std::string& instruction_set, int threads, char* frames);

}  // namespace dmc2gym
