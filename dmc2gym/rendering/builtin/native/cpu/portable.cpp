// `trace_rows` on four lanes, which every 64-bit processor has: SSE2 on x86, NEON on Arm.

#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "cpu/prepared_scene.h"
#include "preparing/outline.h"

#define DMC2GYM_EVEN_LANES 0, 2, 4, 6
#define DMC2GYM_ODD_LANES 1, 3, 5, 7

namespace dmc2gym::portable {
constexpr int kLanes = 4;
#include "cpu/rows.h"
}  // namespace dmc2gym::portable
