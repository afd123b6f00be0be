#include "preparing/outline.h"

namespace dmc2gym {
namespace {

constexpr float kSlack = 1.01f;  // of a radius, for the rounding of a distant hit

// The greatest `dot(point, direction)` of any point of a solid, in unit coordinates.
float reach_of(const Object& solid, Vec3 direction) {
  const auto [x, y, z] = direction;
  if (solid.shape == kBox) return std::abs(x) + std::abs(y) + std::abs(z);
  if (solid.shape == kCylinder) return std::sqrt(x * x + y * y) + std::abs(z);
  return length(direction) + solid.half_length * std::abs(z);
}

// A solid as a camera or a light sees it.
struct SolidImage {
  SolidImage(const Object& solid, const Projection& projection)
      : solid(solid),
        parallel(projection.parallel),
        centre(projection.to_clip(solid.centre)),
        rows{solid.from_unit * projection.rows.x, solid.from_unit * projection.rows.y,
             solid.from_unit * projection.rows.z},
        nearest(centre.z - reach_of(solid, rows.z) * kSlack) {}

  // Where the point at `height` on its z axis appears. The result's z is that point's depth.
  Vec3 image_of(float height) const {
    const Vec3 clip = centre + Vec3{rows.x.z, rows.y.z, rows.z.z} * height;
    return parallel ? clip : Vec3{clip.x / clip.z, clip.y / clip.z, clip.z};
  }

  // The image's line `normal_x * x + normal_y * y == middle` shows a plane. This is its normal in
  // unit coordinates, scaled so that a step along it, over the depth, is one in the image.
  Vec3 plane_normal(float normal_x, float normal_y, float middle) const {
    return rows.x * normal_x + rows.y * normal_y - rows.z * (parallel ? 0 : middle);
  }

  // Of the sphere of radius 1 at `height` on its z axis.
  Rectangle bounds_of_ball(float height, float margin) const {
    const Vec3 point = image_of(height);
    const float scale = parallel ? kSlack : kSlack / (point.z - length(rows.z));
    const float half_width = length(plane_normal(1, 0, point.x)) * scale + margin;
    const float half_height = length(plane_normal(0, 1, point.y)) * scale + margin;
    return {point.x - half_width, point.x + half_width, point.y - half_height,
            point.y + half_height};
  }

  // The strip that runs along its z axis.
  Strip strip(float margin) const {
    const Vec3 middle = image_of(0);
    const Vec3 along = image_of(1) - middle;
    const Vec3 normal = normalize({-along.y, along.x, 0});
    const float offset = dot(normal, middle);
    const float reach = reach_of(solid, plane_normal(normal.x, normal.y, offset)) * kSlack;
    return {normal.x, normal.y, offset, (parallel ? reach : reach / nearest) + margin};
  }

  const Object& solid;
  const bool parallel;
  const Vec3 centre;    // in clip coordinates
  const Mat3 rows;      // from unit coordinates to clip coordinates, less `centre`
  const float nearest;  // no point has a lesser depth
};

}  // namespace

Rectangle bounds_of_box(const Object& object, const Projection& projection) {
  // The bounding box in clip coordinates: its middle, and half of each side.
  const Vec3 middle = projection.to_clip(object.centre);
  const Mat3 box = scale_rows(object.axes, object.size);
  const Vec3 halves[3] = {projection.rows * box.x, projection.rows * box.y,
                          projection.rows * box.z};
  const float nearest =
      middle.z - std::abs(halves[0].z) - std::abs(halves[1].z) - std::abs(halves[2].z);

  // Four parallel edges reach every corner. The other eight matter only if the near plane cuts it.
  const int edge_directions = nearest < projection.near ? 3 : 1;
  Rectangle bounds;
  for (int axis = 0; axis < edge_directions; ++axis) {
    for (float u : {-1.0f, 1.0f}) {
      for (float v : {-1.0f, 1.0f}) {
        const Vec3 midpoint = middle + halves[(axis + 1) % 3] * u + halves[(axis + 2) % 3] * v;
        cover_segment(projection, bounds, midpoint - halves[axis], midpoint + halves[axis]);
      }
    }
  }
  return bounds;
}

Outline outline_of(const Object& object, const Projection& projection, float margin) {
  if (!object.is_solid()) return {bounds_of_box(object, projection), {}};
  const SolidImage image(object, projection);
  const bool is_whole = image.nearest > projection.near;  // the near plane cuts nothing off
  if (!is_whole) return {bounds_of_box(object, projection), {}};
  if (object.shape == kBox || object.shape == kCylinder) {
    return {bounds_of_box(object, projection), image.strip(margin)};
  }
  Rectangle bounds = image.bounds_of_ball(object.half_length, margin);
  if (object.shape != kCapsule) return {bounds, {}};
  bounds.add(image.bounds_of_ball(-object.half_length, margin));
  return {bounds, image.strip(margin)};
}

}  // namespace dmc2gym
