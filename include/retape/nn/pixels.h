// The layers of the functions in `retape/ops/pixels.h`.
#pragma once

#include "retape/nn/module.h"
#include "retape/ops/pixels.h"

namespace retape::nn {

/// The layer of `unfold`.
class Unfold : public Module {
 public:
  explicit Unfold(const Dims& kernel_size, const FoldOptions& options = {})
      : kernel_size_(kernel_size), options_(options) {}
  Tensor operator()(const Tensor& x) const { return unfold(x, kernel_size_, options_); }

 private:
  Dims kernel_size_;
  FoldOptions options_;
};

/// The layer of `fold`.
class Fold : public Module {
 public:
  Fold(const Dims& output_size, const Dims& kernel_size, const FoldOptions& options = {})
      : output_size_(output_size), kernel_size_(kernel_size), options_(options) {}
  Tensor operator()(const Tensor& x) const { return fold(x, output_size_, kernel_size_, options_); }

 private:
  Dims output_size_;
  Dims kernel_size_;
  FoldOptions options_;
};

/// The layer of `pixel_shuffle` or `pixel_unshuffle`.
template <Tensor (*shuffle)(const Tensor&, int64_t)>
class Shuffling : public Module {
 public:
  explicit Shuffling(int64_t factor) : factor_(factor) {}
  Tensor operator()(const Tensor& x) const { return shuffle(x, factor_); }

 private:
  int64_t factor_;
};

using PixelShuffle = Shuffling<pixel_shuffle>;
using PixelUnshuffle = Shuffling<pixel_unshuffle>;

}  // namespace retape::nn
