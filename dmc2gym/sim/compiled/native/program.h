// A task's reward or observation as a straight line of arithmetic, and its interpreter.

#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace dmc2gym {

// Truth values are 0 and 1. The names are those of NumPy's ufuncs, and `module.cpp` exports them.
// clang-format off
#define DMC2GYM_OPERATIONS(X)                   \
  X(constant) X(data) X(array) X(numpy_loop)    \
  X(add) X(subtract) X(multiply) X(divide)      \
  X(negative) X(absolute) X(sqrt)               \
  X(maximum) X(minimum)                         \
  X(less) X(less_equal) X(equal) X(not_equal)   \
  X(logical_and) X(logical_or) X(logical_not)   \
  X(where)
// clang-format on

enum class Operation : int32_t {
#define X(name) name,
  DMC2GYM_OPERATIONS(X)
#undef X
};

// Instruction i writes register i. Its operands are earlier registers, except that:
//   constant:   `a` picks from the constants.
//   data:       `a` counts doubles from mjData's qpos.
//   array:      `a` picks an array, and `b` an entry of the env's row in it.
//   numpy_loop: `c` picks the function, which takes `a`, or `a` and `b`.
struct Instruction {
  Operation operation;
  int32_t a, b, c;
};

// Numbers that lie outside mjData, such as a field of the model.
struct EnvArray {
  const char* first_row;
  std::ptrdiff_t row_bytes;  // 0 if all envs share the row

  double at(int env, int entry) const {
    return reinterpret_cast<const double*>(first_row + env * row_bytes)[entry];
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
    }
    return 0;
  }
};

}  // namespace dmc2gym
