// What the GPU is sent: a Job for each frame, and then the records that they refer to.
#pragma once

#include "flat/standard.h"

namespace dmc2gym::gpu {

struct Job {
  uint32_t record;  // in bytes, from the first job
  uint32_t slot;    // which frame it fills
};

}  // namespace dmc2gym::gpu
