// The little of the standard library that flat/ and shading/ may use, since NVRTC has none.
#pragma once

#if defined(__CUDACC_RTC__)

using uint8_t = unsigned char;
using int32_t = int;
using uint32_t = unsigned int;
using uint64_t = unsigned long long;

namespace std {
inline float min(float a, float b) { return b < a ? b : a; }
inline float max(float a, float b) { return a < b ? b : a; }
inline float sqrt(float a) { return __fsqrt_rn(a); }
}  // namespace std

namespace dmc2gym {
constexpr float kInfinity = __builtin_bit_cast(float, 0x7F800000);
}

#else

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace dmc2gym {
constexpr float kInfinity = std::numeric_limits<float>::infinity();
}

#endif
