// What convolution does around its products, for the current `simd_target()`. Vectors run along the
// channels, which have stride 1.
#pragma once

#include "cpu/images/image.h"

namespace retape::kernel::cpu {

/// Distances in elements.
struct Steps {
  int64_t down;
  int64_t across;
};

struct ConvolutionLoops {
  /// to = from + the bias, which may be null, and then relu if it `rectifies`.
  void (*finish)(Block to, Block from, const void* bias, bool rectifies, int64_t rows,
                 int64_t columns);
  /// to += from, row after row, so the rows of `to` may overlap.
  void (*add)(Block to, Block from, int64_t rows, int64_t columns);
  /// For each channel, to[i] = Σ x[i by_result + j by_term] factors[j], or += if it `accumulates`.
  void (*correlate)(const Image& to, const std::byte* x, Steps by_result, Steps by_term,
                    const Image& factors, bool accumulates);
};

const ConvolutionLoops& convolution_loops(Dtype dtype);

}  // namespace retape::kernel::cpu
