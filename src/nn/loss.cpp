// Losses that compare a prediction with a target of the same shape.

#include "nn/loss.h"

#include "core/fail.h"
#include "core/host.h"
#include "core/sizes.h"
#include "retape/ops/elementwise.h"

namespace retape::nn {

Tensor reduce(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  return reduction == Reduction::sum ? losses.sum() : losses.mean();
}

void check_pair(std::string_view op, const Tensor& input, const Tensor& target) {
  if (!input.is_floating_point() && !target.is_floating_point()) {
    fail<DtypeError>(op, ": the input or the target must be floating, but they are ", input.dtype(),
                     " and ", target.dtype());
  }
  const Shape& ours = input.shape();
  const Shape& theirs = target.shape();
  if (ours == theirs || is_open(ours) || is_open(theirs)) return;
  if (!broadcast(ours, theirs)) {
    fail<ShapeError>(op, ": the input ", ours, " and the target ", theirs, " differ in shape");
  }
  if (ours.size() == theirs.size() && (has_unknown(ours) || has_unknown(theirs))) return;
  warn(message(op, ": the target ", theirs, " has another shape than the input ", ours,
               ". They broadcast, which is seldom meant. Give them the same shape."));
}

Tensor mse_loss(const Tensor& input, const Tensor& target, const LossOptions& options) {
  check_pair("mse_loss", input, target);
  return reduce(square(input - target), options.reduction);
}

}  // namespace retape::nn
