// From integers to vectors. An index out of range throws an IndexError.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape::nn {

struct EmbeddingFunctionOptions {
  /// First scale each row that is looked up, in place, so that its norm is at most this.
  std::optional<double> max_norm = {};
  double norm_type = 2;
  bool scale_grad_by_freq = false;  ///< Divide a row's gradient by how often it is looked up.
  /// For `SparseAdam`. The gradient stays a dense tensor, in which a row that was looked up is
  /// never all zero: it has 2^-100 added for each lookup.
  bool sparse = false;
};

/// Looks up rows of `weight` (entries, width): the integers `indices` (...) give (..., width). The
/// row `padding_idx` gets no gradient.
Tensor embedding(const Tensor& indices, const Tensor& weight,
                 std::optional<int64_t> padding_idx = {},
                 const EmbeddingFunctionOptions& options = {});

enum class BagMode { sum, mean, max };

struct EmbeddingBagFunctionOptions {
  std::optional<double> max_norm = {};
  double norm_type = 2;
  BagMode mode = BagMode::mean;
  bool sparse = false;
  Tensor per_sample_weights = {};           ///< In the shape of the indices. Only `sum` takes them.
  bool include_last_offset = false;         ///< The last offset is the end of the last bag.
  std::optional<int64_t> padding_idx = {};  ///< An index that is left out of every bag.
};

/// The sum, mean or maximum of the `embedding` of each bag, or zeros if it is empty: (bags, width).
/// The bags are the rows of a matrix of indices, or the stretches of a vector from each offset on.
Tensor embedding_bag(const Tensor& indices, const Tensor& weight, const Tensor& offsets = {},
                     const EmbeddingBagFunctionOptions& options = {});

/// The int64 tensor (..., num_classes) with 1 at each label and 0 elsewhere. A `num_classes` of -1
/// means the largest label plus 1, so the shape then depends on values.
Tensor one_hot(const Tensor& labels, int64_t num_classes = -1);

}  // namespace retape::nn
