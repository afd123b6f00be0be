#include "cpu/prepared_scene.h"

namespace dmc2gym {

void PreparedScene::prepare(const Scene& scene, const Format& format) {
  record.flatten(scene, format);
  meshes.make_room(scene, record.scene());
  tiles.assign(tile_rows(format) * tile_columns(format), kChanged | kNotJustSky);

  constexpr int32_t kNoKey = -1;
  std::fill_n(lit_triangles.keys, LitTriangles::kCount, kNoKey);
  lit_triangles.passes = 1;
  for (const Light& light : record.scene().lights) lit_triangles.passes += light.casts_shadows;
  const size_t colours = size_t{3} * LitTriangles::kCount * lit_triangles.passes;
  if (lit_triangles.colours.size() < colours) lit_triangles.colours.resize(colours);
}

}  // namespace dmc2gym
