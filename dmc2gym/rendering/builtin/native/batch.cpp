#include "batch.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace dmc2gym {
namespace {

constexpr int kBandRows = 96;  // even, as packets are two rows high

Kernel kernel_for(const std::string& instruction_set) {
  const std::vector<std::string> known = instruction_sets();
  if (std::find(known.begin(), known.end(), instruction_set) == known.end()) {
    throw std::invalid_argument("this processor can't run the kernel " + instruction_set);
  }
#if defined(__x86_64__)
  if (instruction_set == "avx2") return avx2::draw;
#endif
  return portable::draw;
}

void copy_rows(const Format& format, int bottom, int top, const char* from, char* to) {
  const int planes = format.content == Content::kPlanarColour ? 3 : 1;
  const size_t row_bytes = format.bytes() / planes / format.height;
  for (int plane = 0; plane < planes; ++plane) {
    const size_t start = (plane * format.height + format.height - top) * row_bytes;
    std::copy_n(from + start, (top - bottom) * row_bytes, to + start);
  }
}

}  // namespace

std::vector<std::string> instruction_sets() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return {"avx2", "portable"};
#endif
  return {"portable"};
}

void draw_all(const std::vector<const Scene*>& scenes, const Format& format, Backdrops& backdrops,
              const std::string& instruction_set, int threads, char* frames) {
  const int height = format.height;
  const Kernel kernel = kernel_for(instruction_set);
  const size_t bands = (height + kBandRows - 1) / kBandRows, jobs = bands * scenes.size();
  std::atomic<size_t> next_job{0};
  std::exception_ptr failure;
  std::mutex failure_lock;

  const auto work = [&] {
    try {
      Stage stage;
      std::shared_ptr<const Backdrop> backdrop;
      size_t staged = scenes.size();
      for (size_t job = next_job++; job < jobs; job = next_job++) {
        const size_t index = job / bands;
        if (index != staged) {
          stage.prepare(*scenes[staged = index], format);
          backdrop = backdrops.find(*scenes[index], format, kernel);
          if (backdrop) find_unchanged_tiles(stage, *backdrop);
        }
        char* frame = frames + index * format.bytes();
        const int bottom = int(job % bands) * kBandRows, top = std::min(bottom + kBandRows, height);
        if (backdrop) copy_rows(format, bottom, top, backdrop->picture.data(), frame);
        stage.direct.rasterize(bottom, top, stage.samples);
        if (stage.mirror) stage.mirrored.rasterize(bottom, top, stage.samples);
        kernel(stage, bottom, top, frame);
      }
    } catch (...) {
      const std::lock_guard<std::mutex> hold(failure_lock);
      failure = std::current_exception();
    }
  };

  // The threads last for this call only, which leaves nothing for a fork to break.
  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    while (helpers.size() + 1 < std::min<size_t>(threads, jobs)) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // fewer threads draw the same frames
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace dmc2gym
