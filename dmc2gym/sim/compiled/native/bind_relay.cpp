// The handler that XLA calls, and `Relay` for Python.

#include <exception>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>

#include "binding.h"
#include "ctrl_c.h"
#include "relay.h"

namespace dmc2gym {
namespace {

constexpr char kClosed[] = "These envs are closed. Make new ones.";
constexpr char kInterrupted[] = "Ctrl-C has stopped these envs' steps. Call reset() to go on.";

// A call's first input. The token that orders it comes last, among the inputs and the outputs.
struct Route {
  static constexpr uint32_t kStep = 0;

  uint32_t batch;
  uint32_t operation;
};

struct Batch : Relay {
  using Relay::Relay;

  py::handle python;  // a `NativeRelay`, or none once that is closed
  int64_t latest_run = -1;
  uint32_t ctrl_c_count = CtrlC::count();

  // Whether one has come since the last time that this was asked.
  bool take_ctrl_c() {
    const uint32_t count = CtrlC::count();
    return std::exchange(ctrl_c_count, count) != count;
  }
};

class OpenBatches {
 public:
  std::shared_ptr<Batch> find(uint32_t number) {
    const std::lock_guard<std::mutex> hold(lock_);
    const auto found = batches_.find(number);
    return found == batches_.end() ? nullptr : found->second;
  }

  void add(uint32_t number, std::shared_ptr<Batch> batch) {
    const std::lock_guard<std::mutex> hold(lock_);
    batches_[number] = std::move(batch);
  }

  void remove(uint32_t number) {
    const std::lock_guard<std::mutex> hold(lock_);
    batches_.erase(number);
  }

 private:
  std::mutex lock_;
  std::map<uint32_t, std::shared_ptr<Batch>> batches_;
} open_batches;

py::array copy_to_python(const xla::Buffer& buffer) {
  const std::vector<py::ssize_t> shape(buffer.shape, buffer.shape + buffer.rank);
  const auto as = [&](const char* dtype) { return py::array(py::dtype(dtype), shape, buffer.data); };
  if (buffer.type == xla::Type::boolean) return as("bool");
  if (buffer.type == xla::Type::int32) return as("int32");
  if (buffer.type == xla::Type::int64) return as("int64");
  if (buffer.type == xla::Type::uint32) return as("uint32");
  if (buffer.type == xla::Type::float32) return as("float32");
  if (buffer.type == xla::Type::float64) return as("float64");
  throw std::invalid_argument("The envs can't take an array of this dtype.");
}

void copy_from_python(const py::list& arrays, const xla::BufferList& outputs) {
  for (int64_t i = 0; i + 1 < outputs.count; ++i) {
    const auto array = py::array::ensure(arrays[i], py::array::c_style);
    if (!array || size_t(array.size()) != outputs.buffers[i]->count()) {
      throw std::length_error("This function was compiled for other envs.");
    }
    std::memcpy(outputs.buffers[i]->data, array.data(), array.nbytes());
  }
}

// Returns false if Python has to take the step, and then nothing has changed.
bool step_natively(Batch& batch, const xla::Call& call) {
  std::exception_ptr failure;
  const Episodes::Prepare draw_early = [&](const std::vector<int>& due) {
    const py::gil_scoped_acquire with_lock;
    try {
      batch.python.attr("draw_early")(due);
    } catch (...) {
      failure = std::current_exception();  // the other threads have to finish first
    }
  };
  const auto& handle = *static_cast<const Relay::Handle*>(call.inputs.buffers[1]->data);
  const xla::Buffer& actions = *call.inputs.buffers[2];
  const int status = batch.step(handle, actions, call.outputs.buffers, draw_early);
  if (failure) std::rethrow_exception(failure);
  if (status & kDeclined) return false;
  if (batch.is_over(status)) return true;
  const py::gil_scoped_acquire with_lock;
  copy_from_python(batch.python.attr("finish")(status), call.outputs);
  return true;
}

void serve(Batch& batch, const xla::Call& call, uint32_t operation, bool is_new_run) {
  const bool is_step = operation == Route::kStep;
  // Between two runs the program may have changed anything, such as a task's constants.
  if (is_new_run || (is_step && !batch.is_armed())) {
    const py::gil_scoped_acquire with_lock;
    batch.disarm();
    batch.python.attr("prepare")(is_step);
  }
  if (is_step && step_natively(batch, call)) return;

  const py::gil_scoped_acquire with_lock;
  py::list inputs;
  for (int64_t i = 1; i + 1 < call.inputs.count; ++i) {
    inputs.append(copy_to_python(*call.inputs.buffers[i]));
  }
  copy_from_python(batch.python.attr("serve")(operation, inputs), call.outputs);
}

// XLA's errors carry only a message. Ctrl-C is raised again, for the main thread to find.
std::string recover(Batch& batch, py::error_already_set& error) {
  const py::gil_scoped_acquire with_lock;
  batch.disarm();
  bool was_interrupted = error.matches(PyExc_KeyboardInterrupt);
  std::string message = kInterrupted;
  try {
    message = batch.python.attr("recover")(error.value()).cast<std::string>();
  } catch (const py::error_already_set& second) {
    was_interrupted |= second.matches(PyExc_KeyboardInterrupt);
  }
  if (!was_interrupted) return message;
  PyErr_SetInterrupt();
  return kInterrupted;
}

xla::Error* handle_call(xla::Call* call) noexcept {
  if (call->answer_greeting()) return nullptr;
  const Route route = *static_cast<const Route*>(call->inputs.buffers[0]->data);
  const std::shared_ptr<Batch> batch = open_batches.find(route.batch);
  if (!batch) return call->error(kClosed);
  const std::lock_guard<Relay> hold(*batch);
  if (!batch->python) return call->error(kClosed);

  const int64_t run = call->run();
  const bool is_new_run = std::exchange(batch->latest_run, run) != run;
  if (batch->take_ctrl_c() && !is_new_run) return call->error(kInterrupted);
  try {
    serve(*batch, *call, route.operation, is_new_run);
    return nullptr;
  } catch (py::error_already_set& error) {
    return call->error(recover(*batch, error));
  } catch (const std::exception& error) {
    return call->error(error.what());
  }
}

// `columns` has one axis if it is a whole buffer, and else two.
Outlet make_outlet(py::handle described) {
  auto columns = described.cast<py::array>();
  const bool is_whole = columns.ndim() == 1;
  return {static_cast<char*>(columns.mutable_data()), size_t(is_whole ? 1 : columns.shape(0)),
          size_t(is_whole ? 0 : columns.strides(0)), size_t(columns.shape(is_whole ? 0 : 1)),
          size_t(columns.itemsize())};
}

void arm(Batch& batch, Episodes& episodes, int autoreset, const py::list& buffers,
         const py::list& sources) {
  std::vector<Outlet> outlets;
  for (const py::handle each : sources) outlets.push_back(make_outlet(each));
  episodes.request = {nullptr, false, false, {}, static_cast<Autoreset>(autoreset), {}};
  take_buffers(episodes, buffers);
  Guard::install_clock(episodes.groups.front().task->mujoco);
  batch.arm(episodes, std::move(outlets));
}

std::shared_ptr<Batch> open_batch(py::handle python, py::array handle) {
  auto* present = static_cast<Relay::Handle*>(handle.mutable_data());
  auto batch = std::make_shared<Batch>(present);
  batch->python = python;
  open_batches.add(present->batch, batch);
  return batch;
}

void close_batch(Batch& batch, uint32_t number) {
  batch.python = py::handle();
  open_batches.remove(number);
}

void enter(Batch& batch) {
  if (!batch.try_lock()) {
    const py::gil_scoped_release without_lock;
    batch.lock();
  }
  batch.disarm();
}

}  // namespace

void bind_relay(py::module_& module) {
  module.attr("XLA_VERSION") = xla::kMajorVersion;
  module.attr("XLA_HANDLER") = py::capsule(reinterpret_cast<void*>(&handle_call));
  module.def("watch_ctrl_c", &CtrlC::watch);
  py::class_<Batch, std::shared_ptr<Batch>>(module, "Relay", py::module_local())
      .def(py::init(&open_batch))
      .def("__enter__", &enter)
      .def("__exit__", [](Batch& self, const py::args&) { self.unlock(); })
      .def("take_ctrl_c", &Batch::take_ctrl_c)
      .def("arm", &arm)
      .def("close", &close_batch);
}

}  // namespace dmc2gym
