// Compiles only if xla.h agrees with the headers of the installed jaxlib.

#include "xla.h"
#include "xla/ffi/api/c_api.h"

using namespace dmc2gym::xla;

#define SAME(Ours, ours, Theirs, theirs)                          \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs)); \
  static_assert(sizeof(Ours::ours) == sizeof(Theirs::theirs))

SAME(Buffer, type, XLA_FFI_Buffer, dtype);
SAME(Buffer, data, XLA_FFI_Buffer, data);
SAME(Buffer, rank, XLA_FFI_Buffer, rank);
SAME(Buffer, shape, XLA_FFI_Buffer, dims);
SAME(BufferList, count, XLA_FFI_Args, size);
SAME(BufferList, buffers, XLA_FFI_Args, args);
SAME(BufferList, count, XLA_FFI_Rets, size);
SAME(BufferList, buffers, XLA_FFI_Rets, rets);
SAME(Version, major_number, XLA_FFI_Api_Version, major_version);
SAME(Version, minor_number, XLA_FFI_Api_Version, minor_version);
SAME(ErrorRequest, message, XLA_FFI_Error_Create_Args, message);
SAME(ErrorRequest, code, XLA_FFI_Error_Create_Args, errc);
SAME(RunRequest, context, XLA_FFI_RunId_Get_Args, ctx);
SAME(RunRequest, run, XLA_FFI_RunId_Get_Args, run_id);
SAME(Runtime, version, XLA_FFI_Api, api_version);
SAME(Runtime, make_error, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME(Runtime, find_run, XLA_FFI_Api, XLA_FFI_RunId_Get);
SAME(Greeting, answer, XLA_FFI_Metadata_Extension, metadata);
SAME(Greeting::Answer, version, XLA_FFI_Metadata, api_version);
SAME(Call, runtime, XLA_FFI_CallFrame, api);
SAME(Call, context, XLA_FFI_CallFrame, ctx);
SAME(Call, inputs, XLA_FFI_CallFrame, args);
SAME(Call, outputs, XLA_FFI_CallFrame, rets);

static_assert(offsetof(Head, extension) == offsetof(XLA_FFI_CallFrame, extension_start));
static_assert(offsetof(Greeting, kind) == offsetof(XLA_FFI_Metadata_Extension, extension_base.type));
static_assert(sizeof(ErrorRequest) >= XLA_FFI_Error_Create_Args_STRUCT_SIZE);
static_assert(sizeof(RunRequest) >= XLA_FFI_RunId_Get_Args_STRUCT_SIZE);

static_assert(kMajorVersion == XLA_FFI_API_MAJOR);
static_assert(Greeting::kKind == XLA_FFI_Extension_Metadata);
static_assert(Call::kFailedPrecondition == XLA_FFI_Error_Code_FAILED_PRECONDITION);
static_assert(int(Type::boolean) == XLA_FFI_DataType_PRED);
static_assert(int(Type::int32) == XLA_FFI_DataType_S32);
static_assert(int(Type::int64) == XLA_FFI_DataType_S64);
static_assert(int(Type::uint32) == XLA_FFI_DataType_U32);
static_assert(int(Type::float32) == XLA_FFI_DataType_F32);
static_assert(int(Type::float64) == XLA_FFI_DataType_F64);
