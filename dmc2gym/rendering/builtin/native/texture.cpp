#include "texture.h"

#include <algorithm>
#include <cstddef>

namespace dmc2gym {
namespace {

struct Image {
  uint32_t* texels;
  int width, height;

  uint32_t& at(int x, int y) const { return texels[(y + 1) * (width + 2) + x + 1]; }
};

int side_at(int side, int level) { return std::max(side >> level, 1); }

void fill_border(const Image& image, bool repeat) {
  const int right = image.width - 1, top = image.height - 1;
  for (int y = 0; y <= top; ++y) {
    image.at(-1, y) = image.at(repeat ? right : 0, y);
    image.at(right + 1, y) = image.at(repeat ? 0 : right, y);
  }
  for (int x = -1; x <= right + 1; ++x) {
    image.at(x, -1) = image.at(x, repeat ? top : 0);
    image.at(x, top + 1) = image.at(x, repeat ? 0 : top);
  }
}

uint32_t mix(uint32_t a, uint32_t b, uint32_t share_of_b) {
  const auto pair = [&](int shift) {
    const uint32_t sum = (a >> shift & 0xFF00FF) * (256 - share_of_b) +
                         (b >> shift & 0xFF00FF) * share_of_b + 0x800080;
    return (sum >> 8 & 0xFF00FF) << shift;
  };
  return pair(0) | pair(8);
}

// Samples `large` at the centres of `small`'s texels, as OpenGL makes its mipmaps.
void shrink(const Image& large, const Image& small) {
  const auto position = [](int index, int from, int to) {  // in 256ths of a texel
    return static_cast<int>((2 * index + 1) * int64_t{128} * from / to) - 128;
  };
  std::vector<int> columns(small.width);
  for (int x = 0; x < small.width; ++x) columns[x] = position(x, large.width, small.width);
  for (int y = 0; y < small.height; ++y) {
    const int row = position(y, large.height, small.height);
    for (int x = 0; x < small.width; ++x) {
      const auto along = [&](int line) {
        const uint32_t* pair = &large.at(columns[x] >> 8, line);
        return mix(pair[0], pair[1], columns[x] & 255);
      };
      small.at(x, y) = mix(along(row >> 8), along((row >> 8) + 1), row & 255);
    }
  }
}

}  // namespace

Texture::Texture(const uint8_t* rgb, int width, int height, int faces, bool cube)
    : width(width), height(height), faces(faces), cube(cube) {
  while (std::max(width, height) >> (last_level + 1)) ++last_level;
  const auto face_size = [&](int level) {
    return (side_at(width, level) + 2) * (side_at(height, level) + 2);
  };
  int32_t total = 0;
  for (int level = 0; level <= last_level; ++level) {
    level_starts[level] = total;
    total += faces * face_size(level);
  }
  texels.resize(total);

  const auto image = [&](int level, int face) {
    return Image{&texels[level_starts[level] + face * face_size(level)], side_at(width, level),
                 side_at(height, level)};
  };
  for (int face = 0; face < faces; ++face) {
    const Image full = image(0, face);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x, rgb += 3) full.at(x, y) = rgb[0] | rgb[1] << 8 | rgb[2] << 16;
    }
    fill_border(full, !cube);
    for (int level = 1; level <= last_level; ++level) {
      shrink(image(level - 1, face), image(level, face));
      fill_border(image(level, face), !cube);
    }
  }
}

}  // namespace dmc2gym
