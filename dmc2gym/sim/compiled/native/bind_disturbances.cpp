// `Disturbances` for Python, which steps a live env itself.

#include "binding.h"

namespace dmc2gym {

Disturbances make_disturbances(py::handle described) {
  Disturbances made;
#define X(type, name) point_into(made.name, described.attr(#name));
  DMC2GYM_DISTURBANCES(X)
#undef X
  const auto length = [&](const char* name, int axis) {
    return described.attr(name).cast<py::array>().shape(axis);
  };
  made.action_room = length("controls", 1);
  made.action_size = length("controls", 2);
  made.observation_room = length("states", 1);
  made.observation_size = length("states", 2);
  made.num_pushes = length("push_keys", 1);
  return made;
}

void bind_disturbances(py::module_& module) {
  using State = py::array_t<double, py::array::c_style | py::array::forcecast>;
  py::class_<Disturbances>(module, "Disturbances", py::module_local())
      .def(py::init(&make_disturbances))
      .def("act",
           [](const Disturbances& self, int env) {
             self.act(env, self.applied + env * self.action_size);
             return self.pushes(env);
           })
      .def("record",
           [](const Disturbances& self, int env, const State& state) {
             if (state.size() != self.observation_size) {
               throw py::value_error("The task's observation has changed its size.");
             }
             self.record(env, state.data());
           })
      .def("observe", [](const Disturbances& self, int env) { self.observe(env); });
}

}  // namespace dmc2gym
