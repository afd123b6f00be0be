// A task's reward or observation as a straight line of arithmetic, and its interpreter.

#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "draws.h"

namespace dmc2gym {

// Truth values are 0 and 1. The names are those of NumPy's ufuncs, and `module.cpp` exports them.
// clang-format off
#define DMC2GYM_OPERATIONS(X)                   \
  X(constant) X(data) X(array) X(numpy_loop)    \
  X(array_float32) X(array_int64)               \
  X(array_int32) X(array_uint8)                 \
  X(add) X(subtract) X(multiply) X(divide)      \
  X(negative) X(absolute) X(sqrt)               \
  X(maximum) X(minimum)                         \
  X(less) X(less_equal) X(equal) X(not_equal)   \
  X(logical_and) X(logical_or) X(logical_not)   \
  X(where) X(uniform) X(normal)
// clang-format on

enum class Operation : int32_t {
#define X(name) name,
  DMC2GYM_OPERATIONS(X)
#undef X
};

// Instruction i writes register i. Its operands are earlier registers, except that:
//   constant:   `a` picks from the constants.
//   data:       `a` counts doubles from mjData's qpos.
//   array:      `a` picks an array, and `b` an entry of the env's row in it. It holds doubles,
//               unless the operation's name gives another type.
//   numpy_loop: `c` picks the function, which takes `a`, or `a` and `b`.
//   uniform, normal: register `a` holds a key, and `b` numbers the draw.
struct Instruction {
  Operation operation;
  int32_t a, b, c;
};

// Numbers that lie outside mjData, such as a field of the model.
struct EnvArray {
  const char* first_row;
  std::ptrdiff_t row_bytes;  // 0 if all envs share the row

  template <typename Number = double>
  double at(int env, int entry) const {
    return static_cast<double>(reinterpret_cast<const Number*>(first_row + env * row_bytes)[entry]);
  }
};

// NumPy's own code for a function such as exp. The C library's would round differently.
struct NumpyLoop {
  void (*function)(char** operands, const intptr_t* count, const intptr_t* strides, void* context);
  void* context;
  int num_inputs;

  double operator()(double a, double b) const {
    // Far apart, since NumPy turns to other code for operands that might overlap.
    double memory[3][16];
    memory[0][0] = a;
    memory[1][0] = b;
    char* operands[] = {reinterpret_cast<char*>(memory[0]), reinterpret_cast<char*>(memory[1]),
                        reinterpret_cast<char*>(memory[2])};
    const intptr_t count = 1;
    const intptr_t strides[] = {sizeof(double), sizeof(double), sizeof(double)};
    function(operands, &count, strides, context);
    return memory[num_inputs][0];
  }
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<double> constants;
  std::vector<NumpyLoop> loops;
  std::vector<int32_t> outputs;  // registers

  // `registers` has room for every instruction, and `results` for every output.
  void run(const double* qpos, const EnvArray* arrays, int env, double* registers,
           double* results) const {
    double* next = registers;
    for (const Instruction& each : instructions) {
      *next++ = evaluate(each, qpos, arrays, env, registers);
    }
    for (int32_t output : outputs) *results++ = registers[output];
  }

  // For checks from Python, which gives the addresses of one env's numbers.
  std::vector<double> run_once(uintptr_t qpos, const std::vector<uintptr_t>& addresses) const {
    std::vector<EnvArray> arrays;
    for (uintptr_t each : addresses) arrays.push_back({reinterpret_cast<const char*>(each), 0});
    std::vector<double> registers(instructions.size());
    std::vector<double> results(outputs.size());
    run(reinterpret_cast<const double*>(qpos), arrays.data(), 0, registers.data(), results.data());
    return results;
  }

 private:
  double evaluate(const Instruction& each, const double* qpos, const EnvArray* arrays, int env,
                  const double* r) const {
    const auto [operation, a, b, c] = each;
    switch (operation) {
      case Operation::constant:
        return constants[a];
      case Operation::data:
        return qpos[a];
      case Operation::array:
        return arrays[a].at(env, b);
      case Operation::array_float32:
        return arrays[a].at<float>(env, b);
      case Operation::array_int64:
        return arrays[a].at<int64_t>(env, b);
      case Operation::array_int32:
        return arrays[a].at<int32_t>(env, b);
      case Operation::array_uint8:
        return arrays[a].at<uint8_t>(env, b);
      case Operation::numpy_loop:
        return loops[c](r[a], r[b]);
      case Operation::add:
        return r[a] + r[b];
      case Operation::subtract:
        return r[a] - r[b];
      case Operation::multiply:
        return r[a] * r[b];
      case Operation::divide:
        return r[a] / r[b];
      case Operation::negative:
        return -r[a];
      case Operation::absolute:
        return std::fabs(r[a]);
      case Operation::sqrt:
        return std::sqrt(r[a]);
      case Operation::maximum:
        return r[a] > r[b] || std::isnan(r[a]) ? r[a] : r[b];
      case Operation::minimum:
        return r[a] < r[b] || std::isnan(r[a]) ? r[a] : r[b];
      case Operation::less:
        return r[a] < r[b];
      case Operation::less_equal:
        return r[a] <= r[b];
      case Operation::equal:
        return r[a] == r[b];
      case Operation::not_equal:
        return r[a] != r[b];
      case Operation::logical_and:
        return r[a] != 0 && r[b] != 0;
      case Operation::logical_or:
        return r[a] != 0 || r[b] != 0;
      case Operation::logical_not:
        return r[a] == 0;
      case Operation::where:
        return r[a] != 0 ? r[b] : r[c];
      case Operation::uniform:
        return draws::uniform(bits_of(r[a], b));
      case Operation::normal:
        return draws::normal(bits_of(r[a], b));
    }
    return 0;
  }

  // As `StepRandom` in tasks/step_random.py. A key that no reset has set yet counts as 0.
  static uint64_t bits_of(double key, int32_t number) {
    const bool is_set = key >= 0 && key <= 0x1p53;
    return draws::branch(draws::branch(is_set ? uint64_t(key) : 0, 0), number);
  }
};

}  // namespace dmc2gym
