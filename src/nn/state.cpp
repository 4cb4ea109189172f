#include "nn/state.h"

#include <algorithm>

#include "core/fail.h"
#include "dispatch/history.h"
#include "dispatch/recorder.h"
#include "retape/autograd.h"
#include "retape/creation.h"

namespace retape::nn {

IncompatibleKeys load_state(const StateDict& own, const StateDict& given,
                            const LoadOptions& options, const std::vector<Tensor>& unshaped) {
  const auto fits = [&](const Tensor& tensor, const Shape& shape) {
    const auto is_it = [&](const Tensor& other) { return other.is_same(tensor); };
    if (std::ranges::none_of(unshaped, is_it)) return shape == tensor.shape();
    return shape.size() == 2 && shape[0] == tensor.size(0);
  };
  IncompatibleKeys keys;
  std::string faults;
  for (const auto& [name, tensor] : own) {
    if (!given.contains(name) || !given.at(name).defined()) {
      keys.missing_keys.push_back(name);
      if (options.strict) faults += message("\n  missing key '", name, "'");
    } else if (const Tensor& value = given.at(name); !fits(tensor, value.shape())) {
      faults += message("\n  size mismatch for '", name, "': it is ", tensor.shape(),
                        " in the module, and ", value.shape(), " in the state");
    } else if (value.device() == meta || impl(tensor).storage->read_only ||
               may_overlap_itself(layout_of(tensor))) {
      faults += message("\n  '", name, "' has no values in the state, or is not writable");
    }
  }
  for (const auto& [name, tensor] : given) {
    if (own.contains(name)) continue;
    keys.unexpected_keys.push_back(name);
    if (options.strict) faults += message("\n  unexpected key '", name, "'");
  }
  if (!faults.empty()) fail<ShapeError>("load_state_dict: nothing was loaded, because of:", faults);

  const NoGrad no_grad;
  for (const auto& [name, tensor] : own) {
    if (!given.contains(name) || !given.at(name).defined()) continue;
    const Tensor& value = given.at(name);
    if (value.shape() != tensor.shape()) {
      tensor.set_data(empty(value.shape(), {tensor.dtype(), tensor.device()}));
    }
    tensor.copy_(value);
  }
  return keys;
}

void convert(const Tensor& tensor, Dtype dtype) {
  if (!is_floating_point(dtype)) {
    fail<DtypeError>("to: a module's dtype must be floating, but it is ", dtype);
  }
  if (!tensor.is_floating_point() || tensor.dtype() == dtype) return;
  const NoGrad no_grad;
  const Tensor grad = tensor.grad();
  tensor.set_data(tensor.to(dtype));
  if (grad.defined()) tensor.set_grad(grad.to(dtype));
}

void move(const Tensor& tensor, Device device) {
  if (tensor.device() == device) return;
  const NoGrad no_grad;
  const Tensor grad = tensor.grad().defined() ? tensor.grad().to(device) : Tensor();
  tensor.set_data(tensor.to(device));
  if (grad.defined()) tensor.set_grad(grad);
}

void note_replaced(const Tensor& tensor) {
  if (tensor.defined()) ++impl(tensor).revision;
}

}  // namespace retape::nn
