// A layer that learns its size from its first input.
#pragma once

#include "retape/nn/layers.h"

namespace retape::nn {

/// A Linear whose weight is (out_features, 0) until the first call or `load_state_dict`. The
/// parameters stay the same tensors, so an optimizer may be made before that.
struct LazyLinear : Linear {
  explicit LazyLinear(int64_t out_features, const LinearOptions& options = {})
      : Linear(0, out_features, options) {}

  bool has_uninitialized_params() const { return weight.size(1) == 0; }
  Tensor operator()(const Tensor& x) const;
};

}  // namespace retape::nn
