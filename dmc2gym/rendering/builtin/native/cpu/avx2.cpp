// `trace_rows` on eight lanes. It is called only where the processor has AVX2.

#if defined(__x86_64__)

// What other files share must be defined before AVX2 is switched on.
#include <immintrin.h>

#include <cstring>

#include "cpu/prepared_scene.h"
#include "preparing/outline.h"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2")
#endif

#define DMC2GYM_AVX2
#define DMC2GYM_EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define DMC2GYM_ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15

namespace dmc2gym::avx2 {
constexpr int kLanes = 8;
#include "cpu/rows.h"
}  // namespace dmc2gym::avx2

#if defined(__clang__)
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#endif
