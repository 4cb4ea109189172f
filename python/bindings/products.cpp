// Matrix products.
#include "retape/ops/products.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<MatmulOptions> : Fields<&MatmulOptions::transpose_a, &MatmulOptions::transpose_b,
                                       &MatmulOptions::units, &MatmulOptions::out_dtype> {};

template <>
struct Convert<DenseOptions> : Fields<&DenseOptions::units, &DenseOptions::out_dtype> {};

template <>
struct Convert<BatchMatmulOptions>
    : Fields<&BatchMatmulOptions::transpose_a, &BatchMatmulOptions::transpose_b,
             &BatchMatmulOptions::layout_a, &BatchMatmulOptions::layout_b,
             &BatchMatmulOptions::layout_out, &BatchMatmulOptions::out_dtype> {};

template <>
struct Convert<AddmmOptions> : Fields<&AddmmOptions::beta, &AddmmOptions::alpha> {};

namespace {

const Area area([](Table& table) {
  table.op("mm(input, mat2)", mm);
  table.op("bmm(input, mat2)", bmm);
  table.op("mv(input, vec)", mv);
  table.op("dot(input, tensor)", dot);
  table.op("outer(input, vec2)", outer);
  table.op("addmm(input, mat1, mat2, *, beta=1, alpha=1)", addmm);
  table.op(
      "matmul(input, other, *, transpose_a=False, transpose_b=False, units=None, out_dtype=None)",
      matmul);
  table.function("dense(x, weight, bias=None, *, units=None, out_dtype=None)",
                 [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                    const DenseOptions& options) { return dense(x, weight, bias, options); });
  table.function(
      "batch_matmul(a, b, bias=None, *, transpose_a=None, transpose_b=None, layout_a=None, "
      "layout_b=None, layout_out=None, out_dtype=None)",
      [](const Tensor& a, const Tensor& b, const OptionalTensor& bias,
         const BatchMatmulOptions& options) { return batch_matmul(a, b, bias, options); });
  table.functional("linear(input, weight, bias=None)",
                   [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
                     return dense(x, weight, bias);
                   });
});

}  // namespace
}  // namespace retape::python
