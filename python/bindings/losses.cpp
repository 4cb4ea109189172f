// Losses.
#include "retape/nn/losses.h"

#include "core/fail.h"
#include "retape/creation.h"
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

template <>
struct Convert<nn::CtcLossOptions>
    : Fields<&nn::CtcLossOptions::blank, &nn::CtcLossOptions::reduction,
             &nn::CtcLossOptions::zero_infinity> {};

template <>
struct Convert<nn::GaussianNllLossOptions>
    : Fields<&nn::GaussianNllLossOptions::full, &nn::GaussianNllLossOptions::eps,
             &nn::GaussianNllLossOptions::reduction> {};

template <>
struct Convert<nn::SoftMarginLossOptions> : Fields<&nn::SoftMarginLossOptions::reduction> {};

template <>
struct Convert<nn::HingeEmbeddingLossOptions>
    : Fields<&nn::HingeEmbeddingLossOptions::margin, &nn::HingeEmbeddingLossOptions::reduction> {};

template <>
struct Convert<nn::MarginLossOptions>
    : Fields<&nn::MarginLossOptions::margin, &nn::MarginLossOptions::reduction> {};

template <>
struct Convert<nn::PoissonNllLossOptions>
    : Fields<&nn::PoissonNllLossOptions::log_input, &nn::PoissonNllLossOptions::full,
             &nn::PoissonNllLossOptions::eps, &nn::PoissonNllLossOptions::reduction> {};

template <>
struct Convert<nn::TripletMarginLossOptions>
    : Fields<&nn::TripletMarginLossOptions::margin, &nn::TripletMarginLossOptions::p,
             &nn::TripletMarginLossOptions::eps, &nn::TripletMarginLossOptions::swap,
             &nn::TripletMarginLossOptions::reduction> {};

namespace {

struct Lengths : Tensor {};

}  // namespace

template <>
struct Convert<Lengths> {
  using Several = Convert<std::vector<int64_t>>;

  static std::string name() { return "Tensor | Sequence[int]"; }
  static bool accepts(PyObject* object) { return is_tensor(object) || Several::accepts(object); }
  static Lengths from(PyObject* object) {
    return {is_tensor(object) ? unwrap(object) : tensor(Several::from(object))};
  }
};

namespace {

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Lengths& input_lengths,
                const Lengths& target_lengths, const nn::CtcLossOptions& options) {
  return nn::ctc_loss(log_probs, targets, input_lengths, target_lengths, options);
}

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
  table.functional(
      "ctc_loss(log_probs, targets, input_lengths, target_lengths, blank=0, reduction='mean', "
      "zero_infinity=False)",
      ctc_loss);
  table.functional("gaussian_nll_loss(input, target, var, full=False, eps=1e-06, reduction='mean')",
                   nn::gaussian_nll_loss);
  table.functional(
      "poisson_nll_loss(input, target, log_input=True, full=False, *, eps=1e-08, "
      "reduction='mean')",
      nn::poisson_nll_loss);
  table.functional("soft_margin_loss(input, target, *, reduction='mean')", nn::soft_margin_loss);
  table.functional("multilabel_soft_margin_loss(input, target, weight=None, *, reduction='mean')",
                   nn::multilabel_soft_margin_loss);
  table.functional("hinge_embedding_loss(input, target, margin=1.0, *, reduction='mean')",
                   nn::hinge_embedding_loss);
  table.functional("margin_ranking_loss(input1, input2, target, margin=0.0, *, reduction='mean')",
                   nn::margin_ranking_loss);
  table.functional("cosine_embedding_loss(input1, input2, target, margin=0.0, *, reduction='mean')",
                   nn::cosine_embedding_loss);
  table.functional(
      "triplet_margin_loss(anchor, positive, negative, margin=1.0, p=2.0, eps=1e-06, swap=False, "
      "*, reduction='mean')",
      nn::triplet_margin_loss);
});

}  // namespace
}  // namespace retape::python
