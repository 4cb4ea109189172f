// Products of integers. They are exact, and wrap around as all integer arithmetic does.
#pragma once

#include <string>

#include "cpu/gemm/product.h"
#include "retape/dtype.h"

namespace retape::kernel::cpu::gemm {

/// Multiplies on the calling thread, without alpha, beta, bias or epilogue. Either a and b have c's
/// dtype, or each has 8 bits and c is int32.
class Integer {
 public:
  Integer(Dtype a, Dtype b, const Product& product);

  void multiply(const Product& product) const { loop_(product); }

  /// Nanoseconds.
  double cost() const { return cost_; }
  static std::string name(const Product& /*product*/) { return "native integer"; }

 private:
  void (*loop_)(const Product& product);
  double cost_;
};

}  // namespace retape::kernel::cpu::gemm
