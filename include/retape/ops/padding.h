// Margins around a tensor.
#pragma once

#include <vector>

#include "retape/tensor.h"

namespace retape::nn {

/// What margins of 2 around `a b c` hold.
enum class PadMode {
  constant,   ///< v v a b c v v
  reflect,    ///< c b a b c b a
  replicate,  ///< a a a b c c c
  circular,   ///< b c a b c a b
};

struct PadOptions {
  PadMode mode = PadMode::constant;
  Scalar value = 0;  ///< Only for the constant mode.
};

/// A copy of `x` with margins. `margins` has a pair (before, after) for each padded axis, from the
/// last axis backwards. A negative margin crops.
Tensor pad(const Tensor& x, const std::vector<int64_t>& margins, const PadOptions& options = {});

}  // namespace retape::nn
