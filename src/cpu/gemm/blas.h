// The strategy that calls whichever CBLAS the library was linked with.
#pragma once

#include <string>

#include "cpu/gemm/product.h"
#include "retape/dtype.h"

namespace retape::kernel::cpu::gemm {

/// Multiplies on the calling thread.
class Blas {
 public:
  /// Why CBLAS can't take the product, or null if it can.
  static const char* obstacle(Dtype dtype, const Product& product);

  /// The library's description of itself.
  static std::string library();

  /// Takes a product without an obstacle.
  explicit Blas(const Product& product);

  static void multiply(const Product& product);

  /// Nanoseconds.
  double cost() const { return cost_; }
  static std::string name(const Product& /*product*/) { return "blas"; }

 private:
  double cost_;
};

}  // namespace retape::kernel::cpu::gemm
