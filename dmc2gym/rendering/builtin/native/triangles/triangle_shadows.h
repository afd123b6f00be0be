// The shadows that triangles cast.
#pragma once

#include <cstdint>
#include <vector>

#include "flat/projection.h"
#include "triangles/placed_mesh.h"

namespace dmc2gym {

// An interval cut into slices, with a bit for each caster that reaches into each.
class Slices {
 public:
  static constexpr int kCount = 128;
  static constexpr int kWordBits = 64;

  // Forgets the casters. Add each of the new ones, and then finish.
  void clear(float low, float high, size_t casters);
  void add(size_t caster, float from, float to) {
    // Only where it begins and ends is marked, and `finish` fills in what lies between.
    const uint64_t bit = uint64_t{1} << caster % kWordBits;
    bits_[index_of(from) * words_ + caster / kWordBits] ^= bit;
    bits_[(index_of(to) + 1) * words_ + caster / kWordBits] ^= bit;
  }
  void finish();

  // A bit for each caster.
  const uint64_t* casters_at(float place) const { return &bits_[index_of(place) * words_]; }
  size_t words() const { return words_; }

 private:
  size_t index_of(float place) const {
    return size_t(int(clamp_float((place - low_) * scale_, 0, kCount - 1)));
  }

  float low_ = 0;
  float scale_ = 0;
  size_t words_ = 0;  // of a slice
  std::vector<uint64_t> bits_;
};

// The clusters that a light sees, sliced along its three axes. From them simd_triangle_shadows.h
// answers as OpenGL's shadow map would, without the cost of filling millions of texels.
struct TriangleShadows {
  // The corners of a cluster's faces in the light's clip coordinates, by corner, axis and face.
  struct alignas(64) Corners {
    Corners() {}  // spares a vector the zeroing

    float values[3][3][kClusterSize];
  };

  struct Caster {
    Rectangle bounds;  // in texels of the shadow map
    float nearest;     // no corner has a lesser depth
    int32_t turn;      // how many were projected before it; negative until it is
    const Cluster* cluster;
  };

  // The corners of so many casters are kept. More would crowd the cache, and seldom be reused.
  static constexpr int kProjected = 256;

  // Forgets the casters. Add the new ones, and then slice them.
  void clear();
  void slice();
  bool empty() const { return casters.empty(); }

  bool is_filled = false;
  Rectangle area;  // which just holds all the casters
  Slices by_x;
  Slices by_y;
  Slices by_depth;  // a caster reaches all that lie beyond it
  // The tracer fills these in as it goes. Each thread has its own.
  mutable std::vector<Caster> casters;
  mutable std::vector<Corners> projected;  // a ring
  mutable int32_t turns = 0;
};

}  // namespace dmc2gym
