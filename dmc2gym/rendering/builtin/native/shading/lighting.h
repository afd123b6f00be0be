// OpenGL's fixed lighting model (Blinn-Phong), with shadows found by rays.

// A bit for each caster of a group whose bounds may hold the (x, y) of some `active` lane.
SIMD_INLINE uint32_t casters_near(const ShadowGrid& grid, int group, Floats x, Floats y,
                                  Mask active) {
  const Ints column = to_int(clamp((x - grid.left) * grid.scale_x, 0, ShadowGrid::kSide - 1));
  const Ints row = to_int(clamp((y - grid.bottom) * grid.scale_y, 0, ShadowGrid::kSide - 1));
  const ShadowGrid::Group& bits = grid.groups[group];
  const Ints near = look_up(bits.by_column, column) & look_up(bits.by_row, row);
  return bits_in_any(select(active, near, Ints{}));
}

// Whether a caster comes between a light and `point`, which lies at `depth` before that light.
SIMD_INLINE Mask is_behind(const Caster& caster, const Light& light, const Vec3s& point,
                           Floats depth, Floats inverse_depth) {
  constexpr float kBias = 5e-4f;  // of the way to the light; stops touching surfaces flickering
  // Shadow rays run from the light at t = 0 to the point at t = 1.
  const Vec3s ray = light.directional ? light.direction * depth : point - light.position;
  const Floats t_min = light.projection.near * inverse_depth;
  const Floats t_max = min(light.projection.far * inverse_depth, 1 - kBias);

  // The intersection is measured from the point.
  const Object& object = *caster.object;
  const Vec3s unit_point = times(object.to_unit, point - object.centre);
  const Vec3s unit_ray = times(object.to_unit, ray);
  const Floats t_enter = 1 + intersect(object, unit_point, unit_ray);
  const Mask enters = (t_enter >= t_min) & (t_enter < t_max);
  if (!caster.around_light) return enters;
  const Floats t_leave = 1 - intersect(object, unit_point, Vec3s{} - unit_ray);
  return enters | ((t_leave >= t_min) & (t_leave < t_max));
}

// Which of the `active` lanes of `point`, on `object`, the light doesn't reach. It may pass over
// those that are not `lit`. Only triangles are slow enough to be worth waiting for that mask.
SIMD_INLINE Mask in_shadow(const Sight& sight, const Light& light, const Object& object,
                           const Vec3s& point, Mask active, Mask lit) {
  const Projection& projection = light.projection;
  const Vec3s clip = times(projection.rows, point - projection.origin);
  const Floats inverse_depth = 1 / clip.z;
  // In the shadow map.
  const Floats x = light.directional ? clip.x : clip.x * inverse_depth;
  const Floats y = light.directional ? clip.y : clip.y * inverse_depth;
  active &= clip.z > projection.near;

  Mask shadowed = {};
  for (int group = 0; group < light.grid.groups.size(); ++group) {
    for (uint32_t near = casters_near(light.grid, group, x, y, active); near; near &= near - 1) {
      const Caster& caster = light.casters[group * ShadowGrid::Group::kSize + lowest_bit(near)];
      if (caster.object.is(object)) continue;  // being convex, it is dark only where it faces away
      const Mask in_outline = active & is_inside(caster.outline, x, y);
      if (!any(in_outline)) continue;
      shadowed |= in_outline & is_behind(caster, light, point, clip.z, inverse_depth);
    }
  }
  return shadowed | behind_triangles(sight, light, x, y, clip.z, active & lit & ~shadowed);
}

// A surface's point may lie far past its edge. On a wall that would catch the shadows of things
// that are nowhere near, which find_unchanged_tiles couldn't foresee.
SIMD_INLINE Vec3s kept_on_wall(const Object& object, const Vec3s& point) {
  if (!object.is_wall) return point;
  const Vec3s unit = times(object.to_unit, point - object.centre);
  const Vec3s inside = {clamp(unit.x, -1, 1), clamp(unit.y, -1, 1), clamp(unit.z, -1, 1)};
  return transposed_times(object.from_unit, inside) + object.centre;
}

// The colour that one light gives a point, shadows aside. `normal_change` is a Surface's, or null.
SIMD_INLINE Vec3s illuminate(const Light& light, const Material& material, const Vec3s& point,
                             const Vec3s& normal, const Vec3s& to_eye, const Vec3s* normal_change) {
  Vec3s to_light = broadcast(light.direction * -1);
  Floats intensity = broadcast(1.0f);
  if (!light.directional) {
    const Vec3s offset = broadcast(light.position) - point;
    const Floats squared = dot(offset, offset);
    const Floats distance = sqrt(squared);
    to_light = offset * (1 / distance);
    const Floats spot_cosine = -dot(to_light, light.direction);
    const Mask in_cone = spot_cosine >= light.cutoff_cosine;
    intensity = select(in_cone, power(max(spot_cosine, 0), light.exponent), Floats{});
    if (light.attenuates) {
      intensity /=
          light.attenuation.x + light.attenuation.y * distance + light.attenuation.z * squared;
    }
  }

  const Vec3s halfway = to_light + to_eye;
  const Floats inverse_length = 1 / sqrt(dot(halfway, halfway));
  const Floats n_dot_l = dot(normal, to_light);
  const Floats n_dot_h = clamp(dot(normal, halfway) * inverse_length, 0, 1);
  Floats diffuse = n_dot_l;
  Floats specular = power(n_dot_h, material.shininess);
  if (normal_change) {
    // Extrapolate both terms linearly, as OpenGL does from the corners of a facet.
    constexpr float kSmallestDivisor = 0.1f;
    diffuse += dot(*normal_change, to_light);
    specular += specular * material.shininess * dot(*normal_change, halfway) * inverse_length /
                max(n_dot_h, kSmallestDivisor);
  }

  const Mask faces_light = n_dot_l > 0;
  diffuse = faces_light ? diffuse : Floats{};
  specular = faces_light ? specular * material.specular : Floats{};
  const Vec3s matte = (light.diffuse * diffuse + light.ambient) * broadcast(material.colour);
  return (matte + light.specular * specular) * intensity;
}

// The colours that one of OpenGL's passes gives a surface's corners.
template <int kCorners>
struct Pass {
  Vec3s corners[kCorners];
};

// OpenGL draws an opaque surface once for all lights without shadows, and adds one pass for each
// with them. Reflected and transparent surfaces get a single pass.
SIMD_INLINE bool has_own_pass(const Sight& sight, const Object& object, const Light& light) {
  return light.casts_shadows && !sight.view.mirror && !object.transparent;
}

// Lights the corners of a surface, shadows aside.
template <int kCorners>
class CornerLights {
 public:
  SIMD_INLINE CornerLights(const Sight& sight, const Object& object,
                           const Surface<kCorners>& surface)
      : sight_(sight), object_(object), surface_(surface), material_(object.material) {
    const CameraView& view = sight.view;
    if (view.mirror) material_.colour = material_.colour * view.mirror->material.reflectance;
    for (int i = 0; i < kCorners; ++i) {
      to_eye_[i] = normalize(broadcast(view.rays.origin) - surface.corners[i]);
    }
  }

  SIMD_INLINE Pass<kCorners> first_pass() const {
    constexpr float kAmbientWithoutLights = 0.3f;
    const Span<Light>& lights = sight_.scene.lights;
    const float emission = material_.emission + (lights.empty() ? kAmbientWithoutLights : 0);
    Pass<kCorners> pass;
    for (Vec3s& colour : pass.corners) colour = broadcast(material_.colour * emission);
    SIMD_NO_UNROLL
    for (const Light& light : lights) {
      if (has_own_pass(sight_, object_, light)) continue;
      for (int i = 0; i < kCorners; ++i) pass.corners[i] = pass.corners[i] + lit_by(light, i);
    }
    return pass;
  }

  // `number` counts the passes, of which the first is 0.
  SIMD_INLINE Pass<kCorners> pass_of(const Light& light, int /*number*/) const {
    Pass<kCorners> pass;
    for (int i = 0; i < kCorners; ++i) pass.corners[i] = lit_by(light, i);
    return pass;
  }

 private:
  SIMD_INLINE Vec3s lit_by(const Light& light, int corner) const {
    const Vec3s* normal_change = kCorners == 1 ? &surface_.normal_change : nullptr;
    return illuminate(light, material_, surface_.corners[corner], surface_.normals[corner],
                      to_eye_[corner], normal_change);
  }

  const Sight& sight_;
  const Object& object_;
  const Surface<kCorners>& surface_;
  Material material_;
  Vec3s to_eye_[kCorners];
};

// From the colours at the corners to that at the pixel. Every pass saturates by itself.
template <int kCorners>
SIMD_INLINE Vec3s interpolate(const Pass<kCorners>& pass, const Surface<kCorners>& surface) {
  Vec3s sum = {};
  for (int i = 0; i < kCorners; ++i) sum = sum + min(pass.corners[i], 1) * surface.weights[i];
  return min(max(sum, 0), 1);
}

// The colour of a surface in the `active` lanes. `lights` gives its passes, as CornerLights does.
template <int kCorners, typename Lights>
SIMD_INLINE Vec3s add_passes(const Sight& sight, const Object& object,
                             const Surface<kCorners>& surface, Mask active, const Lights& lights) {
  // The pass of a light with shadows leaves out whatever a texture makes less opaque than this.
  constexpr float kLeastLitAlpha = 0.99f;
  const Mask takes_passes = surface.texture.alpha >= kLeastLitAlpha;
  const Vec3s first_pass = interpolate(lights.first_pass(), surface);
  Vec3s shadow_passes = {};
  int number = 0;
  for (const Light& light : sight.scene.lights) {
    if (!has_own_pass(sight, object, light)) continue;
    const Vec3s pass = interpolate(lights.pass_of(light, ++number), surface);
    const Mask lit = pass.x + pass.y + pass.z > 0;
    const Vec3s point = kept_on_wall(object, surface.point);
    const Mask shadowed = in_shadow(sight, light, object, point, active, lit);
    shadow_passes = shadow_passes + select(takes_passes & ~shadowed, pass, Vec3s{});
  }
  const Vec3s& texel = surface.texture.colour;
  const Vec3s lighting = shadow_passes + first_pass;
  return min(lighting * (object.texture ? recolour(texel, *object.texture) : texel), 1);
}

// The colour of a surface under all the lights, in the `active` lanes.
template <int kCorners>
SIMD_INLINE Vec3s shade(const Sight& sight, const Object& object, const Surface<kCorners>& surface,
                        Mask active) {
  return add_passes(sight, object, surface, active, CornerLights<kCorners>(sight, object, surface));
}
