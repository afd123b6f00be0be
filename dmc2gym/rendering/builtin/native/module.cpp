// The entry point of `_kernel`, the compiled half of the built-in renderer. It is a ray tracer that
// imitates MuJoCo's OpenGL pictures.
//
// How a frame is drawn:
//
//  1. Python copies MuJoCo's geoms, lights and camera into a Scene (scene.h). Every array is
//     checked here and in validate.cpp, so the rest can trust its indices.
//  2. `draw_all` (batch.cpp) cuts the frames into bands of rows, and shares them among threads.
//  3. A thread turns the Scene into a PreparedScene (prepared_scene.h). That holds an Object for
//     each geom, a Light with its shadow casters for each light, and a CameraView of what is on
//     screen, once for the camera and once for its reflection in the floor.
//  4. If the sky and floor are those of earlier frames, they are copied from a cache, and only the
//     tiles that other objects may touch are left to draw (background.h).
//  5. Triangles (meshes, skins, height fields) are rasterized into a depth buffer (camera_view.h).
//  6. `trace_rows` (simd_rows.h) walks the band in packets of 2x2 or 4x2 pixels. For each packet,
//     the Tracer (simd_tracer.h) finds the nearest hit of each sample (simd_shapes.h), the surface
//     and texture there (simd_surfaces.h, simd_sampling.h), and its lighting and shadows
//     (simd_lighting.h). It then adds the reflection and the transparent objects.
//  7. The samples of each pixel are averaged, and stored as bytes.
//
// The simd_*.h files are compiled once for each instruction set; see simd_lanes.h.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "batch.h"
#include "validate.h"

namespace py = pybind11;

namespace dmc2gym {
namespace {

using ArrayShape = std::initializer_list<py::ssize_t>;

constexpr py::ssize_t kAny = -1;             // in an ArrayShape, any length up to kMaxLength
constexpr py::ssize_t kMaxLength = 1 << 28;  // so that three times an index still fits an int
constexpr py::ssize_t kMaxFrameSide = 4096;
constexpr int kMaxThreads = 1024;

bool has_shape(const py::array& array, ArrayShape shape) {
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
std::string describe(ArrayShape shape) {
  std::string text;
  for (const py::ssize_t length : shape) {
    if (!text.empty()) text += ", ";
    text += length == kAny ? "n" : std::to_string(length);
  }
  return "(" + text + ")";
}

bool is_contiguous(const py::array& array) { return array.flags() & py::array::c_style; }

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

// Three indices for each face, all below `index_limit`.
const int32_t* checked_faces(const char* name, const py::array& faces, py::ssize_t face_count,
                             py::ssize_t index_limit) {
  const int32_t* indices = checked<int32_t>(name, faces, {face_count, 3});
  const py::ssize_t index_count = faces.size();
  uint32_t largest = 0;  // unsigned, so that a negative index counts as a huge one
  for (py::ssize_t i = 0; i < index_count; ++i) {
    largest = std::max(largest, static_cast<uint32_t>(indices[i]));
  }
  if (index_count > 0 && largest >= index_limit) {
    throw py::value_error(std::string(name) + " holds an index out of range");
  }
  return indices;
}

std::shared_ptr<Texture> make_texture(const py::array& rgb, bool cube) {
  const uint8_t* bytes = checked<uint8_t>("rgb", rgb, {kAny, kAny, kAny, 3});
  const py::ssize_t faces = rgb.shape(0);
  const py::ssize_t height = rgb.shape(1);
  const py::ssize_t width = rgb.shape(2);
  if (std::max(height, width) > Texture::kMaxSide) throw Unsupported("a texture over 8192 a side");

  const bool is_empty = height == 0 || width == 0;
  const bool fits = cube ? height == width && (faces == 1 || faces == 6) : faces == 1;
  if (is_empty || !fits) {
    throw py::value_error("rgb must hold one image, or one or six square faces of a cube");
  }
  return std::make_shared<Texture>(bytes, int(width), int(height), int(faces), cube);
}

// A vertex attribute: its values, and for each face the indices of the three at its corners.
using Attribute = std::optional<std::pair<py::array, py::array>>;

// Python's `Mesh`: a Mesh, with the arrays that it points into.
struct PyMesh {
  PyMesh(int geom, py::array vertices, py::array faces, Attribute normals, Attribute texcoords,
         bool in_world, bool creased)
      : arrays(py::make_tuple(vertices, faces, normals, texcoords)) {
    mesh.geom = geom;
    mesh.in_world = in_world;
    mesh.creased = creased;
    mesh.vertices = checked<float>("vertices", vertices, {kAny, 3});
    mesh.vertex_count = int(vertices.shape(0));
    mesh.faces = checked_faces("faces", faces, kAny, mesh.vertex_count);
    mesh.face_count = int(faces.shape(0));
    if (normals) {
      const auto& [values, indices] = *normals;
      mesh.normals = checked<float>("normals", values, {kAny, 3});
      mesh.normal_faces =
          checked_faces("normals' faces", indices, mesh.face_count, values.shape(0));
    }
    if (texcoords) {
      const auto& [values, indices] = *texcoords;
      mesh.texcoords = checked<float>("texcoords", values, {kAny, 2});
      mesh.texcoord_faces =
          checked_faces("texcoords' faces", indices, mesh.face_count, values.shape(0));
    }
  }

  Mesh mesh;
  py::tuple arrays;
};

// Python's `Scene`: a Scene, with the meshes that keep its arrays alive.
struct PyScene {
  PyScene(const py::array& geoms, const py::array& lights, const py::array& eyes,
          std::vector<PyMesh> py_meshes, std::vector<std::shared_ptr<Texture>> textures,
          const Settings& settings)
      : meshes(std::move(py_meshes)) {
    const GeomRecord* first_geom = checked<GeomRecord>("geoms", geoms, {kAny});
    const LightRecord* first_light = checked<LightRecord>("lights", lights, {kAny});
    const CameraRecord* first_eye = checked<CameraRecord>("eyes", eyes, {2});
    scene.geoms.assign(first_geom, first_geom + geoms.size());
    scene.lights.assign(first_light, first_light + lights.size());
    std::copy_n(first_eye, 2, scene.eyes);
    for (const PyMesh& py_mesh : meshes) scene.meshes.push_back(py_mesh.mesh);
    scene.textures = std::move(textures);
    scene.settings = settings;
    validate(scene);
  }

  Scene scene;
  std::vector<PyMesh> meshes;
};

// What to draw into `frames` follows from their dtype and layout.
Content checked_content(const py::array& frames, py::ssize_t count) {
  if (frames.dtype().kind() == 'f') {
    checked<float>("frames", frames, {count, kAny, kAny});
    return Content::kDepth;
  }
  if (frames.dtype().kind() == 'i') {
    checked<int32_t>("frames", frames, {count, kAny, kAny, 2});
    return Content::kSegmentation;
  }
  // (n, height, width, 3) may also be a view of an array that has its channels first.
  if (frames.ndim() == 4 && !is_contiguous(frames)) {
    const py::array planes = frames.attr("transpose")(0, 3, 1, 2);
    checked<uint8_t>("frames", planes, {count, 3, kAny, kAny});
    return Content::kPlanarColour;
  }
  checked<uint8_t>("frames", frames, {count, kAny, kAny, 3});
  return Content::kColour;
}

void draw(const std::vector<std::shared_ptr<PyScene>>& py_scenes, py::array frames,
          BackgroundCache& backgrounds, int threads, const std::string& instruction_set) {
  const Content content = checked_content(frames, static_cast<py::ssize_t>(py_scenes.size()));
  const py::ssize_t height = frames.shape(1);
  const py::ssize_t width = frames.shape(2);
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxFrameSide) {
    throw py::value_error("a frame's sides must be from 1 to 4096");
  }
  if (threads < 1 || threads > kMaxThreads) throw py::value_error("threads must be from 1 to 1024");

  std::vector<const Scene*> scenes;
  for (const auto& py_scene : py_scenes) {
    if (!py_scene) throw py::type_error("scenes must not hold None");
    scenes.push_back(&py_scene->scene);
  }
  if (scenes.empty()) return;

  const Format format = {int(width), int(height), content};
  char* bytes = static_cast<char*>(frames.mutable_data());
  const py::gil_scoped_release without_gil;
  draw_all(scenes, format, backgrounds, instruction_set, threads, bytes);
}

}  // namespace

// _kernel.pyi documents these names.
PYBIND11_MODULE(_kernel, module) {
  using namespace py::literals;
  PYBIND11_NUMPY_DTYPE(GeomRecord, type, dataid, objtype, objid, texid, texuniform, size, pos, mat,
                       rgba, texrepeat, emission, specular, shininess, reflectance, castshadow);
  PYBIND11_NUMPY_DTYPE(LightRecord, type, pos, dir, attenuation, ambient, diffuse, specular, cutoff,
                       exponent, castshadow);
  PYBIND11_NUMPY_DTYPE(CameraRecord, pos, forward, up, frustum_center, frustum_width,
                       frustum_bottom, frustum_top, frustum_near, frustum_far);
  module.attr("GEOM") = py::dtype::of<GeomRecord>();
  module.attr("LIGHT") = py::dtype::of<LightRecord>();
  module.attr("CAMERA") = py::dtype::of<CameraRecord>();
  py::register_exception<Unsupported>(module, "Unsupported");

  py::class_<Texture, std::shared_ptr<Texture>>(module, "Texture")
      .def(py::init(&make_texture), "rgb"_a, "cube"_a);
  py::class_<Settings>(module, "Settings")
      .def(py::init<int, bool, int, float, float>(), "skybox"_a, "multisample"_a, "shadow_size"_a,
           "shadow_clip"_a, "shadow_scale"_a);
  py::class_<PyMesh>(module, "Mesh")
      .def(py::init<int, py::array, py::array, Attribute, Attribute, bool, bool>(), "geom"_a,
           "vertices"_a, "faces"_a, "normals"_a = py::none(), "texcoords"_a = py::none(),
           "in_world"_a = false, "creased"_a = false);
  py::class_<PyScene, std::shared_ptr<PyScene>>(module, "Scene")
      .def(py::init<const py::array&, const py::array&, const py::array&, std::vector<PyMesh>,
                    std::vector<std::shared_ptr<Texture>>, const Settings&>(),
           "geoms"_a, "lights"_a, "eyes"_a, "meshes"_a, "textures"_a, "settings"_a);
  py::class_<BackgroundCache>(module, "BackgroundCache").def(py::init<>());

  module.def("instruction_sets", &instruction_sets);
  module.def("draw", &draw, "scenes"_a, "frames"_a, "backgrounds"_a, "threads"_a,
             "instruction_set"_a);
}

}  // namespace dmc2gym
