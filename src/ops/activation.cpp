// Activations. Each gradient is one formula too, so that it can be the epilogue of a product.

#include "ops/pointwise.h"
#include "retape/ops/elementwise.h"

namespace retape {
namespace {

// g (1 - y^2)
Tensor tanh_backward(const Tensor& g, const Tensor& y) {
  return pointwise<kernel::TanhBackward>(
      {g, y}, [](Grad h, Second y) { return tanh_backward(h, y); },
      [](Grad h, First g, Second y) { return h * g * y * -2; });
}

// g y (1 - y)
Tensor sigmoid_backward(const Tensor& g, const Tensor& y) {
  return pointwise<kernel::SigmoidBackward>(
      {g, y}, [](Grad h, Second y) { return sigmoid_backward(h, y); },
      [](Grad h, First g, Second y) { return h * g * (1 - 2 * y); });
}

// g where y > 0
Tensor relu_backward(const Tensor& g, const Tensor& y) {
  return pointwise<kernel::ReluBackward>(
      {g, y}, [](Grad h, Second y) { return relu_backward(h, y); }, zero_derivative);
}

}  // namespace

Tensor tanh(const Tensor& x) {
  return pointwise<kernel::Tanh>({x}, [](Grad g, Output y) { return tanh_backward(g, y); });
}

Tensor sigmoid(const Tensor& x) {
  return pointwise<kernel::Sigmoid>({x}, [](Grad g, Output y) { return sigmoid_backward(g, y); });
}

Tensor relu(const Tensor& x) {
  return pointwise<kernel::Relu>({x}, [](Grad g, Output y) { return relu_backward(g, y); });
}

}  // namespace retape
