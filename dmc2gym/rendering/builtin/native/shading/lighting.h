// OpenGL's fixed lighting model (Blinn-Phong), with shadows found by rays.

// Which of the `active` lanes of `point`, on `object`, the light doesn't reach.
inline Mask in_shadow(const Light& light, const Object& object, const Vec3s& point, Mask active) {
  constexpr float kBias = 5e-4f;  // of the way to the light; stops touching surfaces flickering
  const Projection& projection = light.projection;
  const Vec3s clip = times(projection.rows, point - projection.origin);
  const Floats inverse_depth = 1 / clip.z;
  // In the shadow map.
  const Floats x = light.directional ? clip.x : clip.x * inverse_depth;
  const Floats y = light.directional ? clip.y : clip.y * inverse_depth;
  active &= clip.z > projection.near;

  Mask shadowed = {};
  if (any(active & is_inside(light.casters_bounds, x, y))) {
    // Shadow rays run from the light at t = 0 to the point at t = 1.
    const Vec3s ray = light.directional ? light.direction * clip.z : point - light.position;
    const Floats t_min = projection.near * inverse_depth;
    const Floats t_max = min(projection.far * inverse_depth, 1 - kBias);
    for (const Light::Caster& caster : light.casters) {
      if (caster.object == &object) continue;  // being convex, it is dark only where it faces away
      const Mask undecided = active & ~shadowed & is_inside(caster.bounds, x, y);
      if (!any(undecided)) continue;

      // The intersection is measured from the point, which is at t = 1.
      const Object& other = *caster.object;
      const Vec3s unit_point = times(other.to_unit, point - other.centre);
      const Vec3s unit_ray = times(other.to_unit, ray);
      const Floats t_enter = 1 + intersect(other, unit_point, unit_ray);
      Mask blocked = (t_enter >= t_min) & (t_enter < t_max);
      if (caster.around_light) {
        const Floats t_leave = 1 - intersect(other, unit_point, Vec3s{} - unit_ray);
        blocked |= (t_leave >= t_min) & (t_leave < t_max);
      }
      shadowed |= undecided & blocked;
    }
  }
  if (light.triangles.empty()) return shadowed;
  return shadowed | behind_triangles(light, x, y, clip.z, active & ~shadowed);
}

// A surface's point may lie far past its edge. On a wall that would catch the shadows of things
// that are nowhere near, which find_unchanged_tiles couldn't foresee.
inline Vec3s kept_on_wall(const Object& object, const Vec3s& point) {
  if (!object.geom->is_wall()) return point;
  const Vec3s unit = times(object.to_unit, point - object.centre);
  const Vec3s inside = {clamp(unit.x, -1, 1), clamp(unit.y, -1, 1), clamp(unit.z, -1, 1)};
  return transposed_times(object.from_unit, inside) + object.centre;
}

struct Material {
  Vec3 colour;
  float specular;
  float shininess;  // the highlight's exponent
};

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
    intensity = in_cone ? power(max(spot_cosine, 0), light.exponent) : Floats{};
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

// The colour of a surface under all the lights, in the `active` lanes.
//
// OpenGL draws an opaque surface once for all lights without shadows, and adds one pass for each
// with them. Every pass saturates by itself. Reflected and transparent surfaces get a single pass.
template <int kCorners>
SIMD_INLINE Vec3s shade(const PreparedScene& scene, const CameraView& view, const Object& object,
                        const Surface<kCorners>& surface, Mask active) {
  constexpr float kAmbientWithoutLights = 0.3f;
  constexpr float kMaxShininess = 128;  // as in OpenGL; MuJoCo's runs from 0 to 1
  const GeomRecord& geom = *object.geom;
  const float dimming = view.mirror ? view.mirror->geom->reflectance : 1;
  const float shininess = clamp_float(geom.shininess * kMaxShininess, 0, kMaxShininess);
  const Material material = {object.colour * dimming, geom.specular, shininess};
  const float emission = geom.emission + (scene.lights.empty() ? kAmbientWithoutLights : 0);
  const bool takes_shadows = !view.mirror && !object.transparent;
  const Vec3s* normal_change = kCorners == 1 ? &surface.normal_change : nullptr;

  // From the colours at the corners to that at the pixel.
  const auto interpolate = [&](const Vec3s* colours) SIMD_LAMBDA {
    Vec3s sum = {};
    for (int i = 0; i < kCorners; ++i) sum = sum + min(colours[i], 1) * surface.weights[i];
    return min(max(sum, 0), 1);
  };

  Vec3s to_eye[kCorners];
  Vec3s first_pass[kCorners];
  for (int i = 0; i < kCorners; ++i) {
    to_eye[i] = normalize(broadcast(view.rays.origin) - surface.corners[i]);
    first_pass[i] = broadcast(material.colour * emission);
  }
  // The pass of a light with shadows leaves out whatever a texture makes less opaque than this.
  constexpr float kLeastLitAlpha = 0.99f;
  const Mask takes_passes = surface.texture.alpha >= kLeastLitAlpha;
  Vec3s shadow_passes = {};
  for (const Light& light : scene.lights) {
    Vec3s lit[kCorners];
    for (int i = 0; i < kCorners; ++i) {
      lit[i] = illuminate(light, material, surface.corners[i], surface.normals[i], to_eye[i],
                          normal_change);
    }
    if (takes_shadows && light.casts_shadows) {
      const Vec3s pass = interpolate(lit);
      const Mask needs_shadow_ray = active & (pass.x + pass.y + pass.z > 0);
      const Mask shadowed =
          in_shadow(light, object, kept_on_wall(object, surface.point), needs_shadow_ray);
      shadow_passes = shadow_passes + select(shadowed | ~takes_passes, Vec3s{}, pass);
    } else {
      for (int i = 0; i < kCorners; ++i) first_pass[i] = first_pass[i] + lit[i];
    }
  }
  const Vec3s lighting = shadow_passes + interpolate(first_pass);
  return min(lighting * recolour(surface.texture.colour, object.palette), 1);
}
