// Ops on each element.
#include "retape/ops/elementwise.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<AddOptions> : Fields<&AddOptions::alpha> {};

namespace {

const Area area([](Table& table) {
  table.elementwise("add(input, other, *, alpha=1)", add, &Tensor::add_);
  table.elementwise("sub(input, other, *, alpha=1)", sub, &Tensor::sub_);
  table.elementwise("mul(input, other)", mul, &Tensor::mul_);
  table.elementwise("div(input, other)", div, &Tensor::operator/=);
  table.elementwise("pow(input, exponent)", pow);
  table.op("maximum(input, other)", maximum);
  table.op("minimum(input, other)", minimum);

  table.elementwise("neg(input)", neg);
  table.elementwise("abs(input)", abs);
  table.elementwise("sign(input)", sign);
  table.elementwise("square(input)", square);
  table.elementwise("sqrt(input)", sqrt);
  table.elementwise("exp(input)", exp);
  table.elementwise("log(input)", log);
  table.elementwise("tanh(input)", tanh);
  table.elementwise("sigmoid(input)", sigmoid);
  table.elementwise("relu(input)", relu, &Tensor::relu_);

  table.elementwise("eq(input, other)", eq);
  table.elementwise("ne(input, other)", ne);
  table.elementwise("lt(input, other)", lt);
  table.elementwise("le(input, other)", le);
  table.elementwise("gt(input, other)", gt);
  table.elementwise("ge(input, other)", ge);

  table.function("where(condition, input, other)", where);
  table.method("where(self, condition, other)",
               [](const Tensor& self, const Tensor& condition, const Operand& other) {
                 return where(condition, self, other);
               });
  table.function("result_type(tensor1, tensor2)", result_type);
});

}  // namespace
}  // namespace retape::python
