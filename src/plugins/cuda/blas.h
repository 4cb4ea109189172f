// Products on cuBLAS, which is column-major.
#pragma once

#include <array>
#include <optional>

#include "plugins/cuda/runtime.h"

namespace retape::kernel::cuda {

/// Whether cuBLAS can take a batch of matrices without a copy.
bool is_blas_compatible(const Layout& x);

/// The batch axes of c, a and b. A call with strides takes the longest.
struct Batches {
  Batches(const Layout& c, const Layout& a, const Layout& b);

  Shape outer;
  std::array<Strides, 3> strides;
  int64_t count = 1;
  std::array<int64_t, 3> steps = {};
};

/// c = alpha a b + beta c, for non-empty operands that are `is_blas_compatible`.
class BlasProduct {
 public:
  using Data = std::array<void*, 3>;  ///< c, a and b

  BlasProduct(double alpha, double beta, const Layout& c, const Layout& a, const Layout& b);

  /// One call, with a table of the matrices if strides can't reach them all. Tensor cores need
  /// those of a table aligned, so for others there is a call for each of the outer batch.
  void operator()(Data data) const;
  /// The number of cuBLAS calls, if the first matrices are aligned.
  int64_t calls() const;

  /// Asks cuBLASLt for a kernel that also adds a bias of c's shape, and tells whether it has one.
  bool find_kernel_with(const Layout& bias);
  /// Runs that kernel, unless there is none or an operand is misaligned. An `addend` that isn't
  /// null has c's layout, and takes the place of beta c.
  bool run_with(Data data, const void* bias, const void* addend) const;

 private:
  struct Descriptors;

  // A factor has the type in which the product sums.
  struct Factor {
    Factor(double value) : wide(value), narrow(static_cast<float>(value)) {}

    double wide;
    float narrow;
  };

  const void* address_of(const Factor& factor) const;
  bool uses_tensor_cores() const;
  void* matrix(const Data& data, int operand, int64_t outer, int64_t inner = 0) const;
  void call_with_strides(const Data& data, int64_t outer) const;
  void call_with_table(const Data& data) const;

  Factor alpha_;
  Factor beta_;
  bool swaps_;
  std::array<Layout, 3> matrices_;
  Batches batches_;
  cublasComputeType_t compute_;
  int m_, n_, k_;
  std::array<cublasOperation_t, 3> flags_;
  std::array<cudaDataType_t, 3> types_;
  std::array<int, 3> leading_;
  std::optional<cublasLtMatmulAlgo_t> with_bias_;
};

}  // namespace retape::kernel::cuda
