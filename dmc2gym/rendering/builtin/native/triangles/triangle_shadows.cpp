#include "triangles/triangle_shadows.h"

namespace dmc2gym {
namespace {

constexpr float kNarrowest = 1e-6f;
constexpr size_t kWordsInVector = 8;  // the widest

}  // namespace

void Slices::clear(float low, float high, size_t casters) {
  low_ = low;
  scale_ = kCount / std::max(high - low, kNarrowest);
  words_ = (casters / kWordBits / kWordsInVector + 1) * kWordsInVector;
  bits_.assign((kCount + 1) * words_, 0);
}

void Slices::finish() {
  const size_t words = words_;
  uint64_t* slice = bits_.data();
  for (int index = 1; index < kCount; ++index, slice += words) {
    for (size_t word = 0; word < words; ++word) slice[words + word] ^= slice[word];
  }
}

void TriangleShadows::clear() {
  is_filled = false;
  casters.clear();
  turns = 0;
}

void TriangleShadows::slice() {
  is_filled = true;
  if (empty()) return;
  projected.resize(kProjected);

  area = {};
  float nearest = kInfinity;
  float farthest = -kInfinity;
  for (const Caster& caster : casters) {
    area.add(caster.bounds);
    nearest = std::min(nearest, caster.nearest);
    farthest = std::max(farthest, caster.nearest);
  }
  by_x.clear(area.left, area.right, casters.size());
  by_y.clear(area.bottom, area.top, casters.size());
  by_depth.clear(nearest, farthest, casters.size());
  for (size_t index = 0; index < casters.size(); ++index) {
    const Caster& caster = casters[index];
    by_x.add(index, caster.bounds.left, caster.bounds.right);
    by_y.add(index, caster.bounds.bottom, caster.bounds.top);
    by_depth.add(index, caster.nearest, kInfinity);
  }
  by_x.finish();
  by_y.finish();
  by_depth.finish();
}

}  // namespace dmc2gym
