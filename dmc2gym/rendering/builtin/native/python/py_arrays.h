// Checking the NumPy arrays that Python hands over, so that the rest can trust their indices.
#pragma once

#include <pybind11/numpy.h>

#include <string>

namespace dmc2gym {

namespace py = pybind11;

using ArrayShape = std::initializer_list<py::ssize_t>;

constexpr py::ssize_t kAny = -1;             // in an ArrayShape, any length up to kMaxLength
constexpr py::ssize_t kMaxLength = 1 << 28;  // so that three times an index still fits an int

inline bool has_shape(const py::array& array, ArrayShape shape) {
  if (array.ndim() != static_cast<py::ssize_t>(shape.size())) return false;
  py::ssize_t axis = 0;
  for (const py::ssize_t wanted : shape) {
    const py::ssize_t length = array.shape(axis);
    const bool fits = wanted == kAny ? length <= kMaxLength : length == wanted;
    if (!fits) return false;
    ++axis;
  }
  return true;
}

// For example "(n, 3)".
inline std::string describe(ArrayShape shape) {
  std::string text;
  for (const py::ssize_t length : shape) {
    if (!text.empty()) text += ", ";
    text += length == kAny ? "n" : std::to_string(length);
  }
  return "(" + text + ")";
}

inline bool is_contiguous(const py::array& array) { return array.flags() & py::array::c_style; }

// The array's data. Refuses what would need a conversion, since a converted copy would hide a
// caller's mistake.
template <typename Value>
const Value* checked(const char* name, const py::array& array, ArrayShape shape) {
  const py::dtype wanted = py::dtype::of<Value>();
  if (!array.dtype().is(wanted) && !array.dtype().equal(wanted)) {
    throw py::type_error(std::string(name) + " must have dtype " + std::string(py::str(wanted)));
  }
  if (!has_shape(array, shape)) {
    throw py::value_error(std::string(name) + " must have shape " + describe(shape));
  }
  const bool is_aligned = reinterpret_cast<uintptr_t>(array.data()) % alignof(Value) == 0;
  if (!is_contiguous(array) || !is_aligned) {
    throw py::value_error(std::string(name) + " must be contiguous and aligned");
  }
  return static_cast<const Value*>(array.data());
}

// Refuses an index that is negative, or not below `limit`.
inline void check_indices(const char* name, const int32_t* indices, py::ssize_t count,
                          py::ssize_t limit) {
  // The sign bit of an index, or of its distance from the last, tells. That needs no branch.
  const auto last = static_cast<uint32_t>(limit - 1);
  uint32_t signs = 0;
  for (py::ssize_t i = 0; i < count; ++i) signs |= uint32_t(indices[i]) | (last - indices[i]);
  if (signs >> 31) throw py::value_error(std::string(name) + " holds an index out of range");
}

inline const int32_t* checked_indices(const char* name, const py::array& array, ArrayShape shape,
                                      py::ssize_t limit) {
  const int32_t* indices = checked<int32_t>(name, array, shape);
  check_indices(name, indices, array.size(), limit);
  return indices;
}

}  // namespace dmc2gym
