// Where a line of sight meets a triangle.
#pragma once

#include "vec3.h"

namespace dmc2gym {

// A triangle under a projection. It works in homogeneous coordinates, so a corner may lie behind
// the viewer, and in double precision, where neighbours agree exactly on the edge between them.
class ProjectedTriangle {
 public:
  ProjectedTriangle(Vec3 a, Vec3 b, Vec3 c, bool parallel) : depths_{a.z, b.z, c.z} {
    if (parallel) a.z = b.z = c.z = 1;
    const Vec3 corners[3] = {a, b, c};
    for (int i = 0; i < 3; ++i) {
      const Vec3 &p = corners[(i + 1) % 3], &q = corners[(i + 2) % 3];
      edges_[i][0] = double{p.y} * q.z - double{p.z} * q.y;
      edges_[i][1] = double{p.z} * q.x - double{p.x} * q.z;
      edges_[i][2] = double{p.x} * q.y - double{p.y} * q.x;
    }
    winding_ = edges_[0][0] * a.x + edges_[0][1] * a.y + edges_[0][2] * a.z;
  }

  // Positive if the corners run counterclockwise in the image.
  double winding() const { return winding_; }

  bool covers(double x, double y) const {
    for (int i = 0; i < 3; ++i) {
      if (!(side(i, x, y) * winding_ >= 0)) return false;
    }
    return winding_ != 0;
  }

  // The corners' shares in the point of the triangle's plane that is seen at (x, y).
  Vec3 weights(double x, double y) const {
    const double a = side(0, x, y), b = side(1, x, y), c = side(2, x, y), scale = 1 / (a + b + c);
    return {narrow(a * scale), narrow(b * scale), narrow(c * scale)};
  }

  float depth(double x, double y) const { return dot(weights(x, y), depths_); }

 private:
  double side(int i, double x, double y) const {
    return edges_[i][0] * x + edges_[i][1] * y + edges_[i][2];
  }
  static float narrow(double value) { return std::abs(value) < 1e30 ? float(value) : 0.0f; }

  double edges_[3][3], winding_;
  Vec3 depths_;
};

// An object's vertices under a projection.
struct ProjectedVertex {
  Vec3 seen;   // as Projection::apply gives it
  float x, y;  // in the image, if it lies beyond the near plane

  ProjectedVertex(const Projection& projection, Vec3 point) : seen(projection.apply(point)) {
    const float scale = projection.parallel ? 1 : 1 / seen.z;
    x = seen.x * scale, y = seen.y * scale;
  }
};

inline Rectangle triangle_bounds(const Projection& projection, const ProjectedVertex& a,
                                 const ProjectedVertex& b, const ProjectedVertex& c) {
  if (std::min({a.seen.z, b.seen.z, c.seen.z}) >= projection.near) {
    return {std::min({a.x, b.x, c.x}), std::max({a.x, b.x, c.x}), std::min({a.y, b.y, c.y}),
            std::max({a.y, b.y, c.y})};
  }
  Rectangle bounds;
  projection.cover(bounds, a.seen, b.seen);
  projection.cover(bounds, b.seen, c.seen);
  projection.cover(bounds, c.seen, a.seen);
  return bounds;
}

}  // namespace dmc2gym
