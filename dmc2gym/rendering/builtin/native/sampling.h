// Trilinear filtering of textures. Texels stay packed, and are blended two channels at a time.

struct Texels {
  U red_blue, green;
};

LANEWISE Texels blend(const Texels& a, const Texels& b, I share_of_b) {
  const U second = U(share_of_b), first = 256 - second;
  return {(a.red_blue * first + b.red_blue * second + 0x800080) >> 8 & 0xFF00FF,
          (a.green * first + b.green * second + 0x80) >> 8};
}

// `u` and `v` are from 0 to 1.
LANEWISE Texels bilinear(const Texture& texture, F u, F v, I face, I level) {
  I width = texture.width >> level, height = texture.height >> level;
  width = width > 1 ? width : spread(1), height = height > 1 ? height : spread(1);
  // In 256ths of a texel, from the middle of the border.
  const I x = to_int(u * to_float(width << 8)) + 128, y = to_int(v * to_float(height << 8)) + 128;
  const I stride = width + 2, offset = (face * (height + 2) + (y >> 8)) * stride + (x >> 8);

  uint64_t lower[kLanes], upper[kLanes];  // each a texel and its right neighbour
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint32_t* texel = texture.texels.data() + texture.level_starts[level[lane]] + offset[lane];
    std::memcpy(&lower[lane], texel, 8);
    std::memcpy(&upper[lane], texel + stride[lane], 8);
  }
  const auto along = [&](const uint64_t* pairs) __attribute__((always_inline)) {
    const U first = load_lanes<U>(pairs), second = load_lanes<U>(pairs + kLanes / 2);
    const U left = DMC2GYM_SHUFFLE(first, second, DMC2GYM_EVEN_LANES);
    const U right = DMC2GYM_SHUFFLE(first, second, DMC2GYM_ODD_LANES);
    return blend({left & 0xFF00FF, left >> 8 & 0xFF}, {right & 0xFF00FF, right >> 8 & 0xFF}, x & 255);
  };
  return blend(along(lower), along(upper), y & 255);
}

// `footprint` is the square of a pixel's size, in texels of the largest level.
LANEWISE V3 trilinear(const Texture& texture, F u, F v, I face, F footprint) {
  const I detail = to_int(clamp(rough_log2(footprint) * 128, 0, 256.0f * texture.last_level));
  const I level = detail >> 8, share = detail & 255;
  u = clamp(u, 0, 1), v = clamp(v, 0, 1);
  Texels texels = bilinear(texture, u, v, face, level);
  if (any(share > 0)) {
    texels = blend(texels, bilinear(texture, u, v, face, share > 0 ? level + 1 : level), share);
  }
  const V3 bytes = {to_float(I(texels.red_blue & 0xFF)), to_float(I(texels.green)),
                    to_float(I(texels.red_blue >> 16))};
  return bytes * spread(1 / 255.0f);
}

// Each texture takes coordinates, and how they change from a pixel to the next along x and y.

inline V3 sample_flat(const Texture& texture, const V3& at, const V3& dx, const V3& dy) {
  const auto squared_texels = [&](const V3& step) __attribute__((always_inline)) {
    const F u = step.x * float(texture.width), v = step.y * float(texture.height);
    return u * u + v * v;
  };
  return trilinear(texture, at.x - floor(at.x), at.y - floor(at.y), I{},
                   max(squared_texels(dx), squared_texels(dy)));
}

inline V3 sample_cube(const Texture& texture, const V3& at, const V3& dx, const V3& dy) {
  const F x = abs(at.x), y = abs(at.y), z = abs(at.z);
  const I on_z = (z >= x) & (z >= y), on_y = ~on_z & (y >= x), on_x = ~(on_z | on_y);
  const I negative = (on_z ? at.z : on_y ? at.y : at.x) < 0;
  const F sign = negative ? spread(-1.0f) : spread(1.0f);
  // OpenGL's axes for each face: across, down, and out of the cube.
  const auto on_face = [&](const V3& v) __attribute__((always_inline)) {
    return V3{on_x ? -sign * v.z : on_y ? v.x : sign * v.x, on_y ? sign * v.z : -v.y,
              sign * (on_z ? v.z : on_y ? v.y : v.x)};
  };
  const V3 point = on_face(at);
  const F inverse = 1 / point.z, u = point.x * inverse, v = point.y * inverse;
  const auto squared_step = [&](const V3& change) __attribute__((always_inline)) {
    const V3 step = on_face(change);
    const F du = step.x - u * step.z, dv = step.y - v * step.z;
    return du * du + dv * dv;
  };
  const F texels = inverse * (texture.width / 2.0f);
  const I face = texture.faces == 1 ? I{} : (on_z & 4) + (on_y & 2) + (negative & 1);
  return trilinear(texture, u * 0.5f + 0.5f, v * 0.5f + 0.5f, face,
                   max(squared_step(dx), squared_step(dy)) * texels * texels);
}
