// Creating tensors from existing ones.
#pragma once

#include "dispatch/op.h"
#include "retape/creation.h"

namespace retape {

/// A contiguous copy.
Tensor copy_to(std::string_view op, const Tensor& x, Dtype dtype, Device device);

/// `detach`, but with the same tangents.
Tensor off_tape(const Tensor& x);

/// `full`, or `empty` without a value, with the dtype and device of the first of `others`. Under
/// vmap the result is batched if any of `others` is, so that they can be written into it.
Tensor filled_beside(std::string_view op, TensorRefs others, const Shape& shape,
                     std::optional<Scalar> value, const TensorOptions& options = {});

}  // namespace retape
