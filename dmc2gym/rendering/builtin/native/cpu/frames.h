// Moving packets to and from a frame.

// Calls `visit(lane, pixel)` for each pixel of the packet that is inside the frame. `pixel` is its
// index in the frame, whose rows are stored from the top.
template <typename Visit>
SIMD_INLINE void for_each_pixel(const Format& format, const Packet& packet, Visit&& visit) {
  const int columns = std::min(kPacketWidth, format.width - packet.left);
  for (int row = 0; row < kPacketHeight && packet.bottom + row < format.height; ++row) {
    const size_t rows_above = format.height - 1 - packet.bottom - row;
    for (int column = 0; column < columns; ++column) {
      const int lane = row * kPacketWidth + column;
      visit(lane, rows_above * format.width + packet.left + column);
    }
  }
}

// Calls `copy(lane, pixel, count)` for runs of pixels that cover the same.
template <typename Copy>
SIMD_INLINE void for_each_run(const Format& format, const Packet& packet, Copy&& copy) {
  const int rows_above = format.height - 1 - packet.bottom;
  if (packet.left + kPacketWidth > format.width || rows_above < kPacketHeight - 1) {
    for_each_pixel(format, packet, [&](int lane, size_t pixel) { copy(lane, pixel, 1); });
    return;
  }
  for (int row = 0; row < kPacketHeight; ++row) {
    copy(row * kPacketWidth, size_t(rows_above - row) * format.width + packet.left, kPacketWidth);
  }
}

// These two are for one channel of a frame that has its channels first.

SIMD_INLINE void store_plane(Format format, const Packet& packet, Ints channel, uint8_t* plane) {
  uint8_t bytes[kLanes];
  store_bytes(bytes, channel);
  for_each_run(format, packet, [&](int lane, size_t pixel, int count) SIMD_LAMBDA {
    std::memcpy(plane + pixel, bytes + lane, count);
  });
}

SIMD_INLINE Ints load_plane(const Format& format, const Packet& packet, const uint8_t* plane) {
  uint8_t bytes[kLanes] = {};
  for_each_run(format, packet, [&](int lane, size_t pixel, int count) SIMD_LAMBDA {
    std::memcpy(bytes + lane, plane + pixel, count);
  });
  return load_bytes(bytes);
}

SIMD_INLINE Channels load_colours(const Format& format, const Packet& packet,
                                  const uint8_t* frame) {
  if (format.content == Content::kPlanarColour) {
    return {load_plane(format, packet, frame), load_plane(format, packet, frame + format.pixels()),
            load_plane(format, packet, frame + 2 * format.pixels())};
  }
  uint8_t channels[3][kLanes] = {};
  for_each_pixel(format, packet, [&](int lane, size_t pixel) {
    for (int channel = 0; channel < 3; ++channel)
      channels[channel][lane] = frame[3 * pixel + channel];
  });
  return {load_bytes(channels[0]), load_bytes(channels[1]), load_bytes(channels[2])};
}

SIMD_INLINE void store_colours(Format format, const Packet& packet, const Channels& colour,
                               uint8_t* frame) {
  if (format.content == Content::kPlanarColour) {
    store_plane(format, packet, colour.red, frame);
    store_plane(format, packet, colour.green, frame + format.pixels());
    store_plane(format, packet, colour.blue, frame + 2 * format.pixels());
    return;
  }
  int32_t colours[kLanes];
  store_lanes(colours, colour.red | (colour.green << 8) | (colour.blue << 16));
  for_each_pixel(format, packet, [&](int lane, size_t pixel) {
    for (int channel = 0; channel < 3; ++channel) {
      frame[3 * pixel + channel] = static_cast<uint8_t>(colours[lane] >> (8 * channel));
    }
  });
}

SIMD_INLINE void store_depths(const Format& format, const Packet& packet, Floats depths,
                              float* frame) {
  for_each_pixel(format, packet, [&](int lane, size_t pixel) { frame[pixel] = depths[lane]; });
}

SIMD_INLINE void store_labels(const Sight& sight, const Packet& packet, Ints seen, int32_t* frame) {
  const Meshes& meshes = sight.scratch.meshes;
  const TriangleBuffer& buffer = meshes.direct.buffer;
  for_each_pixel(sight.scene.format, packet, [&](int lane, size_t pixel) {
    const Object* object = nullptr;
    if (seen[lane] == kSomeMesh) {
      const size_t sample = buffer.at(int(packet.x[lane]), int(packet.y[lane]));
      object = meshes.owner_of(buffer.triangle[sample]).object;
    } else if (seen[lane] != kNothing) {
      object = &*sight.view.opaque.all[seen[lane]].object;
    }
    store_label(object, frame + 2 * pixel);
  });
}
