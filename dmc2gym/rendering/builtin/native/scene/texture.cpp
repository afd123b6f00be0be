#include "scene/texture.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <vector>

namespace dmc2gym {
namespace {

// One face of one level. Its border lies at -1, and at `width` or `height`.
struct Image {
  uint32_t* texels;
  int width;
  int height;

  uint32_t& at(int x, int y) const { return texels[(y + 1) * (width + 2) + x + 1]; }
};

int side_at(int side, int level) { return std::max(side >> level, 1); }

// With `repeat` the border copies the opposite edge, and without it the nearest.
void fill_border(const Image& image, bool repeat) {
  const int right = image.width - 1;
  const int top = image.height - 1;
  for (int y = 0; y <= top; ++y) {
    image.at(-1, y) = image.at(repeat ? right : 0, y);
    image.at(right + 1, y) = image.at(repeat ? 0 : right, y);
  }
  for (int x = -1; x <= right + 1; ++x) {
    image.at(x, -1) = image.at(x, repeat ? top : 0);
    image.at(x, top + 1) = image.at(x, repeat ? 0 : top);
  }
}

uint32_t lerp(uint32_t a, uint32_t b, uint32_t weight_of_b) {
  const uint32_t weight_of_a = kWeightOne - weight_of_b;
  const auto two_channels = [&](int shift) {
    const uint32_t from_a = ((a >> shift) & kTwoChannels) * weight_of_a;
    const uint32_t from_b = ((b >> shift) & kTwoChannels) * weight_of_b;
    const uint32_t rounded = (from_a + from_b + kTwoHalves) >> kWeightBits;
    return (rounded & kTwoChannels) << shift;
  };
  return two_channels(0) | two_channels(8);
}

// Where the centre of a small image's texel lies in a large one, in 256ths of a texel from the
// centre of its first.
int source_position(int index, int large_side, int small_side) {
  const int64_t from_edge = (2 * index + 1) * int64_t{kWeightHalf} * large_side / small_side;
  return static_cast<int>(from_edge) - kWeightHalf;
}

// As `lerp` with equal weights, but in steps that a compiler can do for many texels at once.
uint32_t average(uint32_t a, uint32_t b) {
  constexpr uint32_t kAllButLowestBits = 0xFEFEFEFE;
  return (a | b) - (((a ^ b) & kAllButLowestBits) >> 1);
}

// `downsample` for sides that halve exactly. A moving background needs this for each frame.
void halve(const Image large, const Image small) {
  for (int y = 0; y < small.height; ++y) {
    const uint32_t* lower = &large.at(0, 2 * y);
    const uint32_t* upper = &large.at(0, 2 * y + 1);
    uint32_t* row = &small.at(0, y);
    for (ptrdiff_t x = 0; x < small.width; ++x) {
      row[x] =
          average(average(lower[2 * x], lower[2 * x + 1]), average(upper[2 * x], upper[2 * x + 1]));
    }
  }
}

// Samples `large` at the centres of `small`'s texels, as OpenGL makes its mipmaps.
void downsample(const Image& large, const Image& small) {
  if (large.width == 2 * small.width && large.height == 2 * small.height)
    return halve(large, small);

  std::vector<int> columns(small.width);
  for (int x = 0; x < small.width; ++x) columns[x] = source_position(x, large.width, small.width);

  for (int y = 0; y < small.height; ++y) {
    const int row = source_position(y, large.height, small.height);
    const int lower_row = row >> kWeightBits;
    for (int x = 0; x < small.width; ++x) {
      const auto along_row = [&](int large_y) {
        const uint32_t* pair = &large.at(columns[x] >> kWeightBits, large_y);
        return lerp(pair[0], pair[1], columns[x] & kWeightMask);
      };
      small.at(x, y) = lerp(along_row(lower_row), along_row(lower_row + 1), row & kWeightMask);
    }
  }
}

void pack(const uint8_t* bytes, int channels, const Image image) {
  constexpr uint32_t kOpaque = 0xFF000000;
  constexpr uint64_t kBothOpaque = 0xFF000000FF000000;
  for (int y = 0; y < image.height; ++y) {
    uint32_t* texel = &image.at(0, y);
    const uint32_t* end = texel + image.width;
    // Two RGB texels at a time, from eight bytes, while those lie inside the row.
    const int pairs = channels == 3 ? (image.width - 1) / 2 : 0;
#pragma GCC unroll 4
    for (int i = 0; i < pairs; ++i, texel += 2, bytes += 6) {
      uint64_t pair;
      std::memcpy(&pair, bytes, sizeof pair);
      pair = uint32_t(pair) | (pair >> 24 << 32) | kBothOpaque;
      std::memcpy(texel, &pair, sizeof pair);
    }
    for (; texel != end; ++texel, bytes += channels) {
      const uint32_t alpha = channels == 4 ? uint32_t{bytes[3]} << 24 : kOpaque;
      *texel = bytes[0] | (bytes[1] << 8) | (bytes[2] << 16) | alpha;
    }
  }
}

}  // namespace

uint64_t Texture::new_ids(uint64_t count) {
  static std::atomic<uint64_t> next{1};
  return next.fetch_add(count);
}

Texture::Texture(const uint8_t* bytes, int width, int height, int faces, int channels, Kind kind,
                 uint64_t id)
    : id(id) {
  mipmaps.width = width;
  mipmaps.height = height;
  mipmaps.faces = faces;
  mipmaps.cube = kind == kCube;
  mipmaps.has_alpha = channels == 4;
  int32_t& last_level = mipmaps.last_level;
  while (kind != kScreen && side_at(std::max(width, height), last_level) > 1) ++last_level;

  const auto face_size = [&](int level) {
    return (side_at(width, level) + 2) * (side_at(height, level) + 2);
  };
  for (int level = 0; level <= last_level; ++level) {
    mipmaps.level_starts[level] = int32_t(texel_count);
    texel_count += faces * face_size(level);
  }
  texels.reset(new uint32_t[texel_count]);  // not zeroed, since all are written below

  const auto image = [&](int level, int face) {
    uint32_t* first = &texels[mipmaps.level_starts[level] + face * face_size(level)];
    return Image{first, side_at(width, level), side_at(height, level)};
  };
  const bool repeat = kind == kFlat;
  const size_t bytes_per_face = size_t(channels) * width * height;
  for (int face = 0; face < faces; ++face) {
    pack(bytes + face * bytes_per_face, channels, image(0, face));
    fill_border(image(0, face), repeat);
    for (int level = 1; level <= last_level; ++level) {
      downsample(image(level - 1, face), image(level, face));
      fill_border(image(level, face), repeat);
    }
  }
}

}  // namespace dmc2gym
