// From integers to vectors. An index out of range throws an IndexError.
#pragma once

#include <optional>

#include "retape/nn/module.h"

namespace retape::nn {

/// The rows of `weight` (entries, width) that `indices` (...) names: (..., width). The row
/// `padding_idx` gets no gradient.
Tensor embedding(const Tensor& indices, const Tensor& weight,
                 std::optional<int64_t> padding_idx = {});

/// int64 (..., num_classes), with 1 at each label and 0 elsewhere. -1 means one more than the
/// largest label, which a compiled function can't have.
Tensor one_hot(const Tensor& labels, int64_t num_classes = -1);

struct EmbeddingOptions {
  std::optional<int64_t> padding_idx = {};
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// `embedding(indices, weight, padding_idx)`.
class Embedding : public Module {
 public:
  Parameter weight;  ///< (num_embeddings, embedding_dim)

  Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options = {});

  /// Draws the weight from the standard normal distribution, and zeroes the row `padding_idx`.
  void reset_parameters() const;
  Tensor operator()(const Tensor& indices) const;
  void members(Visitor& visit) override { visit("weight", weight); }

 private:
  std::optional<int64_t> padding_idx_;
};

}  // namespace retape::nn
