// What XLA hands to a handler of its foreign function interface, as far as we read it.
//
// Its binary layout is fixed for each major version, so we need none of its headers to build.
// tests/frameworks/xla_layout.cpp checks these structs against the headers of the installed jaxlib.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace dmc2gym::xla {

constexpr int kMajorVersion = 0;

// The start of nearly every struct.
struct Head {
  size_t size;
  void* extension;
};

enum class Type : int32_t {
  boolean = 1,
  int32 = 4,
  int64 = 5,
  uint32 = 8,
  float32 = 11,
  float64 = 12,
};

struct Buffer {
  Head head;
  Type type;
  void* data;
  int64_t rank;
  const int64_t* shape;

  size_t count() const {
    size_t product = 1;
    for (int64_t axis = 0; axis < rank; ++axis) product *= shape[axis];
    return product;
  }
};

struct BufferList {
  Head head;
  int64_t count;
  const void* kinds;
  Buffer* const* buffers;
};

struct Version {
  Head head;
  int major_number;
  int minor_number;
};

struct Error;

struct ErrorRequest {
  Head head;
  const char* message;
  int32_t code;
};

struct RunRequest {
  Head head;
  void* context;
  int64_t run;
};

struct Runtime {
  Head head;
  Version version;
  const void* internals;
  Error* (*make_error)(ErrorRequest*);
  void* other_functions[15];
  Error* (*find_run)(RunRequest*);
};

// XLA asks each handler for its version once, in a call that has this extension.
struct Greeting {
  static constexpr int32_t kKind = 1;
  struct Answer {
    size_t size;
    Version version;
  };

  size_t size;
  int32_t kind;
  void* next;
  Answer* answer;
};

struct Call {
  static constexpr int32_t kFailedPrecondition = 9;

  Head head;
  const Runtime* runtime;
  void* context;
  int32_t stage;
  BufferList inputs;
  BufferList outputs;

  // Returns whether the call was that.
  bool answer_greeting() const {
    const auto* greeting = static_cast<const Greeting*>(head.extension);
    if (!greeting || greeting->kind != Greeting::kKind) return false;
    // Minor versions only add to the structs, so we speak whichever the runtime does.
    // The first didn't tell its own.
    const int minor_number = runtime ? runtime->version.minor_number : 1;
    greeting->answer->version = {{sizeof(Version), nullptr}, kMajorVersion, minor_number};
    return true;
  }

  // A number that all calls from one run of a compiled function share.
  int64_t run() const {
    RunRequest request = {{sizeof(RunRequest), nullptr}, context, 0};
    runtime->find_run(&request);
    return request.run;
  }

  Error* error(const std::string& message) const {
    ErrorRequest request = {{sizeof(ErrorRequest), nullptr}, message.c_str(), kFailedPrecondition};
    return runtime->make_error(&request);
  }
};

}  // namespace dmc2gym::xla
