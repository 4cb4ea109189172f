// Our own strategy for floating products: packing and cache blocks around the microkernels.
#pragma once

#include <string>

#include "cpu/gemm/microkernels.h"

namespace retape::kernel::cpu::gemm {

/// Multiplies on the calling thread. Vectors can run along n, m or k, and it takes the axis that is
/// cheapest for a product's sizes and strides.
class Native {
 public:
  Native(Dtype dtype, const Product& product);

  /// Chooses again, for the part of the product that each thread will get.
  void fit(const Product& product);

  void multiply(const Product& product) const;

  /// Nanoseconds.
  double cost() const { return cost_; }
  std::string name(const Product& product) const;

 private:
  void by_dots(const Product& product) const;
  void by_tiles(const Product& product) const;
  void by_tiles_through_scratch(const Product& product) const;
  void multiply_block(const Product& block) const;
  Matrix repacked(const Matrix& from, std::int64_t rows, std::int64_t columns, std::byte* to) const;

  const Tiles* tiles_;
  DotsLoop dots_;
  CopyLoop copy_;
  bool uses_dots_ = false;
  bool transposes_ = false;
  double cost_ = 0;
};

}  // namespace retape::kernel::cpu::gemm
