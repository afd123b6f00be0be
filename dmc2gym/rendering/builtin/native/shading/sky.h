// What lies behind everything: the sky with its haze, or a picture that is fixed to the screen.

// OpenGL paints the sky on a cylinder around the camera, which hides all beyond it.
SIMD_INLINE Floats sky_depth(const FlatScene& scene, const Packet& packet) {
  const float far = scene.direct.projection.far;
  const Vec3s ray = pixel_vector(scene.sky_rays, packet.x + 0.5f, packet.y + 0.5f);
  const Floats horizontal_squared = ray.x * ray.x + ray.y * ray.y;
  const Floats vertical_squared = ray.z * ray.z;
  return min(kSkyRadius * far / sqrt(max(horizontal_squared, vertical_squared)), far);
}

inline Vec3s sky_colour(const FlatScene& scene, const Packet& packet) {
  const auto to_skybox = [](Vec3 v) {
    return Vec3{v.x, v.z, -v.y};
  };  // its y axis is up
  const Rays& sky = scene.sky_rays;
  const Rays rays = {{}, to_skybox(sky.corner), to_skybox(sky.across), to_skybox(sky.upward)};
  const Rgba texel = sample_cube(*scene.sky, pixel_vector(rays, packet.x + 0.5f, packet.y + 0.5f),
                                 broadcast(rays.across), broadcast(rays.upward));
  return recolour(texel.colour, *scene.sky);
}

SIMD_SELDOM Vec3s screen_colour(const FlatScene& scene, const Packet& packet) {
  const FlatTexture& picture = *scene.screen;
  const float width = float(scene.format.width);
  const float height = float(scene.format.height);
  // `bilinear` rounds down. Half its step more keeps a picture of the frame's own size exact.
  const float half_step = 0.5f / kWeightOne;
  const Floats u = (packet.x + 0.5f) / width + half_step / picture.mipmaps.width;
  const Floats v = (height - 0.5f - packet.y) / height + half_step / picture.mipmaps.height;
  const Texels texels = bilinear(picture, clamp(u, 0, 1), clamp(v, 0, 1), Ints{}, Ints{});
  return recolour(to_rgba(texels).colour, picture);
}

struct HazeHit {
  Floats depth;
  Floats height;  // from 0 at the plane to 1 at the camera's height; the cone goes no further
};

SIMD_INLINE HazeHit meet_haze(const FlatScene& scene, Floats x, Floats y) {
  const Haze& haze = scene.haze;
  const Vec3s ray = times(haze.plane->axes, pixel_vector(scene.sky_rays, x, y));
  const Floats climb = ray.z / haze.elevation;
  const Floats outwards = sqrt(ray.x * ray.x + ray.y * ray.y);
  const Floats depth = haze.radius / (outwards - haze.radius * haze.narrowing * climb);
  return {depth, 1 + depth * climb};
}

// Blends the haze over what lies behind it. As in OpenGL, it takes its place in the depths too.
template <int kSamples>
SIMD_SELDOM void add_haze(const FlatScene& scene, const Packet& packet,
                          Samples<kSamples>& samples) {
  const Haze& haze = scene.haze;
  const SamplePattern& pattern = scene.pattern;
  // It is opaque at the height that hides the plane's end, and fades to nothing both ways.
  const float thickest = haze.narrowing / (1 + haze.narrowing);
  const Floats height = meet_haze(scene, packet.x + 0.5f, packet.y + 0.5f).height;
  const Floats alpha_below = clamp(height / thickest, 0, 1);
  const Floats alpha_above = clamp((1 - height) / (1 - thickest), 0, 1);

  for (int s = 0; s < kSamples; ++s) {
    const HazeHit hit = meet_haze(scene, packet.x + pattern.x[s], packet.y + pattern.y[s]);
    const Mask in_front = (hit.depth <= samples.depth[s]) | (samples.seen[s] == kNothing);
    const Mask covered = (hit.depth > 0) & (hit.height >= 0) & (hit.height <= 1) & in_front;
    const Floats alpha = hit.height < thickest ? alpha_below : alpha_above;
    blend_over(samples.colour[s], broadcast(haze.colour), alpha, covered);
    samples.depth[s] = covered ? hit.depth : samples.depth[s];
  }
}
