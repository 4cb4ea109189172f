// The three transforms of Winograd's convolution F(m, r), as differentiable ops. A tile of m x m
// outputs comes from a filter g of r x r and a tile d of α x α inputs, where α = m + r - 1:
//
//   Y = Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A
//
// Summed over the channels, the middle is a `batch_matmul`. There are F(2, 3), F(4, 3) and F(2, 5).
// `r` is the filter's (height, width). On an axis where it is 1, so are α and the tile.
#pragma once

#include "retape/tensor.h"

namespace retape::winograd {

/// Computes G g Gᵀ of each filter g, for tiles of `m` outputs: (F, r, r, C) gives (α, α, C, F),
/// where α = m + r - 1.
Tensor filter_transform(const Tensor& weight, int64_t m);

/// Computes Bᵀ d B of each tile d: a padded input (N, H, W, C) gives (α, α, tiles down, tiles
/// across, N, C), where α = m + r - 1. Zeros complete the last tiles.
Tensor input_transform(const Tensor& x, int64_t m, const Dims& r);

/// Computes Aᵀ y A of each tile y, and joins the tiles: (α, α, tiles down, tiles across, N, F)
/// gives (N, size..., F), where α = m + r - 1.
Tensor output_transform(const Tensor& y, int64_t m, const Dims& r, const Dims& size);

}  // namespace retape::winograd
