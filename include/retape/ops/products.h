// The three matrix products, and what is built on them. A flag swaps the last two axes of its
// operand, and never copies it.
//
// Both operands have the same dtype. Products of float16 and bfloat16 are summed in float32. The
// product of uint8 or int8 with int8 is an exact int32.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "retape/tensor.h"

namespace retape {

struct MatmulOptions {
  bool transpose_a = false;  ///< Swap the last two axes of the first operand, without a copy.
  /// Swap the last two axes of the second operand, without a copy.
  bool transpose_b = false;
  std::optional<int64_t> units = {};  ///< The size that the result's last axis must have.
  /// Widens the result: float16 or bfloat16 to float32, or float32 to float64.
  std::optional<Dtype> out_dtype = {};
};

/// The matrix product: (..., m, k) by (..., k, n) gives (..., m, n). As in NumPy, the leading axes
/// broadcast, and a vector is a row on the left and a column on the right.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

struct DenseOptions {
  std::optional<int64_t> units = {};  ///< The size that the result's last axis must have.
  /// Widens the result: float16 or bfloat16 to float32, or float32 to float64.
  std::optional<Dtype> out_dtype = {};
};

/// A fully connected layer, `x @ weight.T + bias`: (..., inputs) by a weight (units, inputs) gives
/// (..., units). The bias is optional.
Tensor dense(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
             const DenseOptions& options = {});

/// The axes of `batch_matmul`. An operand takes a flag or a layout, and not both.
struct BatchMatmulOptions {
  /// Whether `a` is (..., k, m). None, the default, means false.
  std::optional<bool> transpose_a = {};
  /// Whether `b` is (..., n, k). None, the default, means true.
  std::optional<bool> transpose_b = {};
  /// The order of the axes of `a`, in place of its flag.
  std::optional<std::string> layout_a = {};
  /// The order of the axes of `b`, in place of its flag.
  std::optional<std::string> layout_b = {};
  /// The order of the result's axes, by default "NHDT".
  std::optional<std::string> layout_out = {};
  /// Widens the result: float16 or bfloat16 to float32, or float32 to float64.
  std::optional<Dtype> out_dtype = {};
};

/// A batch of matrix products, in which `b` is transposed by default: (..., m, k) by (..., n, k)
/// gives (..., m, n). The batch axes broadcast. The bias broadcasts against the result before
/// `layout_out` applies.
///
/// A layout names a tensor's axes in order, as a permutation of "NHDT". N and H are batch axes. In
/// an operand, D is the free axis and T the contracted axis; in the result, D comes from `a` and T
/// from `b`. Rank 3 has no N, and rank 2 no H either.
Tensor batch_matmul(const Tensor& a, const Tensor& b, const Tensor& bias = {},
                    const BatchMatmulOptions& options = {});

/// The product of two matrices: (m, k) by (k, n) gives (m, n). Nothing broadcasts.
Tensor mm(const Tensor& a, const Tensor& b);
/// A batch of products: (batch, m, k) by (batch, k, n) gives (batch, m, n). Nothing broadcasts.
Tensor bmm(const Tensor& a, const Tensor& b);
/// The product of a matrix and a vector: (m, k) by (k) gives (m).
Tensor mv(const Tensor& a, const Tensor& b);
/// The dot product of two vectors of the same length, as a tensor without axes.
Tensor dot(const Tensor& a, const Tensor& b);
/// The outer product of two vectors: (m) by (n) gives (m, n). The dtypes promote.
Tensor outer(const Tensor& a, const Tensor& b);

/// Computes `beta * input + alpha * mm(a, b)`, where `input` broadcasts. If `beta` is 0, even a NaN
/// in `input` is ignored.
Tensor addmm(const Tensor& input, const Tensor& a, const Tensor& b,
             const AddmmOptions& options = {});
/// Computes `beta * input + alpha * bmm(a, b)`, where `input` broadcasts.
Tensor baddbmm(const Tensor& input, const Tensor& a, const Tensor& b,
               const AddmmOptions& options = {});
/// Computes `beta * input + alpha * bmm(a, b).sum(0)`, where `input` broadcasts.
Tensor addbmm(const Tensor& input, const Tensor& a, const Tensor& b,
              const AddmmOptions& options = {});
/// Computes `beta * input + alpha * mv(a, b)`, where `input` broadcasts.
Tensor addmv(const Tensor& input, const Tensor& a, const Tensor& b,
             const AddmmOptions& options = {});
/// Computes `beta * input + alpha * outer(a, b)`, where `input` broadcasts.
Tensor addr(const Tensor& input, const Tensor& a, const Tensor& b,
            const AddmmOptions& options = {});

/// Contracts each listed axis of `a` with the axis of `b` at the same place in the second list. The
/// other axes of `a` come first in the result, and then those of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, const Dims& axes_a, const Dims& axes_b);
/// With a number, it contracts the last `dims` axes of `a` with the first `dims` axes of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, int64_t dims = 2);
/// Contracts the last axes of both operands. An operand without axes just multiplies.
Tensor inner(const Tensor& a, const Tensor& b);
/// Kronecker's product: each element of `a` becomes a block, which is `b` times that element.
Tensor kron(const Tensor& a, const Tensor& b);

/// A sum of products in Einstein's notation, such as "bij,bjk->bik". A letter that repeats within
/// an operand takes a diagonal, and "..." stands for the unnamed axes. Sizes of 1 broadcast, and
/// dtypes promote. Without "->", the result has "..." and then the letters that appear once, in
/// alphabetical order. If it only rearranges one operand, the result is a view.
Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands);

}  // namespace retape
