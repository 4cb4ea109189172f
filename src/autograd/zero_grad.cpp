#include "autograd/zero_grad.h"

#include "retape/autograd.h"

namespace retape::autograd {

void zero_grad(const std::vector<Tensor>& parameters, bool set_to_none) {
  const NoGrad no_grad;
  for (const Tensor& parameter : parameters) {
    if (set_to_none) {
      parameter.set_grad({});
    } else if (const Tensor grad = parameter.grad(); grad.defined()) {
      // After create_graph a gradient has a history, which the zeros must not keep.
      if (grad.requires_grad()) parameter.set_grad(grad.detach());
      grad.zero_();
    }
  }
}

}  // namespace retape::autograd
