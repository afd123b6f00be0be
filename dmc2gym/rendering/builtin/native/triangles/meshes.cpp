#include "triangles/meshes.h"

namespace dmc2gym {
namespace {

constexpr int kWidestVector = 16;  // pixels
constexpr int kTallestPacket = 4;

size_t vectors_of(const Mesh& mesh) { return size_t(mesh.vertex_count) * (mesh.is_skin() ? 2 : 1); }

}  // namespace

void TriangleBuffer::clear(int new_bottom, int top, int width, int sample_count) {
  // Leave room for the vectors and packets that overhang the band's right and top edges.
  bottom = new_bottom;
  stride = (width + kWidestVector - 1) / kWidestVector * kWidestVector;
  samples = sample_count;
  drawn = {};
  const size_t size = at(0, top + kTallestPacket);
  depth.assign(size, kInfinity);
  if (triangle.size() < size) triangle.resize(size);  // only a finite depth gives it a meaning
}

void MeshView::clear(int bottom, int top, int width, int sample_count) {
  buffer.clear(bottom, top, width, sample_count);
  transparent_faces.clear();
  rows_ = {};
}

const std::vector<const TransparentFace*>& MeshView::faces_in_rows(int bottom, int top) {
  if (rows_ == std::pair(bottom, top)) return faces_in_rows_;
  faces_in_rows_.clear();
  for (const TransparentFace& face : transparent_faces) {
    if (face.pixels.bottom < top && face.pixels.top > bottom) faces_in_rows_.push_back(&face);
  }
  rows_ = {bottom, top};
  return faces_in_rows_;
}

void Meshes::make_room(const Scene& scene, const FlatScene& flat) {
  placed.clear();
  clusters.clear();
  for (TriangleShadows& of_light : shadows) of_light.clear();

  size_t vector_count = 0;
  int32_t triangle_count = 0;
  for (const Object& object : flat.objects) {
    if (object.shape != kTriangles || !object.drawable) continue;
    const Mesh* mesh = scene.mesh_of(flat.objects.index_of(object));
    placed.push_back({&object, mesh, nullptr, nullptr, triangle_count});
    vector_count += vectors_of(*mesh);
    triangle_count += mesh->face_count;
  }

  if (vectors_.size() < vector_count) vectors_.resize(vector_count);
  Quad* next = vectors_.data();
  for (PlacedMesh& each : placed) {
    each.vertices = next;
    if (each.mesh->is_skin()) each.normals = next + each.mesh->vertex_count;
    next += vectors_of(*each.mesh);
  }
}

const PlacedMesh& Meshes::owner_of(int32_t triangle) const {
  const auto has_started = [&](const PlacedMesh& mesh) {
    return mesh.first_triangle <= triangle;
  };
  return *(std::partition_point(placed.begin(), placed.end(), has_started) - 1);
}

const PlacedMesh& Meshes::of(const Object& object) const {
  const auto is_earlier = [&](const PlacedMesh& mesh) {
    return mesh.object < &object;
  };
  return *std::partition_point(placed.begin(), placed.end(), is_earlier);
}

}  // namespace dmc2gym
