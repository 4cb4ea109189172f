// Moving the pixels of images about: into patches, into channels, and to the points of a grid.
//
// An argument of type Dims takes a number for each spatial axis, or one for all.
#pragma once

#include "retape/tensor.h"

namespace retape::nn {

struct FoldOptions {
  Dims dilation = 1;
  Dims padding = 0;
  Dims stride = 1;
};

/// Extracts the patch under each of L sliding windows as a column: (N, C, H, W) gives
/// (N, C kH kW, L). N may be left out.
Tensor unfold(const Tensor& x, const Dims& kernel_size, const FoldOptions& options = {});
/// The transpose of `unfold`: it adds the patches up into images of `output_size`.
Tensor fold(const Tensor& x, const Dims& output_size, const Dims& kernel_size,
            const FoldOptions& options = {});

/// Moves channels into pixels: for the factor r, (..., C r r, H, W) gives (..., C, H r, W r).
Tensor pixel_shuffle(const Tensor& x, int64_t upscale_factor);
/// Moves pixels into channels: for the factor r, (..., C, H r, W r) gives (..., C r r, H, W).
Tensor pixel_unshuffle(const Tensor& x, int64_t downscale_factor);

/// `bicubic` is for two spatial axes only.
enum class GridSampleMode { bilinear, nearest, bicubic };
/// What lies outside the image.
enum class GridPadding { zeros, border, reflection };

struct GridSampleOptions {
  GridSampleMode mode = GridSampleMode::bilinear;
  GridPadding padding_mode = GridPadding::zeros;
  bool align_corners = false;  ///< -1 and 1 are the centres of the corner pixels, not their edges.
};

/// Samples the images (N, C, H, W) at the points (x, y) of `grid` (N, H', W', 2), which run from -1
/// to 1. Volumes (N, C, D, H, W) take points (x, y, z).
Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options = {});

struct AffineGridOptions {
  bool align_corners = false;
};

/// The grid with which `grid_sample` applies the affine maps `theta`, (N, 2, 3) or (N, 3, 4), for a
/// result of the shape `size`.
Tensor affine_grid(const Tensor& theta, const Shape& size, const AffineGridOptions& options = {});

}  // namespace retape::nn
