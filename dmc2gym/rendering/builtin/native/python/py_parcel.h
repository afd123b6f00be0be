// Python's `Parcel`, which _kernel.pyi documents.
#pragma once

#include "gpu/parcel.h"
#include "python/py_arrays.h"

namespace dmc2gym {

inline py::tuple seal(Parcel& parcel, const py::array& frames, const py::array& slots,
                      uint64_t texels_address) {
  if (frames.ndim() == 0 || frames.size() == 0) throw py::value_error("frames must not be empty");
  const py::ssize_t count = frames.shape(0);
  const int32_t* given_slots = checked_indices("slots", slots, {count}, INT32_MAX);
  const auto first_frame = reinterpret_cast<uintptr_t>(frames.data());
  const size_t frame_bytes = frames.nbytes() / count;

  py::array_t<bool> is_taken(count);
  std::fill_n(is_taken.mutable_data(), count, false);
  std::vector<uint32_t> job_slots;
  for (size_t job = 0; job < parcel.size(); ++job) {
    const size_t index =
        (reinterpret_cast<uintptr_t>(parcel.frame_of(job)) - first_frame) / frame_bytes;
    if (index >= size_t(count)) throw py::value_error("the scenes were given other frames");
    is_taken.mutable_data()[index] = true;
    job_slots.push_back(given_slots[index]);
  }

  py::array_t<uint8_t> texels(parcel.texel_bytes().unsent);
  py::array_t<uint8_t> jobs(parcel.job_bytes());
  parcel.write_texels(reinterpret_cast<char*>(texels.mutable_data()), texels_address);
  parcel.write_jobs(reinterpret_cast<char*>(jobs.mutable_data()), job_slots.data());
  return py::make_tuple(jobs, texels, is_taken);
}

inline void bind_parcel(py::module_& module) {
  using namespace py::literals;
  py::class_<Parcel>(module, "Parcel")
      .def(py::init<>())
      .def("open", &Parcel::open, "capacity"_a)
      .def("close", &Parcel::close)
      .def("texel_bytes",
           [](const Parcel& parcel) {
             const auto [all, unsent] = parcel.texel_bytes();
             return py::make_tuple(all, unsent);
           })
      .def("forget_textures", &Parcel::forget_textures)
      .def("seal", &seal, "frames"_a, "slots"_a, "texels_address"_a);
}

}  // namespace dmc2gym
