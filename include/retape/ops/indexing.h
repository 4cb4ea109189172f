// Ops that pick elements by index. An index out of range throws an IndexError.
#pragma once

#include "retape/tensor.h"

namespace retape {

/// For dim = 1: result[i][j] = x[i][index[i][j]]. The result has the shape of `index`.
Tensor gather(const Tensor& x, int64_t dim, const Tensor& index);

/// The slices of `x` along `dim` that the vector `index` names.
Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index);

}  // namespace retape
