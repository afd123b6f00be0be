// Python's `Texture`, `Faces`, `Mesh`, `Scene` and `Pictures`, which _kernel.pyi documents.
#pragma once

#include <pybind11/stl.h>

#include <optional>

#include "python/py_arrays.h"
#include "scene/scenery.h"
#include "scene/validate.h"

namespace dmc2gym {

inline std::shared_ptr<Texture> make_texture(const py::array& rgb, bool cube) {
  const int channels = rgb.ndim() == 4 && rgb.shape(3) == 4 ? 4 : 3;
  const uint8_t* bytes = checked<uint8_t>("rgb", rgb, {kAny, kAny, kAny, channels});
  const py::ssize_t faces = rgb.shape(0);
  const py::ssize_t height = rgb.shape(1);
  const py::ssize_t width = rgb.shape(2);
  if (std::max(height, width) > Texture::kMaxSide) throw Unsupported("a texture over 8192 a side");

  const bool is_empty = height == 0 || width == 0;
  const bool fits = cube ? height == width && (faces == 1 || faces == 6) : faces == 1;
  if (is_empty || !fits) {
    throw py::value_error("rgb must hold one image, or one or six square faces of a cube");
  }
  return std::make_shared<Texture>(bytes, int(width), int(height), int(faces), channels,
                                   cube ? Texture::kCube : Texture::kFlat, Texture::new_ids(1));
}

// Its binding keeps the arrays alive.
inline std::shared_ptr<Pictures> make_pictures(const py::array& bank, const py::array& shown,
                                               const std::optional<py::array>& palette) {
  PictureArrays arrays;
  arrays.bank = checked<uint8_t>("bank", bank, {kAny, kAny, kAny, 3});
  if (bank.size() == 0) throw py::value_error("bank must not be empty");
  arrays.count = int(bank.shape(0));
  arrays.height = int(bank.shape(1));
  arrays.width = int(bank.shape(2));
  arrays.shown = checked<int32_t>("shown", shown, {kAny});
  arrays.rows = int(shown.size());
  arrays.palettes = palette ? checked<float>("palette", *palette, {arrays.rows, 3, 3}) : nullptr;
  return std::make_shared<Pictures>(arrays);
}

// Its binding keeps the arguments alive, and so the arrays of the pictures.
inline Scenery make_scenery(const py::dict& textures,
                            std::optional<std::shared_ptr<Pictures>> screen) {
  Scenery scenery = {{}, screen.value_or(nullptr)};
  for (const auto& [index, pictures] : textures) {
    if (pictures.is_none()) throw py::type_error("textures must not hold None");
    scenery.textures[index.cast<int>()] = pictures.cast<std::shared_ptr<Pictures>>();
  }
  return scenery;
}

inline std::shared_ptr<Faces> make_faces(const py::array& vertices, const py::array& faces) {
  const float* positions = checked<float>("vertices", vertices, {kAny, 3});
  const int32_t* corners = checked_indices("faces", faces, {kAny, 3}, vertices.shape(0));
  return std::make_shared<Faces>(positions, int(vertices.shape(0)), corners, int(faces.shape(0)));
}

// A vertex attribute: its values, and for each face the indices of the three at its corners.
// Without those, there is a value for each vertex.
using Attribute = std::optional<std::pair<py::array, std::optional<py::array>>>;

// A Mesh, with all that it points into.
struct PyMesh {
  PyMesh(int geom, const py::array& vertices, std::shared_ptr<Faces> sorted_faces,
         const Attribute& normals, const Attribute& texcoords, bool creased)
      : faces(std::move(sorted_faces)), arrays{py::make_tuple(vertices, normals, texcoords)} {
    if (!faces) throw py::type_error("faces must not be None");
    mesh.geom = geom;
    mesh.creased = creased;
    mesh.vertex_count = faces->vertex_count;
    mesh.vertices = checked<float>("vertices", vertices, {mesh.vertex_count, 3});
    mesh.face_count = faces->count;
    mesh.faces = faces->corners.data();
    mesh.clusters = &faces->clusters;
    mesh.cluster_vertices = faces->vertices.data();
    if (normals) {
      mesh.normals = checked<float>("normals", normals->first, {kAny, 3});
      mesh.normal_faces = indices_of("normals' faces", normals);
    }
    if (texcoords) {
      mesh.texcoords = checked<float>("texcoords", texcoords->first, {kAny, 2});
      mesh.texcoord_faces = indices_of("texcoords' faces", texcoords);
    }
  }

  const int32_t* indices_of(const char* name, const Attribute& attribute) const {
    const auto& [values, indices] = *attribute;
    if (indices) return checked_indices(name, *indices, {mesh.face_count, 3}, values.shape(0));
    if (values.shape(0) != mesh.vertex_count)
      throw py::value_error(std::string(name) + " are missing");
    return mesh.faces;
  }

  void set_heights(const py::array& heights, int start, int rows, int columns, float max_height) {
    const float* values = checked<float>("heights", heights, {kAny});
    const bool fits = std::min({start, rows, columns}) >= 0 &&
                      start + int64_t{rows} * columns <= heights.size() &&
                      (rows + int64_t{2}) * (columns + int64_t{2}) == mesh.vertex_count;
    if (!fits) throw py::value_error("the grid must fit the heights and the vertices");
    arrays.push_back(heights);
    mesh.field = {values, start, rows, columns, max_height};
  }

  void set_bones(const py::array& body_positions, const py::array& body_rotations,
                 const py::array& bodies, const py::array& rest_positions,
                 const py::array& rest_rotations, const py::array& starts, const py::array& counts,
                 const py::array& vertices, const py::array& weights, float inflation) {
    Skin skin;
    skin.body_positions = checked<double>("body_positions", body_positions, {kAny, 3});
    const py::ssize_t body_count = body_positions.shape(0);
    skin.body_rotations = checked<double>("body_rotations", body_rotations, {body_count, 4});
    skin.bodies = checked_indices("bodies", bodies, {kAny}, body_count);
    skin.bone_count = int(bodies.size());
    skin.rest_positions = checked<float>("rest_positions", rest_positions, {skin.bone_count, 3});
    skin.rest_rotations = checked<float>("rest_rotations", rest_rotations, {skin.bone_count, 4});
    skin.vertices = checked<int32_t>("vertices", vertices, {kAny});
    skin.weights = checked<float>("weights", weights, {vertices.size()});
    skin.starts = checked_indices("starts", starts, {skin.bone_count}, vertices.size() + 1);
    skin.counts = checked<int32_t>("counts", counts, {skin.bone_count});
    for (int bone = 0; bone < skin.bone_count; ++bone) {
      const int start = skin.starts[bone];
      check_indices("counts", skin.counts + bone, 1, vertices.size() - start + 1);
      check_indices("vertices", skin.vertices + start, skin.counts[bone], mesh.vertex_count);
    }
    skin.inflation = inflation;
    arrays.push_back(py::make_tuple(body_positions, body_rotations, bodies, rest_positions,
                                    rest_rotations, starts, counts, vertices, weights));
    mesh.skin = skin;
  }

  Mesh mesh;
  std::shared_ptr<Faces> faces;
  std::vector<py::object> arrays;
};

// A Scene, with the meshes that keep its arrays alive.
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

}  // namespace dmc2gym
