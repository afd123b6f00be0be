#include "scene/mesh.h"

#include <algorithm>
#include <array>

#include "triangles/quad.h"

namespace dmc2gym {
namespace {

constexpr float kFarthest = 1e30f;

struct Centre {
  std::array<float, 3> position;
  int32_t face;
};

int widest_axis(const Centre* first, const Centre* end) {
  std::array<float, 3> low = first->position;
  std::array<float, 3> high = low;
  for (const Centre* centre = first; centre != end; ++centre) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], centre->position[axis]);
      high[axis] = std::max(high[axis], centre->position[axis]);
    }
  }
  const float widths[3] = {high[0] - low[0], high[1] - low[1], high[2] - low[2]};
  return int(std::max_element(widths, widths + 3) - widths);
}

// Halves the faces across their widest axis, again and again, as a k-d tree does.
void split_into_clusters(Centre* first, Centre* end) {
  const auto clusters = (end - first + kClusterSize - 1) / kClusterSize;
  if (clusters <= 1) return;
  Centre* middle = first + clusters / 2 * kClusterSize;
  const int axis = widest_axis(first, end);
  std::nth_element(first, middle, end, [axis](const Centre& a, const Centre& b) {
    return a.position[axis] < b.position[axis];
  });
  split_into_clusters(first, middle);
  split_into_clusters(middle, end);
}

}  // namespace

Faces::Faces(const float* positions, int vertex_count, const int32_t* given_corners, int count)
    : count(count), vertex_count(vertex_count), corners(given_corners, given_corners + 3 * count) {
  std::vector<Centre> centres(count);
  for (int face = 0; face < count; ++face) {
    centres[face].face = face;
    for (int axis = 0; axis < 3; ++axis) {
      float sum = 0;
      for (int i = 0; i < 3; ++i) sum += positions[3 * corners[3 * face + i] + axis];
      centres[face].position[axis] =
          clamp_float(sum, -kFarthest, kFarthest);  // NaN can't be sorted
    }
  }
  split_into_clusters(centres.data(), centres.data() + count);

  for (int first = 0; first < count; first += kClusterSize) {
    Cluster& cluster = clusters.emplace_back();
    cluster.first_vertex = uint32_t(vertices.size());
    for (int i = 0; i < kClusterSize; ++i) {
      const int32_t face = centres[std::min(first + i, count - 1)].face;
      cluster.faces[i] = face;
      for (int corner = 0; corner < 3; ++corner) {
        cluster.corner_offsets[corner][i] = uint32_t(corners[3 * face + corner] * sizeof(Quad));
        vertices.push_back(corners[3 * face + corner]);
      }
    }
    const auto own = vertices.begin() + cluster.first_vertex;
    std::sort(own, vertices.end());
    vertices.erase(std::unique(own, vertices.end()), vertices.end());
    while (vertices.size() % kVertexGroup) vertices.push_back(vertices.back());
    cluster.end_vertex = uint32_t(vertices.size());
  }
}

}  // namespace dmc2gym
