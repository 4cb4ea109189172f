// Losses.
#include "retape/nn/losses.h"

#include "core/fail.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<nn::Reduction> : Convert<std::string> {
  static nn::Reduction from(PyObject* object) {
    const std::string name = Convert<std::string>::from(object);
    if (name == "mean") return nn::Reduction::mean;
    if (name == "sum") return nn::Reduction::sum;
    if (name == "none") return nn::Reduction::none;
    if (name == "batchmean") return nn::Reduction::batchmean;
    fail<ValueError>("reduction: expected 'mean', 'sum', 'none' or, for kl_div, 'batchmean', not '",
                     name, "'");
  }
};

template <>
struct Convert<nn::LossOptions> : Fields<&nn::LossOptions::reduction, &nn::LossOptions::weight> {};

template <>
struct Convert<nn::HuberLossOptions>
    : Fields<&nn::HuberLossOptions::reduction, &nn::HuberLossOptions::delta,
             &nn::HuberLossOptions::weight> {};

template <>
struct Convert<nn::SmoothL1LossOptions>
    : Fields<&nn::SmoothL1LossOptions::reduction, &nn::SmoothL1LossOptions::beta> {};

template <>
struct Convert<nn::BinaryCrossEntropyOptions>
    : Fields<&nn::BinaryCrossEntropyOptions::weight, &nn::BinaryCrossEntropyOptions::reduction> {};

template <>
struct Convert<nn::BinaryCrossEntropyWithLogitsOptions>
    : Fields<&nn::BinaryCrossEntropyWithLogitsOptions::weight,
             &nn::BinaryCrossEntropyWithLogitsOptions::reduction,
             &nn::BinaryCrossEntropyWithLogitsOptions::pos_weight> {};

template <>
struct Convert<nn::KlDivOptions>
    : Fields<&nn::KlDivOptions::reduction, &nn::KlDivOptions::log_target> {};

template <>
struct Convert<nn::NllLossOptions>
    : Fields<&nn::NllLossOptions::weight, &nn::NllLossOptions::ignore_index,
             &nn::NllLossOptions::reduction> {};

template <>
struct Convert<nn::CrossEntropyOptions>
    : Fields<&nn::CrossEntropyOptions::weight, &nn::CrossEntropyOptions::ignore_index,
             &nn::CrossEntropyOptions::reduction, &nn::CrossEntropyOptions::label_smoothing> {};

namespace {

// PyTorch has the deprecated size_average and reduce where these have the star.
const Area area([](Table& table) {
  table.functional("mse_loss(input, target, *, reduction='mean', weight=None)", nn::mse_loss);
  table.functional("l1_loss(input, target, *, reduction='mean', weight=None)", nn::l1_loss);
  table.functional("huber_loss(input, target, reduction='mean', delta=1.0, weight=None)",
                   nn::huber_loss);
  table.functional("smooth_l1_loss(input, target, *, reduction='mean', beta=1.0)",
                   nn::smooth_l1_loss);
  table.functional("binary_cross_entropy(input, target, weight=None, *, reduction='mean')",
                   nn::binary_cross_entropy);
  table.functional(
      "binary_cross_entropy_with_logits(input, target, weight=None, *, reduction='mean', "
      "pos_weight=None)",
      nn::binary_cross_entropy_with_logits);
  table.functional("kl_div(input, target, *, reduction='mean', log_target=False)", nn::kl_div);
  table.functional("nll_loss(input, target, weight=None, *, ignore_index=-100, reduction='mean')",
                   nn::nll_loss);
  table.functional(
      "cross_entropy(input, target, weight=None, *, ignore_index=-100, reduction='mean', "
      "label_smoothing=0.0)",
      nn::cross_entropy);
});

}  // namespace
}  // namespace retape::python
