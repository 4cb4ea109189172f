// The draw behind `random_split`, for both languages.
#pragma once

#include <vector>

#include "retape/random.h"

namespace retape::data {

/// The numbers below `size` in random order, cut into pieces of those lengths or fractions.
std::vector<Tensor> split_indices(int64_t size, const std::vector<Scalar>& lengths,
                                  const std::optional<Generator>& generator);

}  // namespace retape::data
