// Pooling and resizing. The input is floating, and (N, C, L), (N, C, H, W) or (N, C, D, H, W). For
// pooling, N may be left out, and the result has the input's memory format.
//
// An argument of type Dims takes a number for each spatial axis, or one for all.
#pragma once

#include <optional>
#include <vector>

#include "retape/tensor.h"

namespace retape::nn {

struct MaxPoolOptions {
  Dims stride = {};  ///< By default the kernel's size.
  Dims padding = 0;
  Dims dilation = 1;
  bool ceil_mode = false;  ///< Keep a last window that reaches past the end.
};

/// The largest element of each window of (N, C, L), or NaN if the window has any. Of tied elements,
/// the first takes the whole gradient.
Tensor max_pool1d(const Tensor& x, const Dims& kernel_size, const MaxPoolOptions& options = {});
/// The largest element of each window of (N, C, H, W), or NaN if the window has any. Of tied
/// elements, the first takes the whole gradient.
Tensor max_pool2d(const Tensor& x, const Dims& kernel_size, const MaxPoolOptions& options = {});
/// The largest element of each window of (N, C, D, H, W), or NaN if the window has any. Of tied
/// elements, the first takes the whole gradient.
Tensor max_pool3d(const Tensor& x, const Dims& kernel_size, const MaxPoolOptions& options = {});

/// `max_pool1d`, and the row-major index of each maximum within its channel.
ValuesAndIndices max_pool1d_with_indices(const Tensor& x, const Dims& kernel_size,
                                         const MaxPoolOptions& options = {});
/// `max_pool2d`, and the row-major index of each maximum within its channel.
ValuesAndIndices max_pool2d_with_indices(const Tensor& x, const Dims& kernel_size,
                                         const MaxPoolOptions& options = {});
/// `max_pool3d`, and the row-major index of each maximum within its channel.
ValuesAndIndices max_pool3d_with_indices(const Tensor& x, const Dims& kernel_size,
                                         const MaxPoolOptions& options = {});

struct AvgPoolOptions {
  Dims stride = {};  ///< By default the kernel's size.
  Dims padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;  ///< The padding's zeros count in the mean.
  std::optional<int64_t> divisor_override = {};
};

/// The mean of each window of (N, C, L). N may be left out.
Tensor avg_pool1d(const Tensor& x, const Dims& kernel_size, const AvgPoolOptions& options = {});
/// The mean of each window of (N, C, H, W). N may be left out.
Tensor avg_pool2d(const Tensor& x, const Dims& kernel_size, const AvgPoolOptions& options = {});
/// The mean of each window of (N, C, D, H, W). N may be left out.
Tensor avg_pool3d(const Tensor& x, const Dims& kernel_size, const AvgPoolOptions& options = {});

/// Averages (N, C, L) down to `output_size`, over windows that cover the input as evenly as they
/// can.
Tensor adaptive_avg_pool1d(const Tensor& x, const Dims& output_size);
/// Averages (N, C, H, W) down to `output_size`, over windows that cover the input as evenly as they
/// can.
Tensor adaptive_avg_pool2d(const Tensor& x, const Dims& output_size);
/// Averages (N, C, D, H, W) down to `output_size`, over windows that cover the input as evenly as
/// they can.
Tensor adaptive_avg_pool3d(const Tensor& x, const Dims& output_size);

/// Reduces (N, C, L) to `output_size` by the maxima of windows that cover the input as evenly as
/// they can.
Tensor adaptive_max_pool1d(const Tensor& x, const Dims& output_size);
/// Reduces (N, C, H, W) to `output_size` by the maxima of windows that cover the input as evenly as
/// they can.
Tensor adaptive_max_pool2d(const Tensor& x, const Dims& output_size);
/// Reduces (N, C, D, H, W) to `output_size` by the maxima of windows that cover the input as evenly
/// as they can.
Tensor adaptive_max_pool3d(const Tensor& x, const Dims& output_size);
/// `adaptive_max_pool1d`, and the row-major index of each maximum within its channel.
ValuesAndIndices adaptive_max_pool1d_with_indices(const Tensor& x, const Dims& output_size);
/// `adaptive_max_pool2d`, and the row-major index of each maximum within its channel.
ValuesAndIndices adaptive_max_pool2d_with_indices(const Tensor& x, const Dims& output_size);
/// `adaptive_max_pool3d`, and the row-major index of each maximum within its channel.
ValuesAndIndices adaptive_max_pool3d_with_indices(const Tensor& x, const Dims& output_size);

/// `linear` is for one spatial axis, `bilinear` and `bicubic` for two, and `trilinear` for three.
/// `nearest_exact` measures from the pixels' centres, and `area` is adaptive average pooling.
enum class InterpolateMode { nearest, linear, bilinear, trilinear, bicubic, nearest_exact, area };

/// It takes a size or scale factors, each of them for every spatial axis or one for all.
struct InterpolateOptions {
  Dims size = {};
  std::vector<double> scale_factor = {};
  InterpolateMode mode = InterpolateMode::nearest;
  bool align_corners = false;  ///< Match the centres of the corner pixels, not their edges.
  bool recompute_scale_factor = false;  ///< Scale by the ratio of the sizes, once they are rounded.
  bool antialias = false;  ///< Widen the filter of `bilinear` or `bicubic` by how much it shrinks.
};

/// Resizes the axes after (N, C), to `size` or by `scale_factor`. The mode is nearest,
/// nearest-exact, linear, bilinear, trilinear, bicubic or area.
Tensor interpolate(const Tensor& x, const InterpolateOptions& options);

}  // namespace retape::nn
