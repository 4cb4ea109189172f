// Our own strategy for floating products: packing and cache blocks around the microkernels.
#pragma once

#include <string>

#include "cpu/gemm/method.h"
#include "cpu/gemm/microkernels.h"

namespace retape::kernel::cpu::gemm {

/// Multiplies on the calling thread.
class Native {
 public:
  Native(Dtype dtype, const Product& product);

  /// Chooses the method again, for the part of the product that each of `threads` will get. They
  /// may then take rows from each other.
  void fit(const Product& part, int threads) {
    method_ = Method::cheapest(part, tiles_->lanes);
    threads_ = threads;
  }

  void multiply(const Product& product) const;

  /// Nanoseconds.
  double cost() const { return method_.cost; }
  std::string name(const Product& product) const;

 private:
  void by_dots(const Product& product) const;
  void by_tiles(const Product& product) const;
  void by_tiles_through_scratch(const Product& product) const;
  void by_tiles_in_cache(const Product& block, const Product& next, Range rows) const;

  Matrix packed(const Matrix& from, int64_t rows, int64_t columns, std::byte* to) const;
  Product with_row_major_a(Product product) const;
  Product with_column_major_a(Product product) const;
  Product with_column_major_b(Product product, std::byte* to) const;

  const Tiles* tiles_;
  DotsLoop dots_;
  CopyLoop copy_;
  Method method_;
  int threads_ = 1;
};

}  // namespace retape::kernel::cpu::gemm
