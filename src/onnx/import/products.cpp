// Matrix products.
#include "onnx/import/operators.h"
#include "retape/ops.h"

namespace retape::onnx {
namespace {

Tensor general_product(const Call& call) {
  const Tensor a = call[0];
  const bool transpose_a = call.flag("transA") && a.dim() > 1;
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  Tensor bias = beta == 0 ? Tensor() : call.optional(2);
  if (bias.defined() && beta != 1) bias = bias * beta;
  if (alpha == 1 && (!bias.defined() || a.is_floating_point())) {
    return flagged_product(a, call[1], bias, transpose_a, call.flag("transB"));
  }
  const Tensor y = flagged_product(a, call[1], {}, transpose_a, call.flag("transB"));
  const Tensor scaled = alpha == 1 ? y : y * alpha;
  return (bias.defined() ? scaled + bias : scaled).to(y.dtype());
}

// (a - p) (b - q) = a b - p Σb - q Σ(a - p), so that the product itself has 8-bit operands.
Tensor integer_product(const Call& call) {
  const bool a_is_vector = call.shape(0).size() == 1;
  const bool b_is_vector = call.shape(1).size() == 1;
  const Tensor a = a_is_vector ? call[0].unsqueeze(0) : call[0];
  Tensor b = b_is_vector ? call[1].unsqueeze(1) : call[1];
  Tensor p = call.has(2) ? call[2].to(int32) : Tensor();
  Tensor q = call.has(3) ? call[3].to(int32) : Tensor();
  if (b.dtype() == uint8) {
    b = (b ^ 128).to(int8);
    q = q.defined() ? q - 128 : call.placed(constant_of({-128}, {})).to(int32);
  }
  if (p.defined() && p.dim() == 1) p = p.unsqueeze(1);
  Tensor y = matmul(a, b);
  const auto total = [](const Tensor& x, int64_t axis) { return sum(x, axis, {true}).to(int32); };
  if (p.defined()) y = y - p * total(b, -2);
  if (q.defined()) y = y - q * (p.defined() ? total(a, -1) - p * a.shape().back() : total(a, -1));
  if (a_is_vector) y = y.select(-2, 0);
  return b_is_vector ? y.select(-1, 0) : y;
}

Tensor summed_product(const Call& call) {
  return einsum(call.attribute<std::string>("equation"), call.all_inputs()).to(call.dtype(0));
}

}  // namespace

Tensor flagged_product(const Tensor& a, const Tensor& b, const Tensor& bias, bool transpose_a,
                       bool transpose_b) {
  if (!transpose_a && transpose_b && b.dim() == 2) return dense(a, b, bias);
  if (bias.defined() && a.dim() > 1 && b.dim() > 1) {
    return batch_matmul(a, b, bias, {transpose_a, transpose_b});
  }
  const Tensor y = matmul(a, b, {transpose_a, transpose_b});
  return bias.defined() ? y + bias : y;
}

Operators product_operators() {
  return {
      {"MatMul", "xx", [](const Call& call) { return matmul(call[0], call[1]); }},
      {"Gemm", "xxx", general_product, "alpha beta transA transB"},
      {"MatMulInteger", "xxxx", integer_product, "", 10},
      {"Einsum", "*", summed_product, "equation"},
  };
}

}  // namespace retape::onnx
