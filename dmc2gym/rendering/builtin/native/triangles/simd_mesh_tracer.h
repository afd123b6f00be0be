// What shading/tracer.h asks about meshes. Their triangles have been rasterized already.

SIMD_INLINE MeshView& meshes_in(const Sight& sight) {
  Meshes& meshes = sight.scratch.meshes;
  return sight.view.mirror ? meshes.reflected : meshes.direct;
}

SIMD_INLINE bool overlaps(const Rectangle& pixels, const Packet& packet) {
  return pixels.left < packet.left + kPacketWidth && pixels.right > packet.left &&
         pixels.bottom < packet.bottom + kPacketHeight && pixels.top > packet.bottom;
}

// Whether some sample of the packet may have one.
SIMD_INLINE bool has_triangles(const Sight& sight, const Packet& packet) {
  return !sight.scratch.meshes.empty() && overlaps(meshes_in(sight).buffer.drawn, packet);
}

// The packet's entries for each sample, from one of the buffer's arrays.
template <typename Value>
SIMD_INLINE Quads read_buffer(const TriangleBuffer& buffer, const AlignedVector<Value>& values,
                              const Packet& packet) {
  return load_quads([&](int lane) SIMD_LAMBDA {
    return &values[buffer.at(packet.left + lane % kPacketWidth,
                             packet.bottom + lane / kPacketWidth)];
  });
}

template <int kSamples>
SIMD_INLINE void find_mesh_hits(const Sight& sight, const Packet& packet,
                                Samples<kSamples>& samples) {
  const TriangleBuffer& buffer = meshes_in(sight).buffer;
  const Quads depths = read_buffer(buffer, buffer.depth, packet);
  for (int s = 0; s < kSamples; ++s) {
    const Mask closer = (depths.at[s] < samples.depth[s]) & (samples.min_depth[s] < kInfinity);
    samples.depth[s] = select(closer, depths.at[s], samples.depth[s]);
    samples.seen[s] = select(closer, broadcast(kSomeMesh), samples.seen[s]);
  }
}

// The colour of each lane's face of a mesh, with its texture's alpha.
inline Rgba shade_faces(const Sight& sight, const PlacedMesh& mesh, const Packet& packet,
                        Ints faces, Mask active) {
  Surface<3> surface;
  triangle_surface(surface, mesh, sight.view, packet, faces);
  return {shade(sight, *mesh.object, surface, active), surface.texture.alpha};
}

// Of the first `count` lanes, each with a pixel in x and y, and the bits of a triangle's number in
// z.
SIMD_INLINE Vec3s colours_of_triangles(const Sight& sight, const Vec3s& queued, int count) {
  const Packet pixels = {0, 0, queued.x, queued.y};
  const Ints number = bits_as_int(queued.z);
  Vec3s colours = {};
  Mask unshaded = lane_numbers() < count;
  do {
    // Those of one mesh are shaded together. The other lanes repeat one of them.
    const int32_t first_number = first_chosen(unshaded, number);
    const PlacedMesh& mesh = sight.scratch.meshes.owner_of(first_number);
    const Mask in_mesh = Uints(number - mesh.first_triangle) < uint32_t(mesh.mesh->face_count);
    const Ints faces = select(in_mesh, number, broadcast(first_number)) - mesh.first_triangle;
    const Vec3s colour = shade_faces(sight, mesh, pixels, faces, in_mesh & unshaded).colour;
    colours = select(in_mesh, colour, colours);
    unshaded &= ~in_mesh;
  } while (any(unshaded));
  return colours;
}

// Shades each face once for each pixel. They are queued, so that they fill whole vectors.
template <int kSamples>
SIMD_OFTEN void shade_meshes(const Sight& sight, const Packet& packet, Samples<kSamples>& samples) {
  Mask covered[kSamples];
  if (!find_coverage(samples, kSomeMesh, covered)) return;
  const TriangleBuffer& buffer = meshes_in(sight).buffer;
  const Quads numbers = read_buffer(buffer, buffer.triangle, packet);
  const auto same_face = [&](int s, int earlier) SIMD_LAMBDA {
    return covered[s] & covered[earlier] & (Ints(numbers.at[s]) == Ints(numbers.at[earlier]));
  };

  LaneQueue<kSamples * kLanes> queue;
  Mask is_new[kSamples];
  for (int s = 0; s < kSamples; ++s) {
    is_new[s] = covered[s];
    for (int earlier = 0; earlier < s; ++earlier) is_new[s] &= ~same_face(s, earlier);
    queue.push(is_new[s], {packet.x, packet.y, numbers.at[s]});
  }
  for (int first = 0; first < queue.size(); first += kLanes) {
    const int count = queue.size() - first;
    queue.replace_at(first, colours_of_triangles(sight, queue.vector_at(first), count));
  }
  for (int s = 0; s < kSamples; ++s) {
    queue.pop(is_new[s], samples.colour[s]);
    for (int earlier = 0; earlier < s; ++earlier) {
      samples.colour[s] = select(same_face(s, earlier), samples.colour[earlier], samples.colour[s]);
    }
  }
}

// Blends a face over the samples whose opaque hit lies behind it.
template <int kSamples>
SIMD_INLINE void blend_face(const Sight& sight, const PlacedMesh& mesh, const TransparentFace& face,
                            const Packet& packet, Samples<kSamples>& samples) {
  const SamplePattern& pattern = sight.scene.pattern;
  const Triangle triangle = {broadcast(face.corners[0]), broadcast(face.corners[1]),
                             broadcast(face.corners[2])};
  const Mask in_bounds = is_inside(face.pixels, packet.x + 0.5f, packet.y + 0.5f);
  Mask covered[kSamples];
  Mask somewhere = {};
  for (int s = 0; s < kSamples; ++s) {
    const Vec3s edges = edge_functions(triangle, packet.x + pattern.x[s], packet.y + pattern.y[s],
                                       sight.view.projection.parallel);
    const Mask in_front = is_in_front(samples, s, depth_at(triangle, edges));
    covered[s] = in_bounds & (least(edges) >= 0) & in_front;
    somewhere |= covered[s];
  }
  if (!any(somewhere)) return;

  const Ints faces = broadcast(face.number - mesh.first_triangle);
  const Rgba shaded = shade_faces(sight, mesh, packet, faces, somewhere);
  for (int s = 0; s < kSamples; ++s) {
    blend_over(samples.colour[s], shaded.colour, shaded.alpha * mesh.object->alpha, covered[s]);
  }
}

// Each layer blends every face in turn, since one ray may cross several.
template <int kSamples>
SIMD_SELDOM void blend_mesh(const Sight& sight, const Object& object, int layers,
                            const Packet& packet, Samples<kSamples>& samples) {
  const PlacedMesh& mesh = sight.scratch.meshes.of(object);
  const auto& faces = meshes_in(sight).faces_in_rows(packet.bottom, packet.bottom + kPacketHeight);
  const auto first_from = [&](int32_t number) {
    return std::partition_point(faces.begin(), faces.end(),
                                [&](const TransparentFace* face) { return face->number < number; });
  };
  const auto first = first_from(mesh.first_triangle);
  const auto end = first_from(mesh.first_triangle + mesh.mesh->face_count);
  for (int layer = 0; layer < layers; ++layer) {
    for (auto next = first; next != end; ++next) {
      if (overlaps((*next)->pixels, packet)) blend_face(sight, mesh, **next, packet, samples);
    }
  }
}
