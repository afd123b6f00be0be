// The entry point of `_kernel`, the compiled half of the built-in renderer. It is a ray tracer that
// imitates MuJoCo's OpenGL pictures.
//
// How a frame is drawn, by folder:
//
//  1. scene/: MuJoCo's geoms, lights and camera are copied into a Scene, by Python (python/) or on
//     a batch's threads (batch/), and checked. An env's own pictures replace the model's textures.
//  2. preparing/ flattens the Scene into one record, whose parts flat/ defines: an Object for each
//     geom, each Light with its shadow casters, and a CameraView of what is on screen, once for the
//     camera and once for its reflection in the floor.
//  3. shading/ finds the nearest hit of each sample, the surface and texture there, and its
//     lighting and shadows. It adds the sky, the reflection and the transparent objects, and
//     averages each pixel's samples.
//
// Two processors compile that same shading, and give the same bytes; see shading/vectors.h.
//
//  - cpu/ shares bands of rows among threads, and walks each in packets of 4, 8 or 16 pixels. If the
//    sky and floor are those of earlier frames, it copies them, and draws only the tiles that other
//    objects may touch. triangles/ first rasterizes any meshes, skins and height fields.
//  - gpu/ gathers records into parcels, and has a kernel in which each thread draws one pixel.

#include <pybind11/pybind11.h>

#include "batch/batch_drawer.h"
#include "batch/thread_pool.h"
#include "python/py_parcel.h"
#include "python/py_scene.h"

namespace dmc2gym {
namespace {

constexpr py::ssize_t kMaxFrameSide = 4096;
constexpr int kMaxThreads = 1024;
constexpr int kMaxRows = 1 << 24;

// What to draw into `frames` follows from their dtype and layout.
Content checked_content(const py::array& frames) {
  if (frames.dtype().kind() == 'f') {
    checked<float>("frames", frames, {kAny, kAny, kAny});
    return Content::kDepth;
  }
  if (frames.dtype().kind() == 'i') {
    checked<int32_t>("frames", frames, {kAny, kAny, kAny, 2});
    return Content::kSegmentation;
  }
  // (n, height, width, 3) may also be a view of an array that has its channels first.
  if (frames.ndim() == 4 && !is_contiguous(frames)) {
    const py::array planes = frames.attr("transpose")(0, 3, 1, 2);
    checked<uint8_t>("frames", planes, {kAny, 3, kAny, kAny});
    return Content::kPlanarColour;
  }
  checked<uint8_t>("frames", frames, {kAny, kAny, kAny, 3});
  return Content::kColour;
}

int checked_threads(int threads) {
  if (threads < 1 || threads > kMaxThreads) throw py::value_error("threads must be from 1 to 1024");
  return threads;
}

Canvas make_canvas(const py::array& frames, BackgroundCache& backgrounds, int threads,
                   const std::string& instruction_set, const Scenery* scenery, Parcel* parcel) {
  const Content content = checked_content(frames);
  const py::ssize_t height = frames.shape(1);
  const py::ssize_t width = frames.shape(2);
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxFrameSide) {
    throw py::value_error("a frame's sides must be from 1 to 4096");
  }
  const Format format = {int(width), int(height), content};
  return {format, trace_rows_for(instruction_set), &backgrounds, checked_threads(threads),
          format.in_colour() ? scenery : nullptr, parcel};
}

// The address of each of the `count` frames that `slots` names.
std::vector<char*> find_frames(py::array& frames, const Format& format, const py::array& slots,
                               py::ssize_t count) {
  const int32_t* indices = checked_indices("slots", slots, {count}, frames.shape(0));
  char* first = static_cast<char*>(frames.mutable_data());
  std::vector<char*> addresses(count);
  for (py::ssize_t i = 0; i < count; ++i) addresses[i] = first + indices[i] * format.bytes();
  return addresses;
}

void draw(const std::vector<std::shared_ptr<PyScene>>& scenes, const py::array& rows,
          py::array frames, const py::array& slots, BackgroundCache& backgrounds, int threads,
          const std::string& instruction_set, const Scenery* scenery, Parcel* parcel) {
  const auto count = static_cast<py::ssize_t>(scenes.size());
  const Canvas canvas = make_canvas(frames, backgrounds, threads, instruction_set, scenery, parcel);
  const int32_t* envs = checked_indices("rows", rows, {count}, kMaxRows);
  const std::vector<char*> addresses = find_frames(frames, canvas.format, slots, count);
  std::vector<Job> jobs;
  for (py::ssize_t i = 0; i < count; ++i) {
    if (!scenes[i]) throw py::type_error("scenes must not hold None");
    jobs.push_back({&scenes[i]->scene, envs[i], addresses[i]});
  }
  const py::gil_scoped_release without_gil;
  draw_all(jobs.data(), jobs.size(), canvas);
}

std::unique_ptr<SceneGatherer> make_gatherer(const py::object& calls, const py::list& scenes) {
  const auto number = [](py::handle owner, const char* name) {
    return owner.attr(name).cast<size_t>();
  };
  const auto struct_array = [&](py::handle scene, const char* name) -> StructArray {
    const py::object reader = scene.attr(name);
    return {number(reader, "address"), number(reader, "stride"),
            reader.attr("offsets").attr("tolist")().cast<std::vector<int>>(),
            reader.attr("defaults").attr("tolist")().cast<std::vector<uint8_t>>()};
  };
  std::vector<MjvScene> mjv_scenes;
  for (const py::handle scene : scenes) {
    mjv_scenes.push_back({number(scene, "address"), number(scene, "ngeom"), number(scene, "nlight"),
                          struct_array(scene, "geoms"), struct_array(scene, "lights"),
                          struct_array(scene, "eyes"), struct_array(scene, "lenses")});
  }
  std::optional<Materials> materials;
  if (const py::object given = calls.attr("materials"); !given.is_none()) {
    materials = {number(given, "texid"), number(given, "texuniform"), number(given, "texrepeat"),
                 number(given, "roles"), number(given, "rgb_role")};
  }
  const MujocoCalls mujoco = {number(calls, "mjv_updateScene"),
                              number(calls, "mjv_addGeoms"),
                              number(calls, "option"),
                              number(calls, "skin_option"),
                              int(number(calls, "categories")),
                              number(calls, "hfield_data"),
                              number(calls, "xpos"),
                              number(calls, "xquat"),
                              materials};
  return std::make_unique<SceneGatherer>(mujoco, mjv_scenes);
}

Painter make_painter(SceneGatherer& gatherer, Address camera, const py::array& frames,
                     BackgroundCache& backgrounds, const std::string& instruction_set,
                     const Scenery* scenery, Parcel* parcel) {
  return {gatherer, camera, make_canvas(frames, backgrounds, 1, instruction_set, scenery, parcel)};
}

}  // namespace

// _kernel.pyi documents these names.
PYBIND11_MODULE(_kernel, module) {
  using namespace py::literals;
  const py::module_ stepper = py::module_::import("dmc2gym.sim.compiled._stepper");
  use_thread_pool(stepper.attr("RUN_ON_THREADS").cast<Address>());

  PYBIND11_NUMPY_DTYPE(GeomRecord, type, dataid, objtype, objid, category, texid, texuniform, size,
                       pos, mat, rgba, texrepeat, emission, specular, shininess, reflectance,
                       modelrbound, castshadow);
  PYBIND11_NUMPY_DTYPE(LightRecord, type, pos, dir, attenuation, ambient, diffuse, specular, cutoff,
                       exponent, castshadow);
  PYBIND11_NUMPY_DTYPE(CameraRecord, pos, forward, up, frustum_center, frustum_width,
                       frustum_bottom, frustum_top, frustum_near, frustum_far, projection);
  module.attr("GEOM") = py::dtype::of<GeomRecord>();
  module.attr("LIGHT") = py::dtype::of<LightRecord>();
  module.attr("CAMERA") = py::dtype::of<CameraRecord>();
  py::register_exception<Unsupported>(module, "Unsupported");

  py::class_<Texture, std::shared_ptr<Texture>>(module, "Texture")
      .def(py::init(&make_texture), "rgb"_a, "cube"_a);
  py::class_<Settings>(module, "Settings")
      .def(py::init<int, bool, int, float, float, bool, bool, float, std::array<float, 3>, int,
                    bool>(),
           "skybox"_a, "multisample"_a, "shadow_size"_a, "shadow_clip"_a, "shadow_scale"_a,
           "reflection"_a = true, "cull_face"_a = true, "haze"_a = 0,
           "haze_colour"_a = std::array<float, 3>{}, "box_cells"_a = 4,
           "texture_from_corner"_a = true);
  py::class_<Pictures, std::shared_ptr<Pictures>>(module, "Pictures")
      .def(py::init(&make_pictures), "bank"_a, "shown"_a, "palette"_a, py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
  py::class_<Scenery>(module, "Scenery")
      .def(py::init(&make_scenery), "textures"_a, "screen"_a, py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>());
  py::class_<Faces, std::shared_ptr<Faces>>(module, "Faces")
      .def(py::init(&make_faces), "vertices"_a, "faces"_a);
  py::class_<PyMesh>(module, "Mesh")
      .def(py::init<int, const py::array&, std::shared_ptr<Faces>, const Attribute&,
                    const Attribute&, bool>(),
           "geom"_a, "vertices"_a, "faces"_a, "normals"_a = py::none(), "texcoords"_a = py::none(),
           "creased"_a = false)
      .def("set_heights", &PyMesh::set_heights, "heights"_a, "start"_a, "rows"_a, "columns"_a,
           "max_height"_a)
      .def("set_bones", &PyMesh::set_bones, "body_positions"_a, "body_rotations"_a, "bodies"_a,
           "rest_positions"_a, "rest_rotations"_a, "starts"_a, "counts"_a, "vertices"_a,
           "weights"_a, "inflation"_a);
  py::class_<PyScene, std::shared_ptr<PyScene>>(module, "Scene")
      .def(py::init<const py::array&, const py::array&, const py::array&, std::vector<PyMesh>,
                    std::vector<std::shared_ptr<Texture>>, const Settings&>(),
           "geoms"_a, "lights"_a, "eyes"_a, "meshes"_a, "textures"_a, "settings"_a);
  py::class_<BackgroundCache>(module, "BackgroundCache").def(py::init<>());
  bind_parcel(module);
  py::class_<SceneGatherer>(module, "SceneGatherer")
      .def(py::init(&make_gatherer), "calls"_a, "scenes"_a)
      .def("set_sample",
           [](SceneGatherer& self, const PyScene& sample) { self.set_sample(sample.scene); });
  py::class_<Painter>(module, "Painter", py::module_local())
      .def(py::init(&make_painter), py::keep_alive<1, 2>(), py::keep_alive<1, 5>(),
           py::keep_alive<1, 7>(), py::keep_alive<1, 8>())
      .def_property_readonly("function", [](const Painter&) { return Address(&Painter::paint); })
      .def_property_readonly("state", [](const Painter& self) { return Address(&self); });

  module.def("instruction_sets", &instruction_sets);
  module.def("draw", &draw, "scenes"_a, "rows"_a, "frames"_a, "slots"_a, "backgrounds"_a,
             "threads"_a, "instruction_set"_a, "scenery"_a = py::none(), "parcel"_a = py::none());
}

}  // namespace dmc2gym
