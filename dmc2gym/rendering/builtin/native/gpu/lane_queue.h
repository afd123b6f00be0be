// As cpu/lane_queue.h. With one lane it is a plain queue.

template <int kCapacity>
class LaneQueue {
 public:
  SIMD_INLINE int size() const { return size_; }
  SIMD_INLINE Vec3s vector_at(int index) const { return entries_[index]; }
  SIMD_INLINE void replace_at(int index, const Vec3s& value) { entries_[index] = value; }

  SIMD_INLINE void push(Mask chosen, const Vec3s& value) {
    if (chosen) entries_[size_++] = value;
  }
  SIMD_INLINE void pop(Mask chosen, Vec3s& value) {
    if (chosen) value = entries_[popped_++];
  }

 private:
  Vec3s entries_[kCapacity];
  int size_ = 0;
  int popped_ = 0;
};
