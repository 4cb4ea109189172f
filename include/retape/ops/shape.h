// Ops that rearrange elements. Unless it says otherwise, each returns a view.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape {

/// The same elements in row-major order under another shape, in which one size may be -1. It is a
/// view where the strides allow one, and otherwise a copy.
Tensor reshape(const Tensor& x, const Shape& shape);
/// A reshape that merges the axes from `start_dim` to `end_dim`.
Tensor flatten(const Tensor& x, int64_t start_dim = 0, int64_t end_dim = -1);

/// Drops the axes of size 1: all of them, or those among `dim`.
Tensor squeeze(const Tensor& x);
Tensor squeeze(const Tensor& x, const Dims& dim);
/// Inserts an axis of size 1.
Tensor unsqueeze(const Tensor& x, int64_t dim);

/// Axis i of the result is axis `dims[i]` of `x`.
Tensor permute(const Tensor& x, const Dims& dims);
Tensor transpose(const Tensor& x, int64_t dim0, int64_t dim1);
/// The transpose of a matrix. Vectors and scalars stay as they are.
Tensor t(const Tensor& x);

/// The indices [start, start + length) of one axis.
Tensor narrow(const Tensor& x, int64_t dim, int64_t start, int64_t length);
/// One index of one axis, without that axis.
Tensor select(const Tensor& x, int64_t dim, int64_t index);

/// Any elements of `x`'s storage. Strides may be zero or negative, but must stay inside it.
Tensor as_strided(const Tensor& x, const Shape& shape, const Strides& strides,
                  std::optional<int64_t> storage_offset = {});

/// A contiguous copy, through which gradients flow.
Tensor clone(const Tensor& x);

}  // namespace retape
