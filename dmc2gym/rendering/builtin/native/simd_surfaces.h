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
    const Vec3 forward = normalize(cross(rays.across, rays.upward));
    depth = dot(from_eye, forward) / dot(rays.corner, forward);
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
  if (!object.texture->cube) {
    return sample_2d(*object.texture, at + object.texture_at_centre, dx, dy);
  }

  if (object.shape == kCapsule) {  // OpenGL's unit capsule has a middle part of half-length 1
    constexpr float kShortest = 1e-9f;
    const Floats height = dot(point - object.centre, object.to_unit.z);
    const Floats in_middle = clamp(height, -object.half_length, object.half_length);
    const Floats unit_height =
        in_middle / std::max(object.half_length, kShortest) + height - in_middle;
    const float stretch = object.geom->texuniform ? object.geom->size[2] : 1;
    at.z = unit_height * stretch;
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
inline void solid_surface(Surface<1>& surface, const HitCandidate& candidate, const Rays& rays,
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
  if (object.texture && !object.texture->cube) {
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

// A cell of a plane's lighting grid, along one axis.
struct GridCell {
  Floats low, high;
  Floats fraction;  // of the way from `low` to `high`; beyond 0 to 1 past the plane's edge
};

SIMD_INLINE GridCell grid_cell_at(Floats position, float half_size, float spacing) {
  const float just_inside = 0.9999f * half_size;
  const Floats on_plane = clamp(position, -just_inside, just_inside);
  const Floats grid_line = floor(on_plane * (1 / spacing)) * spacing;
  const Floats low = max(grid_line, -half_size);
  const Floats high = min(grid_line + spacing, half_size);
  const Floats fraction = clamp((position - low) / (high - low), -1, 2);  // at most a cell past
  return {low, high, fraction};
}

// `hit` is where one of the pixel's samples meets the plane, in unit coordinates. It stands in for
// the pixel's centre where that is above the horizon, and for shadows where it is past the edge.
inline void plane_surface(Surface<3>& surface, const HitCandidate& candidate, const Rays& rays,
                          const Packet& packet, const Vec3s& hit) {
  constexpr float kHorizon = 1e9f;  // metres
  const Object& plane = *candidate.object;
  const Ray ray = centre_ray(candidate.rays, packet);
  const Floats depth = -ray.origin.z / ray.direction.z;
  const Mask below_horizon = (depth > 0) & (depth < kHorizon);
  const Vec3s centre = select(below_horizon, ray.point_at(depth), hit);

  // In metres along the plane's axes.
  const Floats x = centre.x * plane.size.x;
  const Floats y = centre.y * plane.size.y;
  const auto to_world = [&](Floats along_x, Floats along_y) SIMD_LAMBDA {
    return plane.axes.x * along_x + plane.axes.y * along_y + plane.centre;
  };
  surface.point = to_world(x, y);

  // Each cell is two triangles, which share the corners off the main diagonal.
  const GridCell u = grid_cell_at(x, plane.size.x, plane.cell_x);
  const GridCell v = grid_cell_at(y, plane.size.y, plane.cell_y);
  const Mask in_upper = u.fraction + v.fraction > 1;
  surface.corners[0] = to_world(in_upper ? u.high : u.low, in_upper ? v.high : v.low);
  surface.corners[1] = to_world(u.high, v.low);
  surface.corners[2] = to_world(u.low, v.high);
  surface.weights[1] = in_upper ? 1 - v.fraction : u.fraction;
  surface.weights[2] = in_upper ? 1 - u.fraction : v.fraction;
  surface.weights[0] = 1 - surface.weights[1] - surface.weights[2];
  for (Vec3s& normal : surface.normals) normal = broadcast(plane.axes.z);
  look_up_texture(surface, plane, rays, surface.normals[0]);

  const Mask past_edge = (abs(centre.x) > 1) | (abs(centre.y) > 1);
  const Vec3s world_hit = to_world(hit.x * plane.size.x, hit.y * plane.size.y);
  surface.point = select(past_edge, world_hit, surface.point);
}

// One corner's entry in a mesh's attribute of two or three floats, for each lane's face.
template <int kSize>
SIMD_INLINE Vec3s load_attribute(const float* values, const int32_t* indices, const int32_t* faces,
                                 int corner) {
  float columns[3][kLanes] = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    const float* entry = values + kSize * indices[3 * faces[lane] + corner];
    for (int axis = 0; axis < kSize; ++axis) columns[axis][lane] = entry[axis];
  }
  return {load_lanes<Floats>(columns[0]), load_lanes<Floats>(columns[1]),
          load_lanes<Floats>(columns[2])};
}

SIMD_INLINE void find_corner_normals(const Object& object, const int32_t* faces,
                                     const Vec3s& face_normal, Vec3s* normals) {
  constexpr float kCreaseCosine = 0.8f;
  const Mesh& mesh = *object.mesh;
  if (object.normals) {
    const Triangle sums = load_faces(object, faces, object.normals);
    normals[0] = normalize(sums.a);
    normals[1] = normalize(sums.b);
    normals[2] = normalize(sums.c);
    return;
  }
  for (int i = 0; i < 3; ++i) {
    normals[i] = face_normal;
    if (!mesh.normals) continue;
    const Vec3s local = load_attribute<3>(mesh.normals, mesh.normal_faces, faces, i);
    const Vec3s normal = transposed_times(object.axes, local);
    const Mask on_crease = mesh.creased ? dot(normal, face_normal) < kCreaseCosine : Mask{};
    normals[i] = select(on_crease, face_normal, normalize(normal));
  }
}

SIMD_INLINE Vec3s blend(const Triangle& values, const Vec3s& weights) {
  return values.a * weights.x + values.b * weights.y + values.c * weights.z;
}

// Each lane shows its own face, extended to the pixel's centre.
inline void triangle_surface(Surface<3>& surface, const Object& object, const CameraView& view,
                             const Packet& packet, Ints lanes_faces) {
  const Mesh& mesh = *object.mesh;
  int32_t faces[kLanes];
  store_lanes(faces, lanes_faces);
  const Triangle corners = load_faces(object, faces, object.vertices);
  const Triangle triangle = to_clip(view.projection, corners);
  const Floats x = packet.x + 0.5f;
  const Floats y = packet.y + 0.5f;
  const bool parallel = view.projection.parallel;
  const Vec3s weights = weights_at(triangle, x, y, parallel);
  surface.point = blend(corners, weights);
  surface.corners[0] = corners.a;
  surface.corners[1] = corners.b;
  surface.corners[2] = corners.c;
  surface.weights[0] = weights.x;
  surface.weights[1] = weights.y;
  surface.weights[2] = weights.z;

  const Vec3s face_normal = normalize(cross(corners.b - corners.a, corners.c - corners.a));
  find_corner_normals(object, faces, face_normal, surface.normals);
  if (!object.texture || !mesh.texcoords) {
    look_up_texture(surface, object, view.rays, face_normal);
    return;
  }
  const Triangle texcoords = {load_attribute<2>(mesh.texcoords, mesh.texcoord_faces, faces, 0),
                              load_attribute<2>(mesh.texcoords, mesh.texcoord_faces, faces, 1),
                              load_attribute<2>(mesh.texcoords, mesh.texcoord_faces, faces, 2)};
  const Vec3s here = blend(texcoords, weights);
  const Vec3s to_right = blend(texcoords, weights_at(triangle, x + 1, y, parallel));
  const Vec3s above = blend(texcoords, weights_at(triangle, x, y + 1, parallel));
  surface.texture = sample_2d(*object.texture, here, to_right - here, above - here);
}
