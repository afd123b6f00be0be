// OpenGL's fixed lighting model, with shadows found by rays.

// Which of the `active` lanes of `point`, on `object`, the lamp doesn't reach.
inline I shadowed(const Lamp& lamp, const Object& object, const V3& point, I active) {
  constexpr float kBias = 5e-4f;  // of the way to the light; keeps touching surfaces from flickering
  const Projection& projection = lamp.projection;
  const V3 seen = times(projection.rows, point - projection.origin);
  const F inverse = 1 / seen.z;
  const F x = lamp.directional ? seen.x : seen.x * inverse;
  const F y = lamp.directional ? seen.y : seen.y * inverse;
  const auto inside = [&](const Rectangle& area) __attribute__((always_inline)) {
    return (x >= area.left) & (x <= area.right) & (y >= area.bottom) & (y <= area.top);
  };
  active &= seen.z > projection.near;
  I dark = {};
  if (any(active & inside(lamp.casters_bounds))) {
    // Rays run from the light at 0 to the point at 1.
    const V3 along = lamp.directional ? lamp.direction * seen.z : point - lamp.position;
    const F first = projection.near * inverse, last = min(projection.far * inverse, 1 - kBias);
    for (const Lamp::Caster& caster : lamp.casters) {
      if (caster.object == &object) continue;  // being convex, it is dark only where it faces away
      const I candidates = active & ~dark & inside(caster.bounds);
      if (!any(candidates)) continue;
      const Object& other = *caster.object;
      const V3 end = times(other.to_unit, point - other.centre), ray = times(other.to_unit, along);
      const F hit = 1 + enter(other, end, ray);
      I blocked = (hit >= first) & (hit < last);
      if (caster.around_light) {
        const F far_side = 1 - enter(other, end, V3{} - ray);
        blocked |= (far_side >= first) & (far_side < last);
      }
      dark |= candidates & blocked;
    }
  }
  if (!lamp.triangles.empty()) {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (active[lane] && !dark[lane] && lamp.triangles.hides(x[lane], y[lane], seen.z[lane])) {
        dark[lane] = -1;
      }
    }
  }
  return dark;
}

struct Material {
  Vec3 colour;
  float specular, shininess;
};

LANEWISE V3 light_from(const Lamp& lamp, const Material& material, const V3& point, const V3& normal,
                       const V3& to_eye, const V3* lean) {
  V3 to_light = spread(lamp.direction * -1);
  F strength = spread(1.0f);
  if (!lamp.directional) {
    to_light = spread(lamp.position) - point;
    const F squared = dot(to_light, to_light), distance = sqrt(squared);
    to_light = to_light * (1 / distance);
    const F cosine = -dot(to_light, lamp.direction);
    strength = cosine >= lamp.cutoff_cosine ? power(max(cosine, 0), lamp.exponent) : F{};
    if (lamp.attenuates) {
      strength /= lamp.attenuation.x + lamp.attenuation.y * distance + lamp.attenuation.z * squared;
    }
  }
  const V3 halfway = to_light + to_eye;
  const F scale = 1 / sqrt(dot(halfway, halfway));
  const F facing = dot(normal, to_light), alignment = clamp(dot(normal, halfway) * scale, 0, 1);
  F diffuse = facing, gloss = power(alignment, material.shininess);
  if (lean) {  // both go on in a straight line, as between the corners of a facet
    diffuse += dot(*lean, to_light);
    gloss += gloss * material.shininess * dot(*lean, halfway) * scale / max(alignment, 0.1f);
  }
  const F highlight = facing > 0 ? gloss * material.specular : F{};
  const V3 matte = (lamp.diffuse * (facing > 0 ? diffuse : F{}) + lamp.ambient) * spread(material.colour);
  return (matte + lamp.specular * highlight) * strength;
}

// OpenGL draws an opaque surface once for all lights without shadows, and adds one pass for each
// with them. Every pass saturates by itself. Mirrored and transparent surfaces get a single pass.
template <int kCorners>
LANEWISE V3 shade(const Stage& stage, const Viewpoint& view, const Object& object,
                const Surface<kCorners>& surface, I active) {
  constexpr float kAmbientWithoutLights = 0.3f;
  const Geom& geom = *object.geom;
  const Material material = {object.colour * (view.mirror ? view.mirror->geom->reflectance : 1),
                             geom.specular, limit(geom.shininess * 128, 0, 128)};
  const float glow = geom.emission + (stage.lamps.empty() ? kAmbientWithoutLights : 0);
  const bool takes_shadows = !view.mirror && !object.transparent;

  V3 to_eye[kCorners], first_pass[kCorners], total = {};
  for (int i = 0; i < kCorners; ++i) {
    to_eye[i] = unit(spread(view.rays.origin) - surface.corners[i]);
    first_pass[i] = spread(material.colour * glow);
  }
  const auto interpolate = [&](const V3* corners) __attribute__((always_inline)) {
    V3 sum = {};
    for (int i = 0; i < kCorners; ++i) {
      sum = sum + min(corners[i], 1) * surface.weights[i];
    }
    return min(max(sum, 0), 1);
  };
  for (const Lamp& lamp : stage.lamps) {
    V3 lit[kCorners];
    for (int i = 0; i < kCorners; ++i) {
      lit[i] = light_from(lamp, material, surface.corners[i], surface.normals[i], to_eye[i], kCorners == 1 ? &surface.lean : nullptr);
    }
    if (takes_shadows && lamp.casts_shadows) {
      const V3 pass = interpolate(lit);
      const I matters = active & (pass.x + pass.y + pass.z > 0);
      total = total + choose(shadowed(lamp, object, surface.point, matters), V3{}, pass);
    } else {
      for (int i = 0; i < kCorners; ++i) first_pass[i] = first_pass[i] + lit[i];
    }
  }
  return min((total + interpolate(first_pass)) * surface.texture, 1);
}
