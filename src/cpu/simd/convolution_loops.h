// What convolution does around its products, for the current `simd_target()`. Vectors run along the
// channels, which have stride 1.
#pragma once

#include "cpu/images/image.h"
#include "kernel/winograd.h"

namespace retape::kernel::cpu {

/// Short lines of runs of memory. Both distances count elements.
struct Lines {
  std::byte* data;
  int64_t stride;    ///< From one run of a line to the next.
  int64_t step = 0;  ///< From one line to the next.
};

/// Multiplies each of `count` lines, as a column of runs of that `length`, by a small matrix.
using LineLoop = void (*)(Lines to, Lines from, int64_t count, int64_t length);

/// Bᵀ, Aᵀ and A.
enum class WinogradStep { input, output, output_gradient };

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
  LineLoop (*winograd)(Winograd form, WinogradStep step);
};

const ConvolutionLoops& convolution_loops(Dtype dtype);

}  // namespace retape::kernel::cpu
