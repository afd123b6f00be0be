// Noticing a patch to some classes and modules, quickly enough to look before every step.

#pragma once

#include "binding.h"

namespace dmc2gym {

class Namespaces {
 public:
  Namespaces(const py::list& owners, const py::list& seen) {
    for (size_t i = 0; i < owners.size(); ++i) {
      PyObject* owner = owners[i].ptr();
      PyObject* live = PyType_Check(owner) ? reinterpret_cast<PyTypeObject*>(owner)->tp_dict
                                           : PyModule_GetDict(owner);
      if (!live) throw py::type_error("only classes and modules can be watched");
      Watched& watched = watched_.emplace_back();
      watched.live = py::reinterpret_borrow<py::object>(live);
      for (const auto& [name, value] : seen[i].cast<py::dict>()) {
        watched.values.push_back(py::reinterpret_borrow<py::object>(value));
      }
    }
  }

  bool changed() const {
    for (const auto& [live, values] : watched_) {
      if (size_t(PyDict_GET_SIZE(live.ptr())) != values.size()) return true;
      Py_ssize_t position = 0;
      PyObject* value;
      for (const py::object& seen : values) {
        PyDict_Next(live.ptr(), &position, nullptr, &value);
        if (value != seen.ptr()) return true;
      }
    }
    return false;
  }

 private:
  struct Watched {
    py::object live;
    std::vector<py::object> values;
  };
  std::vector<Watched> watched_;
};

}  // namespace dmc2gym
