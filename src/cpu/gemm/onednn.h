// The strategy that calls oneDNN, in a build with RETAPE_ONEDNN.
#pragma once

#include <string>

#include "cpu/gemm/product.h"
#include "retape/dtype.h"

namespace retape::kernel::cpu::gemm {

/// Multiplies on the calling thread.
class OneDnn {
 public:
  static bool is_built();
  /// Why oneDNN can't take the product, or null if it can.
  static const char* obstacle(Dtype a, Dtype b, const Product& product);

  /// Takes a product without an obstacle.
  OneDnn(Dtype a, const Product& product);

  void multiply(const Product& product) const;

  /// Nanoseconds.
  double cost() const { return cost_; }
  static std::string name(const Product& /*product*/) { return "onednn"; }

 private:
  Dtype a_;
  double cost_;
};

}  // namespace retape::kernel::cpu::gemm
