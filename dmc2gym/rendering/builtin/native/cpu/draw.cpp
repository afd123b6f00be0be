#include "cpu/draw.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>

#include "batch/thread_pool.h"
#include "cpu/prepared_scene.h"

namespace dmc2gym {
namespace {

// A thread's unit of work is a band of this many rows, which is a whole number of packets.
constexpr int kBandRows = 96;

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

// Kept from call to call for the sake of its memory.
PreparedScene& scene_of_this_thread() {
  thread_local PreparedScene scene;
  return scene;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> sets;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    sets.push_back("avx512");
  }
  if (__builtin_cpu_supports("avx2")) sets.push_back("avx2");
#endif
  sets.push_back("portable");
  return sets;
}

TraceRows trace_rows_for(const std::string& instruction_set) {
  const std::vector<std::string> known = instruction_sets();
  if (std::find(known.begin(), known.end(), instruction_set) == known.end()) {
    throw std::invalid_argument("this processor lacks the instruction set " + instruction_set);
  }
#if defined(__x86_64__)
  if (instruction_set == "avx512") return avx512::trace_rows;
  if (instruction_set == "avx2") return avx2::trace_rows;
#endif
  return portable::trace_rows;
}

void draw_all(const Job* jobs, size_t count, const Canvas& canvas) {
  const Format& format = canvas.format;
  const size_t bands_per_frame = (format.height + kBandRows - 1) / kBandRows;
  const size_t band_count = bands_per_frame * count;
  std::atomic<size_t> next_band{0};

  run_on_threads(std::min<size_t>(canvas.threads, band_count), [&] {
    PreparedScene& prepared = scene_of_this_thread();
    const Job* prepared_job = nullptr;
    Scene with_scenery;
    std::shared_ptr<const Background> background;
    const auto scene_of = [&](const Job& job) -> const Scene& {
      if (!canvas.scenery) return *job.scene;
      with_scenery = *job.scene;
      canvas.scenery->apply(job.row, with_scenery);
      return with_scenery;
    };

    for (size_t band = next_band++; band < band_count; band = next_band++) {
      const Job& job = jobs[band / bands_per_frame];
      const int bottom = int(band % bands_per_frame) * kBandRows;
      if (canvas.parcel && canvas.parcel->takes(*job.scene)) {
        if (bottom == 0) canvas.parcel->add(scene_of(job), format, job.frame);
        continue;
      }
      if (&job != prepared_job) {
        const Scene& scene = scene_of(job);
        prepared.prepare(scene, format);
        prepared_job = &job;
        background = canvas.backgrounds->find(scene, job.row, format, canvas.trace_rows);
        if (background) find_unchanged_tiles(prepared, *background);
      }

      const int top = std::min(bottom + kBandRows, format.height);
      if (background) copy_rows(format, bottom, top, background->frame.data(), job.frame);
      canvas.trace_rows(prepared, bottom, top, job.frame);
    }
  });
}

}  // namespace dmc2gym
