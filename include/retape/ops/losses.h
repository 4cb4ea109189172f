// Losses. Python has them in `retape.nn.functional`.
#pragma once

#include "retape/tensor.h"

namespace retape::nn {

/// What a loss does with the losses of its elements.
enum class Reduction {
  none,
  mean,
  sum,
  batchmean,  ///< The sum over the size of the first axis. Only `kl_div` takes it.
};

struct LossOptions {
  Reduction reduction = Reduction::mean;
  Tensor weight = {};  ///< A weight for each element. The mean divides by their sum.
};

/// The mean of the squared errors `(input - target)^2`. It warns if the shapes differ, since the
/// broadcast is seldom meant.
Tensor mse_loss(const Tensor& input, const Tensor& target, const LossOptions& options = {});
/// The mean of the absolute errors `abs(input - target)`. It warns if the shapes differ.
Tensor l1_loss(const Tensor& input, const Tensor& target, const LossOptions& options = {});

struct HuberLossOptions {
  Reduction reduction = Reduction::mean;
  double delta = 1;
  Tensor weight = {};  ///< A weight for each element. The mean divides by the count.
};

/// Half the squared error up to an error of `delta`, and beyond that linear with slope `delta`. It
/// warns if the shapes differ.
Tensor huber_loss(const Tensor& input, const Tensor& target, const HuberLossOptions& options = {});

struct SmoothL1LossOptions {
  Reduction reduction = Reduction::mean;
  double beta = 1;
};

/// The `huber_loss` with a threshold of `beta`, divided by `beta` so that the slope is 1. With a
/// `beta` of 0 it is `l1_loss`.
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                      const SmoothL1LossOptions& options = {});

struct BinaryCrossEntropyOptions {
  /// Weights that broadcast to the input. The mean divides by the count.
  Tensor weight = {};
  Reduction reduction = Reduction::mean;
};

/// Computes `-target * log(input) - (1 - target) * log(1 - input)` for probabilities, with each
/// logarithm at least -100. The shapes must be equal, and an element outside [0, 1] is a
/// ValueError.
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const BinaryCrossEntropyOptions& options = {});

struct BinaryCrossEntropyWithLogitsOptions {
  Tensor weight = {};
  Reduction reduction = Reduction::mean;
  Tensor pos_weight = {};  ///< Weights the positive term. It broadcasts to the input.
};

/// The `binary_cross_entropy` of `sigmoid(input)`, computed so that it stays accurate for any
/// logit.
Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                        const BinaryCrossEntropyWithLogitsOptions& options = {});

struct KlDivOptions {
  Reduction reduction = Reduction::mean;  ///< The divergence is "batchmean", so "mean" warns.
  bool log_target = false;                ///< The target holds logarithms too.
};

/// The Kullback-Leibler divergence `target * (log(target) - input)`, where `input` holds
/// log-probabilities. A target of 0 contributes 0.
Tensor kl_div(const Tensor& input, const Tensor& target, const KlDivOptions& options = {});

struct NllLossOptions {
  /// A weight for each class. The mean divides by the targets' total weight.
  Tensor weight = {};
  int64_t ignore_index = -100;  ///< Targets with this value are skipped.
  Reduction reduction = Reduction::mean;
};

/// The negative log-likelihood `-input[target]`, for log-probabilities (C) or (N, C, ...) and
/// labels () or (N, ...).
Tensor nll_loss(const Tensor& input, const Tensor& target, const NllLossOptions& options = {});

struct CrossEntropyOptions {
  Tensor weight = {};           ///< A weight for each class.
  int64_t ignore_index = -100;  ///< Targets with this value are skipped.
  Reduction reduction = Reduction::mean;
  double label_smoothing = 0;  ///< The share of each target that is spread over all classes.
};

/// The cross entropy of logits (C) or (N, C, ...) with labels () or (N, ...): `nll_loss` of
/// `log_softmax`. A floating target holds probabilities, in the shape of `input`.
Tensor cross_entropy(const Tensor& input, const Tensor& target,
                     const CrossEntropyOptions& options = {});

struct CtcLossOptions {
  int64_t blank = 0;
  Reduction reduction = Reduction::mean;  ///< The mean first divides by each target's length.
  bool zero_infinity = false;             ///< A target that can't be aligned counts as 0.
};

/// Connectionist temporal classification: the negative log-probability of all alignments of each
/// target. `log_probs` is (T, N, C), the lengths are (N), and `targets` is (N, S), or all targets
/// concatenated. N may be left out.
Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CtcLossOptions& options = {});

struct GaussianNllLossOptions {
  bool full = false;  ///< Add the constant term.
  double eps = 1e-6;  ///< The least variance. The gradient passes through that bound.
  Reduction reduction = Reduction::mean;
};

/// The negative log-likelihood of a normal distribution:
/// `(log(var) + (input - target)^2 / var) / 2`. `var` may lack the input's last axis.
Tensor gaussian_nll_loss(const Tensor& input, const Tensor& target, const TensorOrScalar& var,
                         const GaussianNllLossOptions& options = {});

struct PoissonNllLossOptions {
  bool log_input = true;  ///< The input is the logarithm of the rate.
  bool full = false;      ///< Add Stirling's approximation of log(target!).
  double eps = 1e-8;
  Reduction reduction = Reduction::mean;
};

/// The negative log-likelihood of a Poisson distribution: `rate - target * log(rate)`.
Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                        const PoissonNllLossOptions& options = {});

struct SoftMarginLossOptions {
  Reduction reduction = Reduction::mean;
};

/// The logistic loss `log(1 + exp(-target * input))`, for targets of 1 and -1.
Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                        const SoftMarginLossOptions& options = {});

/// The mean of `binary_cross_entropy_with_logits` over the classes on the last axis.
Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                   const BinaryCrossEntropyOptions& options = {});

struct HingeEmbeddingLossOptions {
  double margin = 1;
  Reduction reduction = Reduction::mean;
};

/// Gives `input` where the target is 1, and `max(margin - input, 0)` where it is -1.
Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                            const HingeEmbeddingLossOptions& options = {});

struct MarginLossOptions {
  double margin = 0;
  Reduction reduction = Reduction::mean;
};

/// Computes `max(margin - target * (a - b), 0)`, for targets of 1 and -1.
Tensor margin_ranking_loss(const Tensor& a, const Tensor& b, const Tensor& target,
                           const MarginLossOptions& options = {});

/// For the cosine c of each pair of rows, gives `1 - c` where the target is 1, and
/// `max(c - margin, 0)` where it is -1.
Tensor cosine_embedding_loss(const Tensor& a, const Tensor& b, const Tensor& target,
                             const MarginLossOptions& options = {});

struct TripletMarginLossOptions {
  double margin = 1;
  double p = 2;
  double eps = 1e-6;
  /// Use `d(positive, negative)` where it is the smaller distance to the negative.
  bool swap = false;
  Reduction reduction = Reduction::mean;
};

/// Computes `max(margin + d(anchor, positive) - d(anchor, negative), 0)`, where d is
/// `pairwise_distance`.
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginLossOptions& options = {});

}  // namespace retape::nn
