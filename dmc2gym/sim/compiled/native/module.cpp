// The `_stepper` extension. It trusts the addresses that `stepper.py` gives it.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include "stepper.h"

namespace py = pybind11;

namespace dmc2gym {
namespace {

using Address = uintptr_t;
using Addresses = std::map<std::string, Address>;

// As in `outcomes.py`.
constexpr int kNeedsPython = -1;
constexpr int kFailed = -2;

template <typename Pointer>
void assign(Pointer& pointer, Address address) {
  pointer = reinterpret_cast<Pointer>(address);
}

Mujoco make_mujoco(const py::function& address_of, const std::vector<Address>& callbacks,
                   const py::function& get_mjcb_time) {
  Mujoco mujoco;
#define X(name) assign(mujoco.name, address_of(#name).cast<Address>());
  DMC2GYM_STAGES(X)
  X(mj_stepSkip)
  X(mjb_apply)
#undef X
  assign(mujoco.clock, address_of("mjcb_time").cast<Address>());
  mujoco.has_users_clock = [get_mjcb_time] { return !get_mjcb_time().is_none(); };
  for (Address callback : callbacks) assign(mujoco.callbacks.emplace_back(), callback);
  return mujoco;
}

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

void bind_arrays(Stepper& stepper, const std::vector<std::pair<Address, std::ptrdiff_t>>& arrays,
                 const Addresses& rows) {
  stepper.arrays.clear();
  for (const auto& [first_row, row_bytes] : arrays) {
    stepper.arrays.push_back({reinterpret_cast<const char*>(first_row), row_bytes});
  }
#define X(name) assign(stepper.rows.name, rows.at(#name));
  X(repeats) X(steps) X(rewards) X(last_rewards) X(outcomes) X(observations) X(sensors) X(times)
#undef X
}

// Runs `work` on a batch's threads, and returns for how many envs MuJoCo raised an error.
template <typename Work>
int apply(const Mujoco& mujoco, Address batch, Address envs, int count, bool save, Work work) {
  const EnvFunction call = [](const Model* model, Data* data, int env, void* argument) {
    QuietClock::silence_this_thread(true);
    (*static_cast<Work*>(argument))(model, data, env);
    QuietClock::silence_this_thread(false);
  };
  QuietClock::install(mujoco);
  py::gil_scoped_release release;
  const int failures =
      mujoco.mjb_apply(reinterpret_cast<Batch*>(batch), reinterpret_cast<const int*>(envs), count,
                       call, &work, save);
  QuietClock::silence_this_thread(false);
  return failures;
}

// Calls `take_piece`, which says whether any env goes on, until `steps` have been taken.
template <typename TakePiece>
void take_in_pieces(Stepper& stepper, int64_t steps, TakePiece take_piece) {
  stepper.first_step = 1;
  while (take_piece() && (stepper.first_step += Stepper::kStepsAtOnce) <= steps) {
    if (stepper.interrupted) PyErr_SetString(PyExc_InterruptedError, "The envs are being closed.");
    if (stepper.interrupted || PyErr_CheckSignals()) throw py::error_already_set();
  }
}

// `envs` points to `count` rising numbers, or is null for all. Returns how many episodes ended.
int step_batch(Stepper& stepper, Address batch, Address envs, int count, int64_t repeats,
               int substeps, bool can_split) {
  if (stepper.mujoco.has_callbacks()) return kNeedsPython;
  stepper.repeats = repeats;
  stepper.substeps = substeps;
  stepper.can_split = can_split;
  const int* numbers = reinterpret_cast<const int*>(envs);
  const auto env_at = [&](int place) {
    return numbers ? numbers[place] : place;
  };
  int64_t longest = repeats;
  for (int place = 0; place < count && !repeats; ++place) {
    longest = std::max(longest, stepper.rows.repeats[env_at(place)]);
  }

  int num_ended = 0;
  take_in_pieces(stepper, longest, [&] {
    apply(stepper.mujoco, batch, envs, count, /*save=*/true,
          [&](const Model* model, Data* data, int env) { stepper.step(model, data, env); });
    num_ended = 0;
    for (int place = 0; place < count; ++place) {
      num_ended += stepper.rows.outcomes[env_at(place)] != Outcome::goes_on;
    }
    return num_ended < count;
  });
  return num_ended;
}

// Takes physics steps that nothing reads. Returns whether that worked.
bool settle_batch(Stepper& stepper, Address batch, Address envs, int count, int substeps) {
  if (stepper.mujoco.has_callbacks()) return false;
  stepper.substeps = substeps;
  const auto settle = [&](const Model* model, Data* data, int) {
    stepper.take_substeps(model, data, /*is_split=*/false);
  };
  if (apply(stepper.mujoco, batch, envs, count, /*save=*/true, settle)) {
    throw std::runtime_error("MuJoCo raised an error while the body settled at its reset.");
  }
  return true;
}

// Steps a live env. `guard` is a batch of one empty env, which is there to catch MuJoCo's errors.
int step_live(Stepper& stepper, Address guard, Address live_model, Address live_data,
              int64_t repeats, int substeps, bool can_split) {
  QuietClock::install(stepper.mujoco);
  if (stepper.mujoco.has_callbacks() || QuietClock::user_is_profiling()) {
    return kNeedsPython;
  }
  stepper.repeats = repeats;
  stepper.substeps = substeps;
  stepper.can_split = can_split;
  stepper.starts_split = true;
  const auto step = [&](const Model*, Data*, int) {
    stepper.step(reinterpret_cast<const Model*>(live_model), reinterpret_cast<Data*>(live_data), 0);
  };
  bool has_failed = false;
  take_in_pieces(stepper, repeats, [&] {
    has_failed = apply(stepper.mujoco, guard, 0, 1, /*save=*/false, step) != 0;
    return stepper.rows.outcomes[0] == Outcome::goes_on;
  });
  return has_failed ? kFailed : static_cast<int>(stepper.rows.outcomes[0]);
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

  module.def("largest_magnitude", &largest_magnitude);
  py::class_<Mujoco>(module, "Mujoco", py::module_local()).def(py::init(&make_mujoco));
  py::class_<Program>(module, "Program", py::module_local())
      .def(py::init(&make_program))
      .def("run", &Program::run_once);
  py::class_<DataLayout>(module, "DataLayout", py::module_local())
      .def(py::init<std::ptrdiff_t, std::ptrdiff_t, std::ptrdiff_t, int, std::ptrdiff_t, int,
                    std::ptrdiff_t>());
  py::class_<Stepper>(module, "Stepper", py::module_local())
      .def(py::init([](const Mujoco& mujoco, const DataLayout& layout, const Program& reward,
                       const Program& observation, int refresh, bool senses_forces) {
        return Stepper{
            mujoco,       layout, reward, observation, {}, {}, static_cast<Refresh>(refresh),
            senses_forces};
      }))
      .def("bind", &bind_arrays)
      .def("interrupt", [](Stepper& stepper) { stepper.interrupted = true; })
      .def("step_batch", &step_batch)
      .def("settle_batch", &settle_batch)
      .def("step_live", &step_live);
}
