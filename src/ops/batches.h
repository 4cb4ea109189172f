// Shapes that are a batch, followed by the sizes of one member.
#pragma once

#include "retape/tensor.h"

namespace retape {

/// The sizes in front of a matrix's two.
inline Shape batch_of(const Shape& matrices) { return {matrices.begin(), matrices.end() - 2}; }
inline Shape batch_of(const Tensor& x) { return batch_of(x.shape()); }
inline int64_t rows_of(const Tensor& x) { return x.shape()[x.dim() - 2]; }
inline int64_t columns_of(const Tensor& x) { return x.shape().back(); }

/// The batch's sizes, followed by those of one member.
inline Shape each_of(Shape batch, const Shape& sizes) {
  for (const int64_t size : sizes) batch.push_back(size);
  return batch;
}

}  // namespace retape
