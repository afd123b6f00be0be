// What the bindings share. They trust the addresses that Python gives them.

#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <tuple>
#include <vector>

#include "disturbances.h"
#include "task.h"

namespace dmc2gym {

namespace py = pybind11;

using Address = uintptr_t;
using Indices = py::array_t<int, py::array::c_style | py::array::forcecast>;

template <typename Pointer>
void assign(Pointer& pointer, Address address) {
  pointer = reinterpret_cast<Pointer>(address);
}

// To the data of a NumPy array, or to nothing for None.
template <typename Value>
void point_into(Value*& pointer, py::handle array) {
  pointer = nullptr;
  if (!array.is_none()) pointer = static_cast<Value*>(array.cast<py::array>().mutable_data());
}

template <typename Value>
void read(Value& value, py::handle owner, const char* name) {
  value = owner.attr(name).cast<Value>();
}

inline Copy make_copy(py::handle described) {
  using Fields = std::tuple<Address, std::ptrdiff_t, Address, std::ptrdiff_t, size_t>;
  const auto [to, to_stride, from, from_stride, bytes] = described.cast<Fields>();
  return {reinterpret_cast<char*>(to), to_stride, reinterpret_cast<const char*>(from), from_stride,
          bytes};
}

inline std::vector<Copy> make_copies(py::handle described) {
  std::vector<Copy> copies;
  for (const py::handle each : described) copies.push_back(make_copy(each));
  return copies;
}

inline Painter make_painter(py::handle described) {
  Painter painter;
  assign(painter.paint, described.attr("function").cast<Address>());
  assign(painter.state, described.attr("state").cast<Address>());
  return painter;
}

Disturbances make_disturbances(py::handle described);

void bind_disturbances(py::module_& module);
class Episodes;
void take_buffers(Episodes& episodes, const py::list& buffers);
int take_step(Episodes& episodes, py::handle actions, bool are_controls, py::handle envs,
              int autoreset, const py::list& buffers, py::handle prepare);

void bind_task(py::module_& module);
void bind_episodes(py::module_& module);
void bind_relay(py::module_& module);

}  // namespace dmc2gym
