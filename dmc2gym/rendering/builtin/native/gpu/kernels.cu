// The GPU's two kernels. rendering/cuda/ compiles this file with NVRTC, and lays out their grids.
// Every parameter has 64 bits, so that one kind of call launches both.

#include "gpu/draw_pixel.h"
#include "gpu/job.h"

// A block is some patches of pixels, one for each threadIdx.z. A patch is a warp, whose threads
// mostly see the same things. blockIdx.x counts the blocks of a frame, and blockIdx.y the jobs.
extern "C" __global__ void draw_frames(uint64_t jobs_address, uint64_t frames_address) {
  using namespace dmc2gym;
  const char* __restrict__ jobs = reinterpret_cast<const char*>(jobs_address);
  const gpu::Job job = reinterpret_cast<const gpu::Job*>(jobs)[blockIdx.y];
  const FlatScene& scene = *reinterpret_cast<const FlatScene*>(jobs + job.record);
  const Format& format = scene.format;

  const int patches_in_row = (format.width + blockDim.x - 1) / blockDim.x;
  const int patch = blockIdx.x * blockDim.z + threadIdx.z;
  const int x = patch % patches_in_row * blockDim.x + threadIdx.x;
  const int y = patch / patches_in_row * blockDim.y + threadIdx.y;
  if (x >= format.width || y >= format.height) return;
  gpu::draw_pixel(scene, x, y,
                  reinterpret_cast<uint8_t*>(frames_address) + job.slot * format.bytes());
}

// Copies a frame for each blockIdx.x. `moves` has two entries for each: the frame's address, and
// where in the target it starts. That and the rest are counted in units of `unit_bytes`, 1 or 4.
//
// A frame is read as runs of `run_units`. In the target, one run starts `run_stride` after the
// last, and its units lie `unit_stride` apart.
extern "C" __global__ void copy_frames(uint64_t moves_address, uint64_t target_address,
                                       uint64_t unit_bytes, uint64_t frame_units,
                                       uint64_t run_units, uint64_t run_stride,
                                       uint64_t unit_stride) {
  const uint64_t* move = reinterpret_cast<const uint64_t*>(moves_address) + 2 * size_t(blockIdx.x);
  const uint64_t frame_address = move[0];
  const uint64_t first_to = move[1];
  const uint32_t run = uint32_t(run_units);  // dividing 64 bits is slow
  for (uint32_t unit = threadIdx.x; unit < frame_units; unit += blockDim.x) {
    const uint64_t to = first_to + unit / run * run_stride + unit % run * unit_stride;
    if (unit_bytes == 4) {
      reinterpret_cast<uint32_t*>(target_address)[to] =
          reinterpret_cast<const uint32_t*>(frame_address)[unit];
    } else {
      reinterpret_cast<uint8_t*>(target_address)[to] =
          reinterpret_cast<const uint8_t*>(frame_address)[unit];
    }
  }
}
