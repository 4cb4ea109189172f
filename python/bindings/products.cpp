// Matrix products.
#include "retape/ops/products.h"
#include "core/fail.h"
#include "sparse.h"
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

using namespace std::string_literals;

Tensor over_listed_axes(const Tensor& a, const Tensor& b, const std::vector<Shape>& dims) {
  if (dims.size() != 2) fail<ValueError>("tensordot: dims must be two lists, not ", dims.size());
  return tensordot(a, b, dims[0], dims[1]);
}

constexpr auto matmul_example = R"(: For example, with a flag in place of a transpose:

>>> a = retape.tensor([[1.0, 2.0, 3.0]], requires_grad=True)
>>> b = retape.tensor([[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]])
>>> product = retape.matmul(a, b, transpose_b=True)
>>> product.tolist()
[[4.0, 2.0]]
>>> product.sum().backward()
>>> a.grad
tensor([[1., 1., 1.]]))";

constexpr auto dense_example = R"(: For example, from 3 inputs to 2 units:

>>> x = retape.tensor([[1.0, 2.0, 3.0]])
>>> weight = retape.tensor([[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]])
>>> retape.dense(x, weight, bias=retape.tensor([10.0, 20.0]))
tensor([[14., 22.]]))";

constexpr auto batch_matmul_example = R"(: Unlike in `matmul`, `transpose_b=None` means true:

>>> a, b = retape.ones(8, 2, 3), retape.ones(8, 5, 3)
>>> tuple(retape.batch_matmul(a, b).shape)
(8, 2, 5)
>>> tuple(retape.batch_matmul(a, b.mT, transpose_b=False).shape)
(8, 2, 5)
>>> tuple(retape.batch_matmul(a, b, layout_out="DHT").shape)
(2, 8, 5))";

const Area area([](Table& table) {
  table.op("mm(input, mat2)", mm);
  table.op("bmm(input, mat2)", bmm);
  table.op("mv(input, vec)", mv);
  table.op("dot(input, tensor)", dot);
  table.op("outer(input, vec2)", outer);
  table.elementwise("addmm(input, mat1, mat2, *, beta=1, alpha=1)", addmm);
  table.elementwise("baddbmm(input, batch1, batch2, *, beta=1, alpha=1)", baddbmm);
  table.elementwise("addbmm(input, batch1, batch2, *, beta=1, alpha=1)", addbmm);
  table.elementwise("addmv(input, mat, vec, *, beta=1, alpha=1)", addmv);
  table.elementwise("addr(input, vec1, vec2, *, beta=1, alpha=1)", addr);
  table.op("inner(input, other)", inner);
  table.op("kron(input, other)", kron);
  table.function("tensordot(a, b, dims=2)", [](const Tensor& a, const Tensor& b, int64_t dims) {
    return tensordot(a, b, dims);
  });
  table.function("tensordot(a, b, dims)", over_listed_axes);
  table.op(
      "matmul(input, other, *, transpose_a=False, transpose_b=False, units=None, out_dtype=None)"s +
          matmul_example,
      matmul);
  table.function("spmm(input, mat2)", spmm);
  table.function("mm(input, mat2)", spmm);
  table.function("mv(input, vec)", spmm);
  table.function("matmul(input, other)", spmm);
  table.function("dense(x, weight, bias=None, *, units=None, out_dtype=None)"s + dense_example,
                 [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias,
                    const DenseOptions& options) { return dense(x, weight, bias, options); });
  table.function(
      "batch_matmul(a, b, bias=None, *, transpose_a=None, transpose_b=None, layout_a=None, "
      "layout_b=None, layout_out=None, out_dtype=None)"s +
          batch_matmul_example,
      [](const Tensor& a, const Tensor& b, const OptionalTensor& bias,
         const BatchMatmulOptions& options) { return batch_matmul(a, b, bias, options); });
  table.functional("linear(input, weight, bias=None)",
                   [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias) {
                     return dense(x, weight, bias);
                   });
});

}  // namespace
}  // namespace retape::python
