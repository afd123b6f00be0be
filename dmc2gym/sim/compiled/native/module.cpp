// The `_stepper` extension: the native engine.
//
//   episodes.h     a whole agent step of a batch; line.h serves a pool with it, and
//                  new_results.h a vector env
//   relay.h        that step for JAX, with xla.h and ctrl_c.h
//   task.h         one env's physics, reward and observation
//   program.h      a task's reward or observation, as arithmetic
//   stacks.h       the last few states and frames
//   mujoco.h       MuJoCo by its addresses, and its errors
//   sharing.h      a pass over the envs, on the threads of thread_pool.h
//
// _stepper.pyi documents what Python sees.

#include <algorithm>
#include <array>
#include <string_view>

#include "binding.h"
#include "namespaces.h"
#include "thread_pool.h"

namespace dmc2gym {
namespace {

Program make_program(const std::vector<std::array<int32_t, 4>>& instructions,
                     std::vector<double> constants,
                     const std::vector<std::tuple<Address, Address, int>>& loops,
                     std::vector<int32_t> outputs) {
  Program program{{}, std::move(constants), {}, std::move(outputs)};
  for (const auto& [operation, a, b, c] : instructions) {
    program.instructions.push_back({static_cast<Operation>(operation), a, b, c});
  }
  for (const auto& [function, context, num_inputs] : loops) {
    NumpyLoop& loop = program.loops.emplace_back();
    assign(loop.function, function);
    assign(loop.context, context);
    loop.num_inputs = num_inputs;
  }
  return program;
}

template <typename Float>
double largest_of(const Py_buffer& view) {
  const Float* values = static_cast<const Float*>(view.buf);
  Float largest = 0;
  bool has_nan = false;
  for (size_t i = 0; i < view.len / sizeof(Float); ++i) {
    largest = std::max(largest, std::fabs(values[i]));
    has_nan |= std::isnan(values[i]);
  }
  return has_nan ? NAN : largest;
}

// NaN if any entry is, or if the array is not plain floats or doubles in a row.
double largest_magnitude(py::handle array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return NAN;
  }
  const std::string_view format = view.format;
  double largest = NAN;
  if (format == "f") largest = largest_of<float>(view);
  if (format == "d") largest = largest_of<double>(view);
  PyBuffer_Release(&view);
  return largest;
}

}  // namespace
}  // namespace dmc2gym

PYBIND11_MODULE(_stepper, module) {
  using namespace dmc2gym;

  py::list operations;
#define X(name) operations.append(#name);
  DMC2GYM_OPERATIONS(X)
#undef X
  module.attr("OPERATIONS") = operations;
  module.attr("RUN_ON_THREADS") = reinterpret_cast<Address>(&run_on_threads);

  module.def("end_threads", &end_threads, py::call_guard<py::gil_scoped_release>());
  module.def("largest_magnitude", &largest_magnitude);
  py::class_<Program>(module, "Program", py::module_local())
      .def(py::init(&make_program))
      .def("run", &Program::run_once);
  py::class_<Namespaces>(module, "Namespaces", py::module_local())
      .def(py::init<const py::list&, const py::list&>())
      .def("changed", &Namespaces::changed);
  bind_task(module);
  bind_episodes(module);
  bind_relay(module);
  bind_disturbances(module);
}
