// The piece of surface that each pixel of a packet is shaded from.

// OpenGL lights the corners of a triangle and interpolates. Where triangles are large, as on a
// plane, that shows, so it is done here too. A round shape's are small, and it is lit at the point.
template <int kCorners>
struct Surface {
  V3 point;
  V3 texture;  // its colour there; white if there is none
  V3 corners[kCorners], normals[kCorners];
  F weights[kCorners];
  V3 lean;  // of a round shape: how the normal changes from the point to the pixel's centre
};

struct Pixels {
  int left, bottom;
  F x, y;  // of each pixel's lower left corner
};

// The colour of a texture that is mapped by position.
inline V3 mapped_texture(const Object& object, const Rays& rays, const V3& point, const V3& normal) {
  const V3 sight = point - rays.origin;
  const Vec3 forward = unit(cross(rays.across, rays.upward));
  const F depth = dot(sight, forward) / dot(rays.corner, forward), slant = 1 / dot(normal, sight);
  const auto step = [&](Vec3 next_ray) __attribute__((always_inline)) {
    const V3 along_surface = spread(next_ray) - sight * (dot(normal, next_ray) * slant);
    return times(object.to_texture, along_surface * depth);
  };
  V3 at = times(object.to_texture, point - object.centre);
  if (!object.texture->cube) {
    return sample_flat(*object.texture, at + object.texture_at_centre, step(rays.across),
                       step(rays.upward));
  }
  if (object.shape == kCapsule) {  // OpenGL's unit capsule has a middle part of half-length 1
    const F height = dot(point - object.centre, object.to_unit.z);
    const F middle = clamp(height, -object.half_length, object.half_length);
    at.z = (middle / std::max(object.half_length, 1e-9f) + height - middle) *
           (object.geom->texuniform ? object.geom->size[2] : 1);
  }
  return sample_cube(*object.texture, at, step(rays.across), step(rays.upward));
}

template <int kCorners>
LANEWISE void look_up_texture(Surface<kCorners>& surface, const Object& object, const Rays& rays,
                              const V3& normal) {
  surface.texture = object.texture ? mapped_texture(object, rays, surface.point, normal)
                                   : spread(Vec3{1, 1, 1});
}

// `point` is where a sample meets the solid, in unit coordinates.
inline void solid_surface(Surface<1>& surface, const Sighting& sighting, const Rays& rays,
                          const Pixels& pixels, const V3& point) {
  constexpr float kFacetSlant = 0.1f;  // the cosine at which an outline's last facet is seen
  const Object& object = *sighting.object;
  const V3 out = outward(object, point), normal = transposed_times(object.to_unit, out);
  const F scale = 1 / sqrt(dot(normal, normal));
  surface.corners[0] = transposed_times(object.from_unit, point) + object.centre;
  surface.normals[0] = normal * scale;
  surface.weights[0] = spread(1.0f);

  // OpenGL shades a sample by extending its facet to the pixel's centre, however far outside the
  // outline that is. On a limb a pixel or two wide, this sets much of the colour.
  const V3 ray = ray_at(sighting.rays, pixels.x + 0.5f, pixels.y + 0.5f);
  const F squared = dot(ray, ray);
  const V3 sight = point - sighting.rays.origin;
  const V3 sideways = ray * (dot(sight, ray) / squared) - sight;
  const F slant = min(dot(out, ray), -kFacetSlant * sqrt(squared * dot(out, out)));
  V3 step = sideways - ray * (dot(out, sideways) / slant);
  surface.point = surface.corners[0] + transposed_times(object.from_unit, step);
  look_up_texture(surface, object, rays, surface.normals[0]);
  if (object.shape == kCapsule) step.z = abs(point.z) > object.half_length ? step.z : F{};
  if (object.shape == kCylinder) step = choose(out.z == 0, {step.x, step.y, F{}}, V3{});
  const V3 change = object.shape == kBox ? V3{} : transposed_times(object.to_unit, step) * scale;
  surface.lean = change - surface.normals[0] * dot(change, surface.normals[0]);
}

// `sample` is where one of the pixel's samples meets the plane, in unit coordinates. It stands in
// for the pixel's centre where that is above the horizon, and for shadows where it is past the edge.
inline void plane_surface(Surface<3>& surface, const Sighting& sighting, const Rays& rays,
                          const Pixels& pixels, const V3& sample) {
  const Object& plane = *sighting.object;
  const V3 along = ray_at(sighting.rays, pixels.x + 0.5f, pixels.y + 0.5f);
  const F depth = -sighting.rays.origin.z / along.z;
  const V3 centre = choose((depth > 0) & (depth < 1e9f), along * depth + sighting.rays.origin, sample);
  const F x = centre.x * plane.size.x, y = centre.y * plane.size.y;

  struct Cell {
    F low, high, share;
  };
  const auto cell_at = [](F at, float half, float step) __attribute__((always_inline)) {
    const F line = floor(clamp(at, -0.9999f * half, 0.9999f * half) * (1 / step)) * step;
    const F low = max(line, -half), high = min(line + step, half);
    return Cell{low, high, clamp((at - low) / (high - low), -1, 2)};
  };
  const Cell u = cell_at(x, plane.size.x, plane.cell_x), v = cell_at(y, plane.size.y, plane.cell_y);
  const auto place = [&](F at_x, F at_y) __attribute__((always_inline)) {
    return plane.axes.x * at_x + plane.axes.y * at_y + plane.centre;
  };
  // Each cell is two triangles, which share the corners off the main diagonal.
  const I upper = u.share + v.share > 1;
  surface.point = place(x, y);
  surface.corners[0] = place(upper ? u.high : u.low, upper ? v.high : v.low);
  surface.corners[1] = place(u.high, v.low);
  surface.corners[2] = place(u.low, v.high);
  surface.weights[1] = upper ? 1 - v.share : u.share;
  surface.weights[2] = upper ? 1 - u.share : v.share;
  surface.weights[0] = 1 - surface.weights[1] - surface.weights[2];
  surface.normals[0] = surface.normals[1] = surface.normals[2] = spread(plane.axes.z);
  look_up_texture(surface, plane, rays, surface.normals[0]);
  const I past_edge = (abs(centre.x) > 1) | (abs(centre.y) > 1);
  surface.point = choose(past_edge, place(sample.x * plane.size.x, sample.y * plane.size.y), surface.point);
}

// Each lane of `active` shows its own face, extended to the pixel's centre. `surface` is zeroed.
inline void triangle_surface(Surface<3>& surface, const Object& object, const Viewpoint& view,
                             const Pixels& pixels, I active, I faces) {
  constexpr float kCreaseCosine = 0.8f;
  const Mesh& mesh = *object.mesh;
  const bool has_texcoords = object.texture && mesh.texcoords;
  V3 face_normal = {}, texcoords[3] = {};  // at the pixel, and at the next along x and along y
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!active[lane]) continue;
    const size_t first = 3 * static_cast<size_t>(faces[lane]);
    Vec3 corners[3];
    for (int i = 0; i < 3; ++i) corners[i] = object.vertices[mesh.faces[first + i]];
    const ProjectedTriangle triangle(view.projection.apply(corners[0]),
                                     view.projection.apply(corners[1]),
                                     view.projection.apply(corners[2]), false);
    const float x = pixels.x[lane] + 0.5f, y = pixels.y[lane] + 0.5f;
    const Vec3 weights = triangle.weights(x, y);
    surface.weights[0][lane] = weights.x, surface.weights[1][lane] = weights.y;
    surface.weights[2][lane] = weights.z;

    const Vec3 flat = unit(cross(corners[1] - corners[0], corners[2] - corners[0]));
    set_lane(face_normal, lane, flat);
    for (int i = 0; i < 3; ++i) {
      Vec3 normal = flat;
      if (mesh.normals) {
        normal = object.axes.transposed_times(load(mesh.normals + 3 * mesh.normal_faces[first + i]));
        if (mesh.creased && dot(normal, flat) < kCreaseCosine) normal = flat;
      }
      set_lane(surface.corners[i], lane, corners[i]);
      set_lane(surface.normals[i], lane, normal);
    }
    if (has_texcoords) {
      const auto corner = [&](int i) {
        const float* uv = mesh.texcoords + 2 * mesh.texcoord_faces[first + i];
        return Vec3{uv[0], uv[1], 0};
      };
      const Mat3 uv = {corner(0), corner(1), corner(2)};
      set_lane(texcoords[0], lane, uv.transposed_times(weights));
      set_lane(texcoords[1], lane, uv.transposed_times(triangle.weights(x + 1, y)));
      set_lane(texcoords[2], lane, uv.transposed_times(triangle.weights(x, y + 1)));
    }
  }
  for (int i = 0; i < 3; ++i) {
    surface.point = surface.point + surface.corners[i] * surface.weights[i];
    surface.normals[i] = unit(surface.normals[i]);
  }
  if (has_texcoords) {
    surface.texture = sample_flat(*object.texture, texcoords[0], texcoords[1] - texcoords[0],
                                  texcoords[2] - texcoords[0]);
  } else {
    look_up_texture(surface, object, view.rays, face_normal);
  }
}
