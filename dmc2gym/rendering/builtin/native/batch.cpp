#include "batch.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace dmc2gym {
namespace {

// A thread's unit of work is a band of this many rows. Even, as packets are two rows high.
constexpr int kBandRows = 96;

TraceRows trace_rows_for(const std::string& instruction_set) {
  const std::vector<std::string> known = instruction_sets();
  if (std::find(known.begin(), known.end(), instruction_set) == known.end()) {
    throw std::invalid_argument("this processor lacks the instruction set " + instruction_set);
  }
#if defined(__x86_64__)
  if (instruction_set == "avx2") return avx2::trace_rows;
#endif
  return portable::trace_rows;
}

// Copies rows `bottom` to `top`, counted from below, between frames that are stored from the top.
void copy_rows(const Format& format, int bottom, int top, const char* from, char* to) {
  const int planes = format.content == Content::kPlanarColour ? 3 : 1;
  const size_t row_bytes = format.bytes() / planes / format.height;
  const int rows_above = format.height - top;
  for (int plane = 0; plane < planes; ++plane) {
    const size_t start = (plane * format.height + rows_above) * row_bytes;
    std::copy_n(from + start, (top - bottom) * row_bytes, to + start);
  }
}

// Runs `work` on up to `count` threads, this one included, and rethrows what any of them threw.
// The threads last for this call only, which leaves nothing for a fork to break.
template <typename Work>
void run_on_threads(size_t count, const Work& work) {
  std::exception_ptr failure;
  std::mutex failure_lock;
  const auto guarded_work = [&] {
    try {
      work();
    } catch (...) {
      const std::lock_guard<std::mutex> hold(failure_lock);
      failure = std::current_exception();
    }
  };

  std::vector<std::thread> others;
  others.reserve(count);
  try {
    while (others.size() + 1 < count) others.emplace_back(guarded_work);
  } catch (const std::system_error&) {
    // The system has no more threads to give. Fewer draw the same frames.
  }
  guarded_work();
  for (std::thread& other : others) other.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

std::vector<std::string> instruction_sets() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return {"avx2", "portable"};
#endif
  return {"portable"};
}

void draw_all(const std::vector<const Scene*>& scenes, const Format& format,
              BackgroundCache& backgrounds, const std::string& instruction_set, int threads,
              char* frames) {
  const TraceRows trace_rows = trace_rows_for(instruction_set);
  const size_t bands_per_frame = (format.height + kBandRows - 1) / kBandRows;
  const size_t job_count = bands_per_frame * scenes.size();
  std::atomic<size_t> next_job{0};

  run_on_threads(std::min<size_t>(threads, job_count), [&] {
    PreparedScene prepared;
    size_t prepared_index = scenes.size();  // none yet
    std::shared_ptr<const Background> background;

    for (size_t job = next_job++; job < job_count; job = next_job++) {
      const size_t index = job / bands_per_frame;
      if (index != prepared_index) {
        prepared.prepare(*scenes[index], format);
        prepared_index = index;
        background = backgrounds.find(*scenes[index], format, trace_rows);
        if (background) find_unchanged_tiles(prepared, *background);
      }

      char* frame = frames + index * format.bytes();
      const int bottom = int(job % bands_per_frame) * kBandRows;
      const int top = std::min(bottom + kBandRows, format.height);
      if (background) copy_rows(format, bottom, top, background->frame.data(), frame);
      prepared.direct.rasterize(bottom, top, prepared.pattern);
      if (prepared.mirror) prepared.reflected.rasterize(bottom, top, prepared.pattern);
      trace_rows(prepared, bottom, top, frame);
    }
  });
}

}  // namespace dmc2gym
