// Where a ray meets a triangle.
#pragma once

#include "projection.h"

namespace dmc2gym {

// A triangle's edge functions. They work in homogeneous coordinates, so a corner may lie behind the
// viewer, and in double precision, where neighbours agree exactly on the edge between them.
class ProjectedTriangle {
 public:
  // The corners are in clip coordinates.
  ProjectedTriangle(Vec3 a, Vec3 b, Vec3 c, bool parallel) : depths_{a.z, b.z, c.z} {
    if (parallel) {  // there is no division by depth
      a.z = 1;
      b.z = 1;
      c.z = 1;
    }
    const Vec3 corners[3] = {a, b, c};
    for (int i = 0; i < 3; ++i) {
      // The edge opposite a corner is the cross product of the other two.
      const Vec3& p = corners[(i + 1) % 3];
      const Vec3& q = corners[(i + 2) % 3];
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
      if (!(edge_function(i, x, y) * winding_ >= 0)) return false;
    }
    return winding_ != 0;
  }

  // The barycentric weights of the point of the triangle's plane that is seen at (x, y).
  Vec3 weights(double x, double y) const {
    const double a = edge_function(0, x, y);
    const double b = edge_function(1, x, y);
    const double c = edge_function(2, x, y);
    const double scale = 1 / (a + b + c);
    return {narrow(a * scale), narrow(b * scale), narrow(c * scale)};
  }

  float depth(double x, double y) const { return dot(weights(x, y), depths_); }

 private:
  // Zero on the edge, and of the winding's sign on its inner side.
  double edge_function(int edge, double x, double y) const {
    return edges_[edge][0] * x + edges_[edge][1] * y + edges_[edge][2];
  }

  // Casting a double that a float can't hold is undefined.
  static float narrow(double value) { return std::abs(value) < 1e30 ? float(value) : 0.0f; }

  double edges_[3][3];
  double winding_;
  Vec3 depths_;
};

struct ProjectedVertex {
  Vec3 clip;
  float x, y;  // in the image, if it lies beyond the near plane

  ProjectedVertex(const Projection& projection, Vec3 point) : clip(projection.to_clip(point)) {
    const float scale = projection.parallel ? 1 : 1 / clip.z;
    x = clip.x * scale;
    y = clip.y * scale;
  }
};

// The bounds in the image of the part of a triangle that lies beyond the near plane.
inline Rectangle triangle_bounds(const Projection& projection, const ProjectedVertex& a,
                                 const ProjectedVertex& b, const ProjectedVertex& c) {
  const float nearest = std::min({a.clip.z, b.clip.z, c.clip.z});
  if (nearest >= projection.near) {
    return {std::min({a.x, b.x, c.x}), std::max({a.x, b.x, c.x}), std::min({a.y, b.y, c.y}),
            std::max({a.y, b.y, c.y})};
  }
  Rectangle bounds;
  projection.cover_segment(bounds, a.clip, b.clip);
  projection.cover_segment(bounds, b.clip, c.clip);
  projection.cover_segment(bounds, c.clip, a.clip);
  return bounds;
}

}  // namespace dmc2gym
