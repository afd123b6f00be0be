// The GPU's kernels as they are, run on the CPU one thread of the grid after another.

#include <cmath>
#include <cstdint>
#include <cstring>

#define __global__
#define __forceinline__ inline
#define __noinline__ inline

struct Dimensions {
  unsigned x, y, z;
};

thread_local Dimensions blockIdx, blockDim, threadIdx;

inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return __builtin_clz(bits); }
inline int __float_as_int(float value) {
  int bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

#include "gpu/kernels.cu"

template <typename Visit>
void for_each(const Dimensions& size, Dimensions& index, Visit visit) {
  for (index.z = 0; index.z < size.z; ++index.z) {
    for (index.y = 0; index.y < size.y; ++index.y) {
      for (index.x = 0; index.x < size.x; ++index.x) visit();
    }
  }
}

template <typename Kernel>
void run(const Dimensions* grid_and_block, Kernel kernel) {
  blockDim = grid_and_block[1];
  for_each(grid_and_block[0], blockIdx, [&] { for_each(blockDim, threadIdx, kernel); });
}

extern "C" void launch_draw_frames(const Dimensions* grid_and_block, const uint64_t* a) {
  run(grid_and_block, [&] { draw_frames(a[0], a[1]); });
}

extern "C" void launch_copy_frames(const Dimensions* grid_and_block, const uint64_t* a) {
  run(grid_and_block, [&] { copy_frames(a[0], a[1], a[2], a[3], a[4], a[5], a[6]); });
}
