// Trilinear filtering of textures, in the fixed point that flat/texture.h describes.

// Two channels lie in the first and third bytes of each, so that they are blended together.
struct Texels {
  Uints red_blue;
  Uints green_alpha;
};

// From 0 to 1.
struct Rgba {
  Vec3s colour;
  Floats alpha;
};

SIMD_INLINE Texels unpack(Uints packed) {
  return {packed & kTwoChannels, (packed >> 8) & kTwoChannels};
}

SIMD_INLINE Texels lerp(const Texels& a, const Texels& b, Ints weight) {
  const Uints weight_of_b = Uints(weight);
  const Uints weight_of_a = kWeightOne - weight_of_b;
  const auto two_channels = [&](Uints of_a, Uints of_b) SIMD_LAMBDA {
    return ((of_a * weight_of_a + of_b * weight_of_b + kTwoHalves) >> kWeightBits) & kTwoChannels;
  };
  return {two_channels(a.red_blue, b.red_blue), two_channels(a.green_alpha, b.green_alpha)};
}

SIMD_INLINE Floats byte_to_share(Ints byte) { return to_float(byte) * (1 / 255.0f); }

SIMD_INLINE Rgba to_rgba(const Texels& texels) {
  const auto channel = [&](Uints byte) SIMD_LAMBDA {
    return byte_to_share(Ints(byte));
  };
  const Vec3s colour = {channel(texels.red_blue & 0xFF), channel(texels.green_alpha & 0xFF),
                        channel(texels.red_blue >> 16)};
  return {colour, channel(texels.green_alpha >> 16)};
}

SIMD_INLINE Vec3s recolour(const Vec3s& colour, const FlatTexture& texture) {
  if (!texture.has_palette) return colour;
  return min(max(transposed_times(texture.palette, colour), 0), 1);
}

SIMD_INLINE Ints side_at(int side, Ints level) {
  const Ints halved = side >> level;
  return halved > 1 ? halved : broadcast(1);
}

// `u` and `v` are from 0 to 1.
SIMD_INLINE Texels bilinear(const FlatTexture& texture, Floats u, Floats v, Ints face, Ints level) {
  const Ints width = side_at(texture.mipmaps.width, level);
  const Ints height = side_at(texture.mipmaps.height, level);
  // In 256ths of a texel, from the middle of the border.
  const Ints x = to_int(u * to_float(width << kWeightBits)) + kWeightHalf;
  const Ints y = to_int(v * to_float(height << kWeightBits)) + kWeightHalf;
  const Ints stride = width + 2;
  const Ints row = face * (height + 2) + (y >> kWeightBits);
  const Ints lower =
      look_up(texture.mipmaps.level_starts, level) + row * stride + (x >> kWeightBits);

  const auto along_row = [&](Ints index) SIMD_LAMBDA {
    const TexelPairs pairs = load_texel_pairs(texture.texels(), index);
    return lerp(unpack(pairs.left), unpack(pairs.right), x & kWeightMask);
  };
  return lerp(along_row(lower), along_row(lower + stride), y & kWeightMask);
}

// `footprint` is the square of a pixel's size, in texels of the largest level.
SIMD_INLINE Rgba trilinear(const FlatTexture& texture, Floats u, Floats v, Ints face,
                           Floats footprint) {
  // The level of detail, in 256ths. Halving the logarithm undoes the square.
  const float max_detail = float(kWeightOne) * texture.mipmaps.last_level;
  const Ints detail = to_int(clamp(rough_log2(footprint) * float(kWeightHalf), 0, max_detail));
  const Ints level = detail >> kWeightBits;
  const Ints weight_of_next = detail & kWeightMask;

  u = clamp(u, 0, 1);
  v = clamp(v, 0, 1);
  Texels texels = bilinear(texture, u, v, face, level);
  const Mask between_levels = weight_of_next > 0;
  if (any(between_levels)) {
    const Ints next_level = between_levels ? level + 1 : level;
    texels = lerp(texels, bilinear(texture, u, v, face, next_level), weight_of_next);
  }
  return to_rgba(texels);
}

// The next two give the colour at the texture coordinates `at`. `dx` and `dy` are how those change
// from a pixel to the next along x and y, which picks the mipmap.

SIMD_OFTEN Rgba sample_2d(const FlatTexture& texture, const Vec3s& at, const Vec3s& dx,
                          const Vec3s& dy) {
  const auto squared_texels = [&](const Vec3s& step) SIMD_LAMBDA {
    const Floats du = step.x * float(texture.mipmaps.width);
    const Floats dv = step.y * float(texture.mipmaps.height);
    return du * du + dv * dv;
  };
  const Floats footprint = max(squared_texels(dx), squared_texels(dy));
  // The texture repeats.
  const Floats u = at.x - floor(at.x);
  const Floats v = at.y - floor(at.y);
  return trilinear(texture, u, v, /*face=*/Ints{}, footprint);
}

SIMD_OFTEN Rgba sample_cube(const FlatTexture& texture, const Vec3s& at, const Vec3s& dx,
                            const Vec3s& dy) {
  // The largest coordinate tells the face.
  const Floats x = abs(at.x);
  const Floats y = abs(at.y);
  const Floats z = abs(at.z);
  const Mask on_z = (z >= x) & (z >= y);
  const Mask on_y = ~on_z & (y >= x);
  const Mask on_x = ~(on_z | on_y);
  const auto major_axis = [&](const Vec3s& v) SIMD_LAMBDA {
    return select(on_z, v.z, select(on_y, v.y, v.x));
  };
  const Mask negative = major_axis(at) < 0;
  const Floats sign = negative ? broadcast(-1.0f) : broadcast(1.0f);

  // OpenGL's axes for each face.
  const auto to_face = [&](const Vec3s& v) SIMD_LAMBDA {
    const Floats across = select(on_x, -sign * v.z, select(on_y, v.x, sign * v.x));
    const Floats down = select(on_y, sign * v.z, -v.y);
    const Floats out = sign * major_axis(v);
    return Vec3s{across, down, out};
  };
  const Vec3s point = to_face(at);
  const Floats inverse = 1 / point.z;
  const Floats u = point.x * inverse;  // from -1 to 1
  const Floats v = point.y * inverse;

  const auto squared_step = [&](const Vec3s& change) SIMD_LAMBDA {
    const Vec3s step = to_face(change);
    const Floats du = step.x - u * step.z;
    const Floats dv = step.y - v * step.z;
    return du * du + dv * dv;
  };
  const Floats texels_per_step = inverse * (texture.mipmaps.width / 2.0f);
  const Floats footprint =
      max(squared_step(dx), squared_step(dy)) * texels_per_step * texels_per_step;

  // The faces are stored in the order +x, -x, +y, -y, +z, -z.
  const Ints axis = select(on_z, broadcast(2), select(on_y, broadcast(1), Ints{}));
  const Ints face =
      texture.mipmaps.faces == 1 ? Ints{} : 2 * axis + select(negative, broadcast(1), Ints{});
  return trilinear(texture, u * 0.5f + 0.5f, v * 0.5f + 0.5f, face, footprint);
}
