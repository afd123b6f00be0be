// How one part of a record refers to another: by its distance in bytes. So a copy of the whole
// record, on a GPU for example, is ready to use. A copy of one part would not be, and is refused.
#pragma once

#include "flat/standard.h"

namespace dmc2gym {

// It reads as a pointer, and starts as a null one.
template <typename Value>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref&) = delete;
  Ref& operator=(const Ref&) = delete;

  // `target` is null, or lies in the same record.
  void point_to(const Value* target) {
    offset_ = target ? int32_t(reinterpret_cast<const char*>(target) - here()) : 0;
  }

  explicit operator bool() const { return offset_ != 0; }
  bool is(const Value& value) const { return offset_ != 0 && operator->() == &value; }
  const Value& operator*() const { return *operator->(); }
  const Value* operator->() const { return reinterpret_cast<const Value*>(here() + offset_); }

 private:
  const char* here() const { return reinterpret_cast<const char*>(this); }

  int32_t offset_ = 0;
};

// An array in the same record.
template <typename Value>
class Span {
 public:
  // Adds values that lie right after those that it has.
  void extend(const Value* values, int count = 1) {
    if (size_ == 0) first_.point_to(values);
    size_ += count;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Value* begin() const { return first_.operator->(); }
  const Value* end() const { return begin() + size_; }
  const Value& operator[](int index) const { return begin()[index]; }
  int index_of(const Value& value) const { return int(&value - begin()); }

 private:
  Ref<Value> first_;
  int32_t size_ = 0;
};

}  // namespace dmc2gym
