// Drawing many scenes on many threads.
#pragma once

#include <string>
#include <vector>

#include "cpu/background.h"
#include "gpu/parcel.h"
#include "scene/scenery.h"

namespace dmc2gym {

// The instruction sets that this processor can run, the fastest first.
std::vector<std::string> instruction_sets();

// Throws std::invalid_argument unless it is one of those.
TraceRows trace_rows_for(const std::string& instruction_set);

// How to draw. The frames depend only on `format` and `scenery`.
struct Canvas {
  Format format;
  TraceRows trace_rows;
  BackgroundCache* backgrounds;
  int threads;
  const Scenery* scenery;  // may be null
  Parcel* parcel;          // may be null; the frames of the scenes that it takes are left alone
};

// One frame to draw.
struct Job {
  const Scene* scene;
  int row;  // the env that it shows
  char* frame;
};

void draw_all(const Job* jobs, size_t count, const Canvas& canvas);

}  // namespace dmc2gym
