// `trace_rows` on sixteen lanes. It is called only where the processor has AVX-512.

#if defined(__x86_64__)

// What other files share must be defined before AVX-512 is switched on.
#include <immintrin.h>

#include <cstring>

#include "cpu/prepared_scene.h"
#include "preparing/outline.h"

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512bw,avx512vl"))), \
                             apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx512f,avx512dq,avx512bw,avx512vl")
#endif

#define DMC2GYM_AVX512
#define DMC2GYM_EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define DMC2GYM_ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31

namespace dmc2gym::avx512 {
constexpr int kLanes = 16;
#include "cpu/rows.h"
}  // namespace dmc2gym::avx512

#if defined(__clang__)
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#endif
