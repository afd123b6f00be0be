#include "preparing/outline.h"
#include "preparing/parts.h"

namespace dmc2gym {
namespace {

constexpr float kOutlineMargin = 0.02f;  // pixels
constexpr float kSampleReach = 0.375f;   // from the centre of its pixel, along either axis

// The projection whose image coordinates are the pixels of `rays`: the inverse of their matrix.
Projection projection_of(const Rays& rays, float near, float far) {
  if (rays.parallel) {
    const Mat3 rows = {rays.across * (1 / dot(rays.across, rays.across)),
                       rays.upward * (1 / dot(rays.upward, rays.upward)), rays.forward};
    return {rays.origin + rays.corner, rows, near, far, /*parallel=*/true};
  }
  const Vec3 normal = cross(rays.across, rays.upward);
  const float scale = 1 / dot(normal, rays.corner);
  const Mat3 rows = {cross(rays.upward, rays.corner) * scale,
                     cross(rays.corner, rays.across) * scale, normal * scale};
  return {rays.origin, rows, near, far, /*parallel=*/false};
}

float bounding_radius(const Object& object, const GeomRecord& geom) {
  const Vec3 size = object.size;
  if (object.shape == kTriangles) return geom.modelrbound;
  if (object.shape == kBox) return length(size);
  if (object.shape == kCylinder) return std::hypot(size.x, size.z);
  return std::max({size.x, size.y, size.z});
}

// The order in which OpenGL blends: by the distance to a bounding sphere, and planes last.
float sorting_distance(const Object& object, const GeomRecord& geom, Vec3 viewer) {
  if (object.shape == kPlane) return kInfinity;
  const float distance = length(load(geom.pos) - viewer) - bounding_radius(object, geom);
  return clamp_float(distance, -kInfinity, kInfinity);  // NaN would break the sort
}

// The pixels that may have a sample in `outline`, by their lower left corners.
Outline pixels_in(const Outline& outline, const Format& format) {
  const auto whole = [](float value, int limit) {
    return float(int(clamp_float(value, 0, limit)));
  };
  const Rectangle& bounds = outline.bounds;
  const Rectangle pixels = {
      whole(bounds.left, format.width), whole(bounds.right + 1, format.width) - 1,
      whole(bounds.bottom, format.height), whole(bounds.top + 1, format.height) - 1};
  Strip strip = outline.strip;
  strip.middle -= (strip.normal_x + strip.normal_y) / 2;
  strip.half_width += (std::abs(strip.normal_x) + std::abs(strip.normal_y)) * kSampleReach;
  return {pixels, strip};
}

// Adds nothing for an object that is out of view, and both sides of a solid whose inside shows.
void add_candidates(Candidates& candidates, const Object& object, const CameraView& view,
                    const Format& format, Vec3 viewer, RecordWriter& writer) {
  // OpenGL draws only the side of a plane that the real camera is on.
  if (object.shape == kPlane &&
      object.faces_away_from(viewer) != object.faces_away_from(view.rays.origin)) {
    return;
  }
  const Outline everywhere = {{-kInfinity, kInfinity, -kInfinity, kInfinity}, {}};
  const bool is_mesh = object.shape == kTriangles;  // the rasterizer finds where its triangles lie
  const Outline pixels =
      pixels_in(is_mesh ? everywhere : outline_of(object, view.projection, kOutlineMargin), format);
  if (pixels.bounds.empty()) return;

  const auto add_side = [&](bool inside) {
    HitCandidate& candidate = writer.add_to(candidates.all);
    candidate.pixels = pixels;
    candidate.object.point_to(&object);
    candidate.rays = view.rays.transformed(object.to_unit, object.centre);
    candidate.pixel_size = std::max(length(candidate.rays.across), length(candidate.rays.upward));
    candidate.inside = inside;
  };
  if (!view.cull_face && object.is_solid()) add_side(/*inside=*/true);
  add_side(/*inside=*/false);
}

// Notes which columns and rows of tiles each candidate reaches.
void add_tiles(Candidates& candidates, const Format& format, RecordWriter& writer) {
  if (candidates.all.empty()) return;
  constexpr int kGroupSize = Candidates::kGroupSize;
  const int groups = (candidates.all.size() + kGroupSize - 1) / kGroupSize;
  candidates.groups = groups;
  uint32_t* by_column = writer.add_to(candidates.by_column, tile_columns(format) * groups);
  // One row more, for the packets that overhang the frame's top.
  uint32_t* by_row = writer.add_to(candidates.by_row, (tile_rows(format) + 1) * groups);

  for (int index = 0; index < candidates.all.size(); ++index) {
    const auto mark = [&](uint32_t* bits, int first, int last) {
      for (int tile = first; tile <= last; ++tile) {
        bits[tile * groups + index / kGroupSize] |= 1u << index % kGroupSize;
      }
    };
    const Rectangle& pixels = candidates.all[index].pixels.bounds;
    mark(by_column, int(pixels.left) / kTileWidth, int(pixels.right) / kTileWidth);
    mark(by_row, int(pixels.bottom) / kTileHeight, int(pixels.top) / kTileHeight);
  }
}

}  // namespace

void prepare_view(CameraView& view, const Scene& scene, const FlatScene& flat, const Rays& rays,
                  const Object* mirror, Vec3 viewer, RecordWriter& writer) {
  view.rays = rays;
  if (!rays.parallel) view.rays.forward = normalize(cross(rays.across, rays.upward));
  view.projection = projection_of(rays, scene.eyes[0].frustum_near, scene.eyes[0].frustum_far);
  view.all_opaque = flat.format.content == Content::kSegmentation;
  view.cull_face = scene.settings.cull_face;
  view.mirror.point_to(mirror);

  std::vector<std::pair<float, int>> to_blend;  // the distance and index of each
  for (int index = 0; index < flat.objects.size(); ++index) {
    const Object& object = flat.objects[index];
    if (!object.drawable || &object == mirror) continue;
    if (view.blends(object)) {
      to_blend.emplace_back(sorting_distance(object, scene.geoms[index], viewer), index);
    } else if (object.shape != kTriangles) {
      add_candidates(view.opaque, object, view, flat.format, viewer, writer);
    }
  }
  add_tiles(view.opaque, flat.format, writer);

  std::sort(to_blend.begin(), to_blend.end());
  for (const auto& [distance, index] : to_blend) {
    add_candidates(view.transparent, flat.objects[index], view, flat.format, viewer, writer);
  }
  add_tiles(view.transparent, flat.format, writer);
}

}  // namespace dmc2gym
