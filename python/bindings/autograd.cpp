// The tape, its picture, gradcheck and assert_close.
#include "retape/autograd.h"
#include "objects.h"
#include "retape/draw.h"
#include "retape/gradcheck.h"
#include "retape/testing.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<GradcheckOptions>
    : Fields<&GradcheckOptions::eps, &GradcheckOptions::atol, &GradcheckOptions::rtol,
             &GradcheckOptions::raise_exception, &GradcheckOptions::fast_mode,
             &GradcheckOptions::check_forward_ad, &GradcheckOptions::check_batched_grad> {};

template <>
struct Convert<testing::CloseOptions>
    : Fields<&testing::CloseOptions::rtol, &testing::CloseOptions::atol,
             &testing::CloseOptions::equal_nan, &testing::CloseOptions::check_device,
             &testing::CloseOptions::check_dtype, &testing::CloseOptions::check_stride> {};

namespace {

using Tensors = const std::vector<Tensor>&;
using OptionalTensors = const std::vector<OptionalTensor>&;

void backward_from(const Tensor& self, const OptionalTensor& gradient,
                   std::optional<bool> retain_graph, bool create_graph, PyObject* inputs) {
  BackwardOptions options{gradient, retain_graph, create_graph};
  if (is_tensor(inputs)) {
    options.inputs = {unwrap(inputs)};
  } else if (inputs != Py_None) {
    options.inputs = expect<std::vector<Tensor>>(steal(PySequence_Tuple(inputs)).ptr(),
                                                 "backward: argument 'inputs'");
    if (options.inputs.empty()) throw ValueError("backward: argument 'inputs' is empty");
  }
  self.backward(options);
}

void backward(Tensors tensors, OptionalTensors gradients, std::optional<bool> retain_graph,
              bool create_graph, Tensors inputs) {
  autograd::backward(tensors,
                     {{gradients.begin(), gradients.end()}, retain_graph, create_graph, inputs});
}

std::vector<Tensor> grad(Tensors outputs, Tensors inputs, OptionalTensors gradients,
                         std::optional<bool> retain_graph, bool create_graph, bool allow_unused,
                         bool materialize_grads) {
  return autograd::grad(outputs, inputs,
                        {{gradients.begin(), gradients.end()},
                         retain_graph,
                         create_graph,
                         allow_unused,
                         materialize_grads});
}

/// Borrows a Python function from a tuple of tensors to a list of them.
detail::TensorFunction calling(py::handle function) {
  return [function](Tensors inputs) { return function(inputs).cast<std::vector<Tensor>>(); };
}

bool is_interrupt(const std::exception& exception) {
  const auto* raised = dynamic_cast<const py::error_already_set*>(&exception);
  return raised && !raised->matches(PyExc_Exception);
}

const Area area([](Table& table) {
  table.property(
      "requires_grad: Whether gradients flow to this tensor. Only that of a leaf can be cleared.",
      &Tensor::requires_grad, [](const Tensor& self, bool value) { self.requires_grad_(value); });
  table.property(
      "grad: The sum of the gradients that `backward` has brought here, or None.",
      [](const Tensor& self) -> OptionalTensor { return self.grad(); },
      [](const Tensor& self, const OptionalTensor& value) { self.set_grad(value); });
  table.property("is_leaf: Whether no recorded op made this tensor. Only leaves collect a `grad`.",
                 &Tensor::is_leaf);
  table.method("requires_grad_(self, requires_grad=True)", &Tensor::requires_grad_);
  table.op("detach(input)", &Tensor::detach);
  table.method("backward(self, gradient=None, retain_graph=None, create_graph=False, inputs=None)",
               backward_from);

  table.function("is_grad_enabled()", is_grad_enabled);
  table.function_in("internal", "set_grad_enabled(mode)", set_grad_enabled);
  table.function_in("internal", "grad_fn_name(tensor)", &Tensor::grad_fn_name);
  table.function_in(
      "internal", "backward(tensors, grad_tensors, retain_graph, create_graph, inputs)", backward);
  table.function_in("internal",
                    "grad(outputs, inputs, grad_outputs, retain_graph, create_graph, allow_unused, "
                    "materialize_grads)",
                    grad);
  table.function_in(
      "internal",
      "gradcheck(func, inputs, order, eps, atol, rtol, raise_exception, fast_mode, "
      "check_forward_ad, check_batched_grad)",
      [](PyObject* function, Tensors inputs, int64_t order, const GradcheckOptions& options) {
        return detail::gradcheck(calling(function), inputs, static_cast<int>(order), options,
                                 is_interrupt);
      });
  table.function_in(
      "internal",
      "closeness(actual, expected, rtol, atol, equal_nan, check_device, check_dtype, "
      "check_stride)",
      [](const Tensor& actual, const Tensor& expected, const testing::CloseOptions& options) {
        return testing::close(actual, expected, options).fault;
      });

  table.function_in("internal", "draw(tensor, names, max_ops)",
                    [](const Tensor& tensor, const StateDict& names, int64_t max_ops) {
                      return draw(tensor, {names, max_ops});
                    });
});

}  // namespace
}  // namespace retape::python
