#include "core/fail.h"
#include "dispatch/context.h"
#include "retape/amp.h"

namespace retape {

Autocast::Autocast(Device device_type, const AutocastOptions& options)
    : device_(device_type), before_(context.autocast.of(device_type)) {
  const Dtype dtype = options.dtype.value_or(device_type == cpu ? bfloat16 : float16);
  if (options.enabled && !is_half(dtype)) {
    fail<DtypeError>("autocast: the dtype must be bfloat16 or float16, not ", dtype);
  }
  context.autocast.of(device_) = options.enabled ? std::optional(dtype) : std::nullopt;
}

Autocast::~Autocast() { context.autocast.of(device_) = before_; }

std::optional<Dtype> autocast_dtype(Device device_type) { return context.autocast.of(device_type); }

}  // namespace retape
