#include "testing/subject.h"

#include <algorithm>

#include "core/fail.h"
#include "core/host.h"
#include "core/tensor_impl.h"
#include "dispatch/apply.h"
#include "ops/complex/pairs.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/func.h"
#include "retape/ops.h"
#include "retape/random.h"
#include "testing/elements.h"

namespace retape::testing {
namespace {

bool is_checked(const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); }

Values values_of(const Tensors& outputs) {
  Values all;
  for (const Tensor& output : outputs) {
    if (!is_inexact_tensor(output)) continue;
    const Values values = numbers_of(output);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

// Moves a tensor for its lifetime, unseen by the tape's version checks.
class Perturbation {
 public:
  Perturbation(const Tensor& x, const Tensor& direction, double step)
      : memory_(from_blob(x.data_ptr(), x.dtype(), x.shape(),
                          {.strides = x.strides(), .device = x.device()})),
        before_(memory_.clone()) {
    memory_.copy_(where(direction == 0, before_, before_ + direction * step));
  }
  Perturbation(const Perturbation&) = delete;
  Perturbation& operator=(const Perturbation&) = delete;
  ~Perturbation() { memory_.copy_(before_); }

 private:
  Tensor memory_;
  Tensor before_;
};

}  // namespace

Values numbers_of(const Tensor& x) { return as_pairs(x.detach()).to_vector<double>(); }

Shape shape_of_numbers(const Tensor& x) { return as_pairs(x.detach()).shape(); }

Values unit(std::size_t size, std::size_t position) {
  Values values(size);
  values[position] = 1;
  return values;
}

Tensor tensor_like(const Tensor& model, const double* values) {
  const Tensor numbers = from_blob(values, shape_of_numbers(model));
  return (model.is_complex() ? from_pairs(numbers) : numbers)
      .to(model.dtype())
      .clone()
      .to(model.device());
}

std::vector<std::size_t> Subject::checked_places() const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    if (!is_checked(input)) continue;
    if (may_overlap_itself(layout_of(input)) || impl(input).storage->read_only) {
      fail<ValueError>(op, ": the elements of ", input_name(i), " cannot be moved ",
                       "one by one, since they are read-only or share memory. Pass a clone().");
    }
    if (is_half(input.dtype())) {
      fail<DtypeError>(op, ": finite differences mean nothing in ", input.dtype(),
                       ". Use float64.");
    }
    if (real_dtype(input.dtype()) != float64) {
      warn(message(op, ": ", input_name(i), " is ", input.dtype(),
                   ", in which finite differences are too coarse. Use float64."));
    }
    found.push_back(i);
  }
  if (found.empty()) fail<ValueError>(op, ": no input requires grad");
  return found;
}

Tensors Subject::checked() const {
  Tensors some;
  for (const std::size_t place : places) some.push_back(inputs[place]);
  return some;
}

Values Subject::slopes(std::size_t place, const Values& direction, double eps) const {
  const Tensor along = tensor_like(inputs[place], direction.data());
  const auto moved_by = [&](double step) {
    const Perturbation perturbed(inputs[place], along, step);
    return values_of(function(inputs));
  };
  Values above = moved_by(eps);
  const Values below = moved_by(-eps);
  if (below.size() != above.size()) {
    fail<GradcheckError>(op, ": the shape of the output changes with the input's values");
  }
  for (std::size_t i = 0; i < above.size(); ++i) above[i] = (above[i] - below[i]) / (2 * eps);
  return above;
}

Values Subject::tangents(std::size_t place, const Values& direction) const {
  const Tensor& primal = inputs[place];
  const auto inexact_outputs = [&](const Tensor& x) {
    Tensors arguments = inputs;
    std::ranges::replace_if(
        arguments, [&](const Tensor& each) { return each.is_same(primal); }, x);
    Tensors outputs = function(arguments);
    std::erase_if(outputs, std::not_fn(is_inexact_tensor));
    return outputs;
  };
  return values_of(
      func::jvp(inexact_outputs, {primal}, {tensor_like(primal, direction.data())}).tangents);
}

bool Subject::uses_only_arguments() const {
  Tensors arguments = inputs;
  for (const std::size_t place : places) arguments[place] = inputs[place].detach().requires_grad_();
  Tensors outputs = function(arguments);
  // A gradient by an argument that the function ignores is zero, and leads back to nothing.
  if (values_of(outputs) != values_of(function(inputs))) return false;
  std::erase_if(outputs, std::not_fn(is_checked));
  for (Tensor& output : outputs) output = output.sum().real();
  return outputs.empty() ||
         std::ranges::none_of(
             autograd::grad(outputs, checked(), {.retain_graph = true, .allow_unused = true}),
             &Tensor::defined);
}

Subject Subject::backward() const {
  const std::size_t count = inputs.size();
  Tensors with_seeds = inputs;
  const Generator generator;
  for (const Tensor& output : function(inputs)) {
    if (!is_checked(output)) continue;
    with_seeds.push_back(randn_like(output, {.requires_grad = true, .generator = generator}));
  }
  const auto gradients = [this, count](const Tensors& all) {
    const auto split = all.begin() + static_cast<std::ptrdiff_t>(count);
    Tensors outputs = function({all.begin(), split});
    std::erase_if(outputs, std::not_fn(is_checked));
    Tensors wanted;
    for (const std::size_t place : places) wanted.push_back(all[place]);
    return autograd::grad(
        outputs, wanted,
        {.grad_outputs = {split, all.end()}, .create_graph = true, .materialize_grads = true});
  };
  return {op, gradients, with_seeds,
          [count](std::size_t i) {
            return i < count ? message("input ", i) : message("the gradient of output ", i - count);
          },
          [this](std::size_t i) { return message("the gradient of input ", places[i]); }};
}

Taped::Taped(const Subject& subject)
    : subject_(subject), outputs_(subject.function(subject.inputs)) {
  for (const Tensor& output : outputs_)
    starts_.push_back(size() + (is_inexact_tensor(output) ? product(shape_of_numbers(output)) : 0));
}

std::string Taped::element_name(std::size_t position) const {
  const std::size_t output = std::ranges::upper_bound(starts_, position) - starts_.begin() - 1;
  return message(subject_.output_name(output), " at ",
                 index_of(static_cast<int64_t>(position - starts_[output]),
                          shape_of_numbers(outputs_[output])));
}

Tensors Taped::seeds(const Values& values) const {
  Tensors all(outputs_.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double* first = values.data() + starts_[i];
    const bool is_zero =
        std::all_of(first, values.data() + starts_[i + 1], [](double x) { return x == 0; });
    if (is_checked(outputs_[i]) && !is_zero) all[i] = tensor_like(outputs_[i], first);
  }
  return all;
}

Tensors Taped::pull_back(const Tensors& seeds) const {
  Tensors reached;
  autograd::GradOptions options{.retain_graph = true, .materialize_grads = true};
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    if (!seeds[i].defined()) continue;
    reached.push_back(outputs_[i]);
    options.grad_outputs.push_back(seeds[i]);
  }
  return autograd::grad(reached, subject_.checked(), options);
}

Values Taped::pull_back(const Values& values, std::size_t place) const {
  const auto among_checked = std::ranges::find(subject_.places, place) - subject_.places.begin();
  return numbers_of(pull_back(seeds(values))[among_checked]);
}

}  // namespace retape::testing
