// A vector env's usual step, from its actions to Gymnasium's results. In Python, making these few
// small arrays would take longer than a small batch's physics, and is serial in a large one.

#pragma once

#include <cstring>

#include "binding.h"
#include "episodes.h"

namespace dmc2gym {

// The shape and type of an array that each step makes anew.
struct Blank {
  std::vector<Py_intptr_t> shape;
  py::dtype type;

  py::object make() {
    // pybind11's own constructor would also allocate the shape and the strides.
    const auto& numpy = py::detail::npy_api::get();
    PyObject* array = numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, type.inc_ref().ptr(),
                                                  int(shape.size()), shape.data(), nullptr, nullptr,
                                                  0, nullptr);
    if (!array) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(array);
  }
};

class NewResults {
 public:
  NewResults(Episodes& episodes, const py::list& layout, bool is_plain)
      : episodes_(episodes), is_plain_(is_plain) {
    for (const py::handle each : layout) {
      auto [shape, type] = each.cast<std::pair<std::vector<Py_intptr_t>, py::object>>();
      blanks_.push_back({std::move(shape), py::dtype::from_args(type)});
    }
  }

  py::object step(py::handle actions, bool are_controls, int autoreset, int unusual,
                  const py::list& final_buffers, py::handle prepare) {
    py::list buffers(blanks_.size() + final_buffers.size());
    Py_ssize_t next = 0;
    for (Blank& blank : blanks_) PyList_SET_ITEM(buffers.ptr(), next++, blank.make().release().ptr());
    for (const py::handle each : final_buffers) {
      PyList_SET_ITEM(buffers.ptr(), next++, each.inc_ref().ptr());
    }
    const int status = take_step(episodes_, actions, are_controls, py::none(), autoreset, buffers,
                                 prepare);
    if (!is_plain_ || (status & unusual)) return py::make_tuple(status, buffers);

    const auto at = [&](int index) { return py::handle(PyList_GET_ITEM(buffers.ptr(), index)); };
    py::dict infos;
    infos[keys_[0]] = at(kDiscount);
    infos[keys_[1]] = started();
    infos[keys_[2]] = at(kHasDiverged);
    infos[keys_[3]] = started();
    return py::make_tuple(at(kObservations), at(kRewards), at(kTerminated), at(kTruncated), infos);
  }

 private:
  enum { kRewards, kTerminated, kTruncated, kDiscount, kHasDiverged, kObservations };

  py::object started() {
    auto mask = py::reinterpret_steal<py::array>(blanks_[kTerminated].make().release());
    std::memcpy(mask.mutable_data(), episodes_.clock.started, episodes_.places.size());
    return std::move(mask);
  }

  Episodes& episodes_;
  bool is_plain_;
  std::vector<Blank> blanks_;
  const py::str keys_[4] = {"discount", "_discount", "diverged", "_diverged"};
};

}  // namespace dmc2gym
