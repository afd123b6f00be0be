// Laying the parts of a record one after another.
#pragma once

#include <new>

#include "flat/offsets.h"

namespace dmc2gym {

class RecordWriter {
 public:
  static constexpr size_t kAlignment = 8;  // enough for any part

  // `memory` must have room for all that is added.
  explicit RecordWriter(char* memory) : memory_(memory) {}

  // A new part, whose members are zero unless they have other defaults.
  template <typename Value>
  Value& add() {
    static_assert(alignof(Value) <= kAlignment);
    size_ = (size_ + alignof(Value) - 1) / alignof(Value) * alignof(Value);
    Value* value = new (memory_ + size_) Value();
    size_ += sizeof(Value);
    return *value;
  }

  // The same, as the next entry of `span`. Nothing else may have been added since its last.
  template <typename Value>
  Value& add_to(Span<Value>& span) {
    Value& value = add<Value>();
    span.extend(&value);
    return value;
  }

  // The first of `count` new entries. There must be at least one.
  template <typename Value>
  Value* add_to(Span<Value>& span, int count) {
    Value* first = &add_to(span);
    for (int i = 1; i < count; ++i) add_to(span);
    return first;
  }

  size_t size() const { return size_; }

 private:
  char* memory_;
  size_t size_ = 0;
};

}  // namespace dmc2gym
