// Losses over classes.

#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/as_result.h"
#include "ops/indexing/gather.h"
#include "ops/losses/divisor.h"
#include "ops/losses/loss.h"
#include "retape/ops.h"

namespace retape::nn {
namespace {

// Scores (C) or (N, C, ...), with the classes' weights if there are any.
class Scores {
 public:
  Scores(std::string_view op, const Tensor& input, const Tensor& weight) : op(op) {
    if (input.dim() == 0) fail<ShapeError>(op, ": the input needs an axis of classes");
    if (!input.is_floating_point()) {
      fail<DtypeError>(op, ": the input must be floating, but it is ", input.dtype());
    }
    axis = input.dim() == 1 ? 0 : 1;
    classes = input.shape()[axis];
    if (!weight.defined()) return;
    if (!unify(weight.shape(), {classes})) {
      fail<ShapeError>(op, ": the weight ", weight.shape(), " must have an element for each class ",
                       "of the input ", input.shape());
    }
    Shape along = Shape::filled(input.dim(), 1);
    along[axis] = classes;
    weights = weight.to(input.dtype()).view(along);
  }

  double count() const {
    require_known(op, resolve(classes));
    return static_cast<double>(resolve(classes));
  }

  // The sum over the classes of their weighted `terms`.
  Tensor weighted_sum(const Tensor& terms) const {
    return sum(weights.defined() ? terms * weights : terms, axis);
  }

  std::string_view op;
  int64_t axis;
  int64_t classes;
  Tensor weights;
};

Tensor checked_labels(const Scores& scores, const Tensor& input, const Tensor& target) {
  // A single sample's label may come as a vector of one.
  if (input.dim() == 1 && target.shape() == Shape{1}) return as_index(scores.op, target[0]);
  Shape expected = input.shape();
  expected.erase(scores.axis);
  if (!unify(target.shape(), expected)) {
    fail<ShapeError>(scores.op, ": an input ", input.shape(), " takes labels ", expected,
                     ", but the target is ", target.shape());
  }
  return as_index(scores.op, target);
}

Tensor loss_of_labels(const Scores& scores, const Tensor& log_probabilities, const Tensor& target,
                      const CrossEntropyOptions& options) {
  // These and the losses keep an axis of one class.
  const Tensor labels = checked_labels(scores, log_probabilities, target).unsqueeze(scores.axis);
  const kernel::Indexed by_label{
      .axis = scores.axis,
      .ignored = options.ignore_index,
      .subject = scores.op == "nll_loss" ? "nll_loss: label" : "cross_entropy: label"};
  const auto at_label = [&](const Tensor& values) {
    return gather_along(values, labels, by_label);
  };

  Tensor losses = -at_label(log_probabilities);
  Tensor weights;
  if (scores.weights.defined()) {
    weights = at_label(scores.weights.expand(log_probabilities.shape()));
    losses = losses * weights;
  }
  const auto counted = [&] { return labels != options.ignore_index; };
  if (const double smoothing = options.label_smoothing; smoothing > 0) {
    const Tensor spread =
        where(counted(), scores.weighted_sum(log_probabilities).unsqueeze(scores.axis), 0);
    losses = (1 - smoothing) * losses - smoothing / scores.count() * spread;
  }
  if (options.reduction != Reduction::mean) {
    return reduce(scores.op, as_result(losses.squeeze(scores.axis)), options.reduction);
  }
  if (!weights.defined()) weights = counted().to(losses.dtype());
  return losses.sum() / DivisorWatch::divides_by(weights.sum());
}

Tensor loss_of_probabilities(const Scores& scores, const Tensor& log_probabilities, Tensor target,
                             const CrossEntropyOptions& options) {
  if (!unify(target.shape(), log_probabilities.shape())) {
    fail<DtypeError>("cross_entropy: a ", target.dtype(), " target holds probabilities in the ",
                     "input's shape ", log_probabilities.shape(), ", but it is ", target.shape(),
                     ". Labels must be integers, such as int64.");
  }
  if (options.ignore_index >= 0) {
    fail<ValueError>("cross_entropy: ignore_index has no meaning for probabilities");
  }
  if (const double smoothing = options.label_smoothing; smoothing > 0) {
    target = (1 - smoothing) * target + smoothing / scores.count();
  }
  return reduce(scores.op, -scores.weighted_sum(expected_log(target, log_probabilities)),
                options.reduction);
}

}  // namespace

Tensor nll_loss(const Tensor& input, const Tensor& target, const NllLossOptions& options) {
  if (has_half(input, target)) return loss_in_float32(nll_loss, input, target, options);
  return loss_of_labels(Scores("nll_loss", input, options.weight), input, target,
                        {.ignore_index = options.ignore_index, .reduction = options.reduction});
}

Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyOptions& options) {
  if (has_half(input, target)) return loss_in_float32(cross_entropy, input, target, options);
  if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1)) {
    fail<ValueError>("cross_entropy: label_smoothing must be between 0 and 1, but it is ",
                     options.label_smoothing);
  }
  const Scores scores("cross_entropy", input, options.weight);
  const Tensor log_probabilities = log_softmax(input, scores.axis);
  return target.is_floating_point()
             ? loss_of_probabilities(scores, log_probabilities, target, options)
             : loss_of_labels(scores, log_probabilities, target, options);
}

}  // namespace retape::nn
