// The pair of linear ops that all indexing by tensors is made of. Each is the other's gradient.
#pragma once

#include <string_view>

#include "kernel/primitives.h"
#include "retape/tensor.h"

namespace retape {

/// result[..., i, ...] = x[..., index[..., i, ...], ...]. The int64 `index` has the shape of `x` on
/// the other axes.
Tensor gather_along(const Tensor& x, const Tensor& index, const kernel::Indexed& how);

/// Zeros with `size` on that axis, to which values[..., i, ...] is added at index[..., i, ...].
Tensor scatter_along(const Tensor& values, const Tensor& index, const kernel::Indexed& how,
                     int64_t size);

/// `index` as int64. Throws if it isn't of an integer dtype.
Tensor as_index(std::string_view op, const Tensor& index);

}  // namespace retape
