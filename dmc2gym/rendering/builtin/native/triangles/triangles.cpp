#include "triangles/triangles.h"

namespace dmc2gym {

void Triangles::make_room(std::vector<Object>& objects) {
  const auto vectors_of = [](const Object& object) -> size_t {
    if (!object.mesh || !object.drawable) return 0;
    return size_t(object.mesh->vertex_count) * (object.mesh->is_skin() ? 2 : 1);
  };
  size_t total = 0;
  for (const Object& object : objects) total += vectors_of(object);
  if (vectors_.size() < total) vectors_.resize(total);

  meshes.clear();
  clusters.clear();
  Quad* vertices = vectors_.data();
  int32_t triangle_count = 0;
  for (Object& object : objects) {
    if (!vectors_of(object)) continue;
    const Mesh& mesh = *object.mesh;
    if (mesh.is_skin()) object.normals = vertices + mesh.vertex_count;
    object.vertices = vertices;
    object.first_triangle = triangle_count;
    vertices += vectors_of(object);
    triangle_count += mesh.face_count;
    meshes.push_back(&object);
  }
}

const Object& Triangles::owner_of(int32_t triangle) const {
  const auto starts_after = [](int32_t number, const Object* mesh) {
    return number < mesh->first_triangle;
  };
  return **(std::upper_bound(meshes.begin(), meshes.end(), triangle, starts_after) - 1);
}

}  // namespace dmc2gym
