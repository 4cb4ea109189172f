#include "ops/require.h"

#include "dispatch/apply.h"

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

}  // namespace retape
