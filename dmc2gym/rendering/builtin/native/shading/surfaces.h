// The piece of surface that each pixel of a packet is shaded from.

// OpenGL lights the corners of a triangle and interpolates (Gouraud shading). Where triangles are
// large, as on a plane, that shows, so it is done here too, with three corners. A solid primitive's
// are small, so it is lit at one point.
template <int kCorners>
struct Surface {
  Vec3s point;   // in the world; where textures and shadows are looked up
  Rgba texture;  // opaque white if there is none
  Vec3s corners[kCorners];
  Vec3s normals[kCorners];
  Floats weights[kCorners];  // barycentric
  Vec3s normal_change;       // on a solid primitive, from its one corner to the pixel's centre
};

// How `Object::to_texture` of a point changes, from a pixel to the next along x and along y.
struct Differentials {
  Vec3s dx, dy;
};

SIMD_INLINE Differentials differentials_at(const Object& object, const Rays& rays,
                                           const Vec3s& point, const Vec3s& normal) {
  Vec3s from_eye = broadcast(rays.forward);
  Floats depth = broadcast(1.0f);  // parallel rays don't spread
  if (!rays.parallel) {
    from_eye = point - rays.origin;
    depth = dot(from_eye, rays.forward) / dot(rays.corner, rays.forward);
  }
  const Floats inverse_slant = 1 / dot(normal, from_eye);
  const auto derivative = [&](Vec3 ray_step) SIMD_LAMBDA {
    const Vec3s along_surface =
        broadcast(ray_step) - from_eye * (dot(normal, ray_step) * inverse_slant);
    return times(object.to_texture, along_surface * depth);
  };
  return {derivative(rays.across), derivative(rays.upward)};
}

// The colour of a texture that is mapped by position.
inline Rgba mapped_texture(const Object& object, const Rays& rays, const Vec3s& point,
                           const Vec3s& normal) {
  const auto [dx, dy] = differentials_at(object, rays, point, normal);
  Vec3s at = times(object.to_texture, point - object.centre);
  if (!object.texture->mipmaps.cube) {
    return sample_2d(*object.texture, at + object.texture_at_centre, dx, dy);
  }

  if (object.shape == kCapsule) {  // OpenGL's unit capsule has a middle part of half-length 1
    constexpr float kShortest = 1e-9f;
    const Floats height = dot(point - object.centre, object.to_unit.z);
    const Floats in_middle = clamp(height, -object.half_length, object.half_length);
    const Floats unit_height =
        in_middle / std::max(object.half_length, kShortest) + height - in_middle;
    at.z = unit_height * object.texture_scale.z;
  }
  return sample_cube(*object.texture, at, dx, dy);
}

template <int kCorners>
SIMD_INLINE void look_up_texture(Surface<kCorners>& surface, const Object& object, const Rays& rays,
                                 const Vec3s& normal) {
  const Rgba white = {broadcast(Vec3{1, 1, 1}), broadcast(1.0f)};
  surface.texture = object.texture ? mapped_texture(object, rays, surface.point, normal) : white;
}

// For any primitive but a plane. `hit` is where a sample's ray meets it, in unit coordinates.
SIMD_INLINE void solid_surface(Surface<1>& surface, const HitCandidate& candidate, const Rays& rays,
                               const Packet& packet, const Vec3s& hit) {
  constexpr float kFacetSlant = 0.1f;  // the cosine at which an outline's last facet is seen
  const Object& object = *candidate.object;
  const Vec3s out = outward(object, hit);
  const Vec3s world_out = transposed_times(object.to_unit, out);
  const Floats inverse_length = 1 / sqrt(dot(world_out, world_out));
  const Vec3s normal = world_out * inverse_length;
  surface.corners[0] = transposed_times(object.from_unit, hit) + object.centre;
  surface.normals[0] = normal;
  surface.weights[0] = broadcast(1.0f);

  // OpenGL shades a sample by extending its facet to the pixel's centre, however far outside the
  // outline that is. On a limb a pixel or two wide, this sets much of the colour. `step` runs along
  // the facet, from the hit to the centre's ray.
  const auto [eye, ray] = centre_ray(candidate.rays, packet);
  const Floats ray_squared = dot(ray, ray);
  const Vec3s from_eye = hit - eye;
  const Vec3s sideways = ray * (dot(from_eye, ray) / ray_squared) - from_eye;
  const Floats least_slant = kFacetSlant * sqrt(ray_squared * dot(out, out));
  const Floats slant =
      candidate.inside ? max(dot(out, ray), least_slant) : min(dot(out, ray), -least_slant);
  Vec3s step = sideways - ray * (dot(out, sideways) / slant);
  surface.point = surface.corners[0] + transposed_times(object.from_unit, step);
  if (object.texture && !object.texture->mipmaps.cube && object.is_wrapped()) {
    const auto [dx, dy] = differentials_at(object, rays, surface.point, normal);
    surface.texture = sample_wrapped(object, hit, step, dx, dy);
  } else {
    look_up_texture(surface, object, rays, normal);
  }

  // The normal turns only with that part of the step along which the surface curves.
  if (object.shape == kCapsule) {
    const Mask on_cap = abs(hit.z) > object.half_length;
    step.z = on_cap ? step.z : Floats{};
  } else if (object.shape == kCylinder) {
    const Mask on_side = out.z == 0;
    step = select(on_side, {step.x, step.y, Floats{}}, Vec3s{});
  }
  const Vec3s change =
      object.shape == kBox ? Vec3s{} : transposed_times(object.to_unit, step) * inverse_length;
  surface.normal_change = change - normal * dot(change, normal);
}

// A cell of a grid is two triangles, which share the corners off its main diagonal. This sets the
// weights at (u, v) of the third corner and of those two, and returns where the third is (1, 1).
SIMD_INLINE Mask weigh_corners(Surface<3>& surface, Floats u, Floats v) {
  const Mask in_upper = u + v > 1;
  surface.weights[1] = in_upper ? 1 - v : u;
  surface.weights[2] = in_upper ? 1 - u : v;
  surface.weights[0] = 1 - surface.weights[1] - surface.weights[2];
  return in_upper;
}

// `solid`, which is at `hit` on a box, but lit on the corners of a grid of `cells` a side.
inline void box_surface(Surface<3>& surface, const Surface<1>& solid, const Object& box,
                        const Vec3s& hit, float cells) {
  // Each face's axes. Half the faces have one reversed, as their cells are cut the other way.
  const Vec3s out = outward(box, hit);
  const Vec3s first_axis = select(out.x != 0, broadcast(Vec3{0, 1, 0}), broadcast(Vec3{1, 0, 0}));
  const Floats sign =
      ((out.x < 0) | (out.y > 0) | (out.z < 0)) ? broadcast(-1.0f) : broadcast(1.0f);
  const Vec3s second_axis = select(out.z != 0, Vec3{0, 1, 0} * sign, Vec3{0, 0, 1} * sign);

  // The rest is in cells, from the face's corner.
  const Vec3s centre = times(box.to_unit, solid.point - box.centre);
  const Floats u = (dot(centre, first_axis) + 1) * (cells / 2);
  const Floats v = (dot(centre, second_axis) + 1) * (cells / 2);
  const Floats low_u = floor(clamp(u, 0, cells - 1));
  const Floats low_v = floor(clamp(v, 0, cells - 1));
  const auto to_world = [&](Floats at_u, Floats at_v) SIMD_LAMBDA {
    const Vec3s in_face =
        first_axis * (at_u * (2 / cells) - 1) + second_axis * (at_v * (2 / cells) - 1);
    return transposed_times(box.from_unit, out + in_face) + box.centre;
  };
  const Mask in_upper = weigh_corners(surface, clamp(u - low_u, -1, 2), clamp(v - low_v, -1, 2));
  surface.corners[0] = to_world(in_upper ? low_u + 1 : low_u, in_upper ? low_v + 1 : low_v);
  surface.corners[1] = to_world(low_u + 1, low_v);
  surface.corners[2] = to_world(low_u, low_v + 1);
  for (Vec3s& normal : surface.normals) normal = solid.normals[0];
  surface.point = solid.point;
  surface.texture = solid.texture;
}

// A cell of a plane's lighting grid, along one axis.
struct GridCell {
  Floats number;  // counted from the plane's centre
  Floats low, high;
  Floats fraction;  // of the way from `low` to `high`; beyond 0 to 1 past the plane's edge
};

SIMD_INLINE GridCell grid_cell_at(Floats position, float half_size, float spacing) {
  const float just_inside = 0.9999f * half_size;
  const Floats on_plane = clamp(position, -just_inside, just_inside);
  const Floats number = floor(on_plane * (1 / spacing));
  const Floats grid_line = number * spacing;
  const Floats low = max(grid_line, -half_size);
  const Floats high = min(grid_line + spacing, half_size);
  const Floats fraction = clamp((position - low) / (high - low), -1, 2);  // at most a cell past
  return {number, low, high, fraction};
}

struct GridTriangle {
  GridCell u, v;
  Mask in_upper;  // which half of the cell it is
};

// `x` and `y` are in metres along the plane's axes.
SIMD_INLINE Vec3s point_on(const Object& plane, Floats x, Floats y) {
  return plane.axes.x * x + plane.axes.y * y + plane.centre;
}

// Sets the corners and normals that `plane_surface` leaves out.
SIMD_INLINE void place_corners(Surface<3>& surface, const Object& plane,
                               const GridTriangle& triangle) {
  const auto& [u, v, in_upper] = triangle;
  surface.corners[0] =
      point_on(plane, select(in_upper, u.high, u.low), select(in_upper, v.high, v.low));
  surface.corners[1] = point_on(plane, u.high, v.low);
  surface.corners[2] = point_on(plane, u.low, v.high);
  for (Vec3s& normal : surface.normals) normal = broadcast(plane.axes.z);
}

// `hit` is where one of the pixel's samples meets the plane, in unit coordinates. It stands in for
// the pixel's centre where that is above the horizon, and for shadows where it is past the edge.
SIMD_INLINE GridTriangle plane_surface(Surface<3>& surface, const HitCandidate& candidate,
                                       const Rays& rays, const Packet& packet, const Vec3s& hit) {
  constexpr float kHorizon = 1e9f;  // metres
  const Object& plane = *candidate.object;
  const Ray ray = centre_ray(candidate.rays, packet);
  const Floats depth = -ray.origin.z / ray.direction.z;
  const Mask below_horizon = (depth > 0) & (depth < kHorizon);
  const Vec3s centre = select(below_horizon, ray.point_at(depth), hit);

  // In metres along the plane's axes.
  const Floats x = centre.x * plane.size.x;
  const Floats y = centre.y * plane.size.y;
  surface.point = point_on(plane, x, y);
  look_up_texture(surface, plane, rays, broadcast(plane.axes.z));

  const Mask past_edge = (abs(centre.x) > 1) | (abs(centre.y) > 1);
  if (any(past_edge)) {
    const Vec3s world_hit = point_on(plane, hit.x * plane.size.x, hit.y * plane.size.y);
    surface.point = select(past_edge, world_hit, surface.point);
  }

  const GridCell u = grid_cell_at(x, plane.size.x, plane.cell_x);
  const GridCell v = grid_cell_at(y, plane.size.y, plane.cell_y);
  return {u, v, weigh_corners(surface, u.fraction, v.fraction)};
}
