// Drawing many scenes on many threads.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "stage.h"

namespace dmc2gym {

// Those that this processor can run, the fastest first.
std::vector<std::string> instruction_sets();

// `frames` holds one frame of `frame_bytes` for each scene.
void draw_all(const std::vector<const Scene*>& scenes, int width, int height, Content content,
              const std::string& instruction_set, int threads, char* frames, size_t frame_bytes);

}  // namespace dmc2gym
