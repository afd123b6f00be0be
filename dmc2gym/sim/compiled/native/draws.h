// Random numbers that are a function of a key and a number, with the bits of common/draws.py.

#pragma once

#include <cmath>
#include <cstdint>

namespace dmc2gym::draws {

// A new key, unrelated to `key` and to its branches of any other number.
inline uint64_t branch(uint64_t key, uint64_t number) {
  uint64_t bits = key + number * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

// From 0 up to, but without, 1. `bits` come from `branch`.
inline double uniform(uint64_t bits) { return double(bits >> 11) * 0x1p-53; }

namespace series {

constexpr int kTerms = 9;
constexpr double kLog2 = 0.6931471805599453;
constexpr double kRootOfHalf = 0.7071067811865476;
constexpr double kPi = 3.141592653589793;

inline double log(double x) {
  int exponent;
  const double mantissa = std::frexp(x, &exponent);
  const double z = (mantissa - kRootOfHalf) / (mantissa + kRootOfHalf);
  const double square = z * z;
  double sum = 0;
  for (int term = kTerms; term > 0; --term) sum = sum * square + 1.0 / (2 * term - 1);
  return (exponent - 0.5) * kLog2 + 2 * z * sum;
}

inline double sine(double x) {
  const double square = x * x;
  double sum = 1;
  for (int term = kTerms; term > 0; --term) {
    sum = 1 - sum * square * (1.0 / (2 * term * (2 * term + 1)));
  }
  return x * sum;
}

}  // namespace series

inline double normal(uint64_t bits) {
  const double fraction = (double(bits >> 32) + 0.5) * 0x1p-32;
  const double angle = (int32_t(uint32_t(bits)) + 0.5) * (series::kPi * 0x1p-32);
  return std::sqrt(-2 * series::log(fraction)) * series::sine(angle);
}

}  // namespace dmc2gym::draws
