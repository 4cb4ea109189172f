// Roots, exponentials and logarithms.

#include "ops/pointwise.h"
#include "retape/ops/elementwise.h"

namespace retape {

Tensor sqrt(const Tensor& x) {
  return pointwise<kernel::Sqrt>({x}, [](Grad g, Output y) { return g / (2 * y); });
}

Tensor exp(const Tensor& x) {
  return pointwise<kernel::Exp>({x}, [](Grad g, Output y) { return g * y; });
}

Tensor log(const Tensor& x) {
  return pointwise<kernel::Log>({x}, [](Grad g, First x) { return g / x; });
}

}  // namespace retape
