#include "xla.h"

#include "call.h"
#include "xla/ffi/api/ffi.h"

namespace graphkit {
namespace {

namespace ffi = xla::ffi;

Buffer buffer_of(const ffi::AnyBuffer& array) { return {array.untyped_data(), Index(array.size_bytes())}; }

ffi::Error run(ffi::ThreadPool pool, ffi::RemainingArgs inputs, ffi::RemainingRets outputs,
               std::string_view kernel, ffi::Span<const double> parameters) {
  try {
    Call call(
        Threads::borrowed(pool.num_threads(), [&](auto function) { pool.Schedule(std::move(function)); }));
    for (size_t i = 0; i < inputs.size(); i++) {
      call.inputs.push_back(buffer_of(*inputs.get<ffi::AnyBuffer>(i)));
    }
    for (size_t i = 0; i < outputs.size(); i++)
      call.outputs.push_back(buffer_of(**outputs.get<ffi::AnyBuffer>(i)));
    call.parameters.assign(parameters.begin(), parameters.end());
    Kernel::run(kernel, call);
    return ffi::Error::Success();
  } catch (const std::bad_alloc&) {
    return ffi::Error(ffi::ErrorCode::kResourceExhausted, "Out of memory in " + std::string(kernel));
  } catch (const std::exception& error) {
    return ffi::Error::Internal(std::string(kernel) + ": " + error.what());
  }
}

XLA_FFI_DEFINE_HANDLER(handler, run,
                       ffi::Ffi::Bind()
                           .Ctx<ffi::ThreadPool>()
                           .RemainingArgs()
                           .RemainingRets()
                           .Attr<std::string_view>("kernel")
                           .Attr<ffi::Span<const double>>("parameters"));

}  // namespace

void* xla_handler() { return reinterpret_cast<void*>(handler); }

}  // namespace graphkit
