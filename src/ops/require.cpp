#include "ops/require.h"

#include "dispatch/apply.h"
#include "retape/creation.h"

namespace retape {

void require(std::string_view op, std::string_view rule, const Tensor& holds,
             const Tensor& values) {
  if (holds.device() == meta) return;
  Launch(op, kernel::Require{op, rule})
      .write(allocate(op, {bool_, {}}, holds.device()))
      .read(holds.contiguous())
      .read(values.detach().contiguous())
      .run();
}

// After a check has failed, a write through an index does nothing.
Tensor checks_have_passed(Device gpu) {
  return zeros({1}, {bool_, gpu}).scatter_(0, zeros({1}, {int64, gpu}), true).view({});
}

}  // namespace retape
