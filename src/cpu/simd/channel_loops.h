// Sums for each channel in double precision, for the current `simd_target()`.
#pragma once

#include "cpu/gemm/product.h"

namespace retape::kernel::cpu {

/// With u = a - a_centre and v = b - b_centre:  sums += Σ u,  and  products += Σ u v.
struct ChannelTerms {
  gemm::Matrix a;  ///< (pixels, channels)
  gemm::Matrix b;
  int64_t pixels;
  int64_t channels;
  const double* a_centres;
  const double* b_centres;
  double* sums;
  double* products;
};

using ChannelLoop = void (*)(const ChannelTerms& terms);

/// Both matrices have stride 1 along the channels, or else both along the pixels.
ChannelLoop channel_loop(Dtype dtype, bool channels_last);

}  // namespace retape::kernel::cpu
