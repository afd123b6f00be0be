// The boundary with Python. Every array is checked here, so the rest can trust its indices.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "batch.h"

namespace py = pybind11;

namespace dmc2gym {
namespace {

constexpr py::ssize_t kAny = -1, kMaxSide = 4096, kMaxRows = 1 << 28;
constexpr int kMaxThreads = 1024;

// Refuses what would need a conversion, since a converted copy would hide a caller's mistake.
template <typename Value>
const Value* checked(const char* name, const py::array& array,
                     std::initializer_list<py::ssize_t> shape) {
  const py::dtype wanted = py::dtype::of<Value>();
  if (!array.dtype().is(wanted) && !array.dtype().equal(wanted)) {
    throw py::type_error(std::string(name) + " must have dtype " + std::string(py::str(wanted)));
  }
  bool fits = array.ndim() == static_cast<py::ssize_t>(shape.size());
  std::string sides;
  py::ssize_t axis = 0;
  for (const py::ssize_t side : shape) {
    fits = fits && (side == kAny ? array.shape(axis) <= kMaxRows : array.shape(axis) == side);
    sides += (axis++ ? ", " : "") + (side == kAny ? "n" : std::to_string(side));
  }
  if (!fits) throw py::value_error(std::string(name) + " must have shape (" + sides + ")");
  if (!(array.flags() & py::array::c_style) ||
      reinterpret_cast<uintptr_t>(array.data()) % alignof(Value)) {
    throw py::value_error(std::string(name) + " must be contiguous and aligned");
  }
  return static_cast<const Value*>(array.data());
}

const int32_t* checked_faces(const char* name, const py::array& faces, py::ssize_t face_count,
                             py::ssize_t index_limit) {
  const int32_t* indices = checked<int32_t>(name, faces, {face_count, 3});
  uint32_t largest = 0;
  for (py::ssize_t i = 0, size = faces.size(); i < size; ++i) {
    largest = std::max(largest, static_cast<uint32_t>(indices[i]));
  }
  if (faces.size() && largest >= index_limit) {
    throw py::value_error(std::string(name) + " holds an index out of range");
  }
  return indices;
}

std::shared_ptr<Texture> make_texture(const py::array& rgb, bool cube) {
  const uint8_t* bytes = checked<uint8_t>("rgb", rgb, {kAny, kAny, kAny, 3});
  const py::ssize_t faces = rgb.shape(0), height = rgb.shape(1), width = rgb.shape(2);
  if (std::max(height, width) > Texture::kMaxSide) throw Unsupported("a texture over 8192 a side");
  if (!height || !width || (cube && height != width) || (faces != 1 && !(cube && faces == 6))) {
    throw py::value_error("rgb must hold one image, or one or six square faces of a cube");
  }
  return std::make_shared<Texture>(bytes, int(width), int(height), int(faces), cube);
}

// Values at the corners of faces, and for each face the indices of its three.
using Corners = std::optional<std::pair<py::array, py::array>>;

struct HeldMesh {
  HeldMesh(int geom, py::array vertices, py::array faces, Corners normals, Corners texcoords,
           bool in_world, bool creased)
      : arrays(py::make_tuple(vertices, faces, normals, texcoords)) {
    mesh.geom = geom, mesh.in_world = in_world, mesh.creased = creased;
    mesh.vertices = checked<float>("vertices", vertices, {kAny, 3});
    mesh.faces = checked_faces("faces", faces, kAny, vertices.shape(0));
    mesh.vertex_count = int(vertices.shape(0)), mesh.face_count = int(faces.shape(0));
    if (normals) {
      mesh.normals = checked<float>("normals", normals->first, {kAny, 3});
      mesh.normal_faces =
          checked_faces("normals' faces", normals->second, faces.shape(0), normals->first.shape(0));
    }
    if (texcoords) {
      mesh.texcoords = checked<float>("texcoords", texcoords->first, {kAny, 2});
      mesh.texcoord_faces = checked_faces("texcoords' faces", texcoords->second, faces.shape(0),
                                          texcoords->first.shape(0));
    }
  }

  Mesh mesh;
  py::tuple arrays;
};

struct HeldScene {
  HeldScene(const py::array& geoms, const py::array& lights, const py::array& eyes,
            std::vector<HeldMesh> held_meshes, std::vector<std::shared_ptr<Texture>> textures,
            const Settings& settings)
      : meshes(std::move(held_meshes)) {
    const Geom* first_geom = checked<Geom>("geoms", geoms, {kAny});
    const Light* first_light = checked<Light>("lights", lights, {kAny});
    std::copy_n(checked<Camera>("eyes", eyes, {2}), 2, scene.eyes);
    scene.geoms.assign(first_geom, first_geom + geoms.size());
    scene.lights.assign(first_light, first_light + lights.size());
    for (const HeldMesh& held : meshes) scene.meshes.push_back(held.mesh);
    scene.textures = std::move(textures), scene.settings = settings;
    check_drawable(scene);
  }

  Scene scene;
  std::vector<HeldMesh> meshes;
};

void draw(const std::vector<std::shared_ptr<HeldScene>>& held, py::array frames, Backdrops& backdrops,
          int threads, const std::string& instruction_set) {
  const auto count = static_cast<py::ssize_t>(held.size());
  Content content = Content::kColour;
  if (frames.dtype().kind() == 'f') {
    content = Content::kDepth, checked<float>("frames", frames, {count, kAny, kAny});
  } else if (frames.dtype().kind() == 'i') {
    content = Content::kSegmentation, checked<int32_t>("frames", frames, {count, kAny, kAny, 2});
  } else if (frames.ndim() == 4 && !(frames.flags() & py::array::c_style)) {
    // (n, height, width, 3) may also be a view of an array that has its channels first.
    const py::array planes = frames.attr("transpose")(0, 3, 1, 2);
    content = Content::kPlanarColour, checked<uint8_t>("frames", planes, {count, 3, kAny, kAny});
  } else {
    checked<uint8_t>("frames", frames, {count, kAny, kAny, 3});
  }
  const py::ssize_t height = frames.shape(1), width = frames.shape(2);
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxSide) {
    throw py::value_error("a frame's sides must be from 1 to 4096");
  }
  if (threads < 1 || threads > kMaxThreads) throw py::value_error("threads must be from 1 to 1024");
  std::vector<const Scene*> scenes;
  for (const auto& each : held) {
    if (!each) throw py::type_error("scenes must not hold None");
    scenes.push_back(&each->scene);
  }
  if (scenes.empty()) return;
  char* bytes = static_cast<char*>(frames.mutable_data());
  const py::gil_scoped_release without_gil;
  draw_all(scenes, {int(width), int(height), content}, backdrops, instruction_set, threads, bytes);
}

}  // namespace

PYBIND11_MODULE(_kernel, module) {
  using namespace py::literals;
  PYBIND11_NUMPY_DTYPE(Geom, type, dataid, objtype, objid, texid, texuniform, size, pos,
                       mat, rgba, texrepeat, emission, specular, shininess, reflectance, castshadow);
  PYBIND11_NUMPY_DTYPE(Light, type, pos, dir, attenuation, ambient, diffuse, specular, cutoff,
                       exponent, castshadow);
  PYBIND11_NUMPY_DTYPE(Camera, pos, forward, up, frustum_center, frustum_width, frustum_bottom,
                       frustum_top, frustum_near, frustum_far);
  module.attr("GEOM") = py::dtype::of<Geom>();
  module.attr("LIGHT") = py::dtype::of<Light>();
  module.attr("CAMERA") = py::dtype::of<Camera>();
  py::register_exception<Unsupported>(module, "Unsupported");

  py::class_<Texture, std::shared_ptr<Texture>>(module, "Texture")
      .def(py::init(&make_texture), "rgb"_a, "cube"_a);
  py::class_<Settings>(module, "Settings")
      .def(py::init<int, bool, int, float, float>(), "skybox"_a, "multisample"_a, "shadow_size"_a,
           "shadow_clip"_a, "shadow_scale"_a);
  py::class_<HeldMesh>(module, "Mesh")
      .def(py::init<int, py::array, py::array, Corners, Corners, bool, bool>(), "geom"_a,
           "vertices"_a, "faces"_a, "normals"_a = py::none(), "texcoords"_a = py::none(),
           "in_world"_a = false, "creased"_a = false);
  py::class_<HeldScene, std::shared_ptr<HeldScene>>(module, "Scene")
      .def(py::init<const py::array&, const py::array&, const py::array&, std::vector<HeldMesh>,
                    std::vector<std::shared_ptr<Texture>>, const Settings&>(),
           "geoms"_a, "lights"_a, "eyes"_a, "meshes"_a, "textures"_a, "settings"_a);
  py::class_<Backdrops>(module, "Backdrops").def(py::init<>());
  module.def("instruction_sets", &instruction_sets);
  module.def("draw", &draw, "scenes"_a, "frames"_a, "backdrops"_a, "threads"_a, "instruction_set"_a);
}

}  // namespace dmc2gym
