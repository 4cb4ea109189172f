#include "retape/gradcheck.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <optional>

#include "core/fail.h"
#include "core/host.h"
#include "core/tensor_impl.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/random.h"

namespace retape::detail {
namespace {

using Tensors = std::vector<Tensor>;
using Values = std::vector<double>;

struct Subject {
  std::string_view op;
  TensorFunction function;
  Tensors inputs;
  std::function<std::string(std::size_t)> input_name;
  std::function<std::string(std::size_t)> output_name;
};

struct Mismatch {
  double excess = 0;  // Over the tolerance.
  std::string description;
};

bool is_checked(const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); }
bool is_real(const Tensor& tensor) { return tensor.defined() && tensor.is_floating_point(); }

Shape index_of(int64_t position, const Shape& shape) {
  Shape index = shape;
  for (int64_t axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

// The elements of all floating outputs, one after the other.
Values evaluate(const Subject& subject) {
  Values all;
  for (const Tensor& output : subject.function(subject.inputs)) {
    if (!is_real(output)) continue;
    const Values values = output.to_vector<double>();
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

// Moves one element of a tensor for its lifetime, unseen by the tape's version checks.
class Nudge {
 public:
  Nudge(const Tensor& x, int64_t position, double step)
      : element_(from_blob(static_cast<std::byte*>(x.data_ptr()) +
                               offset_at(x.shape(), x.strides(), position) * itemsize(x.dtype()),
                           x.dtype(), {}, {.device = x.device()})),
        before_(element_.item<double>()) {
    element_.fill_(before_ + step);
  }
  Nudge(const Nudge&) = delete;
  Nudge& operator=(const Nudge&) = delete;
  ~Nudge() { element_.fill_(before_); }

 private:
  Tensor element_;
  double before_;
};

Values central_difference(const Subject& subject, const Tensor& x, int64_t position, double eps) {
  const auto moved_by = [&](double step) {
    const Nudge nudge(x, position, step);
    return evaluate(subject);
  };
  Values slopes = moved_by(eps);
  const Values below = moved_by(-eps);
  if (below.size() != slopes.size()) {
    fail<GradcheckError>(subject.op, ": the shape of the output changes with the input's values");
  }
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] = (slopes[i] - below[i]) / (2 * eps);
  return slopes;
}

// One element of an output, and its gradient for each checked input.
struct Row {
  std::size_t output;
  Shape index;
  std::vector<Values> gradients;
};

std::vector<Row> jacobian_from_tape(const Subject& subject, const Tensors& checked) {
  const Tensors outputs = subject.function(subject.inputs);
  std::vector<Row> rows;
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    const Tensor& output = outputs[o];
    for (int64_t position = 0; is_real(output) && position < output.numel(); ++position) {
      Row& row = rows.emplace_back(Row{o, index_of(position, output.shape()), {}});
      const Tensor seed = zeros_like(output);
      seed.view({-1})[position].fill_(1);
      const Tensors grads =
          output.requires_grad()
              ? autograd::grad({output}, checked,
                               {.grad_outputs = {seed}, .retain_graph = true, .allow_unused = true})
              : Tensors(checked.size());
      for (std::size_t i = 0; i < checked.size(); ++i) {
        row.gradients.push_back(grads[i].defined() ? grads[i].to_vector<double>()
                                                   : Values(checked[i].numel()));
      }
    }
  }
  return rows;
}

std::vector<std::size_t> checked_places(const Subject& subject) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < subject.inputs.size(); ++i) {
    const Tensor& input = subject.inputs[i];
    if (!is_checked(input)) continue;
    if (may_overlap_itself(layout_of(input)) || impl(input).storage->read_only) {
      fail<ValueError>(subject.op, ": the elements of ", subject.input_name(i), " cannot be moved ",
                       "one by one, since they are read-only or share memory. Pass a clone().");
    }
    if (is_half(input.dtype())) {
      fail<DtypeError>("gradcheck: finite differences mean nothing in ", input.dtype(),
                       ". Use float64.");
    }
    if (input.dtype() != float64) {
      warn(message(subject.op, ": ", subject.input_name(i), " is ", input.dtype(),
                   ", in which finite differences are too coarse. Use float64."));
    }
    places.push_back(i);
  }
  if (places.empty()) fail<ValueError>(subject.op, ": no input requires grad");
  return places;
}

std::optional<Mismatch> worst_mismatch(const Subject& subject, const GradcheckOptions& options) {
  const std::vector<std::size_t> places = checked_places(subject);
  Tensors checked;
  for (const std::size_t place : places) checked.push_back(subject.inputs[place]);
  const std::vector<Row> rows = jacobian_from_tape(subject, checked);

  std::optional<Mismatch> worst;
  for (std::size_t i = 0; i < checked.size(); ++i) {
    for (int64_t position = 0; position < checked[i].numel(); ++position) {
      const Values slopes = central_difference(subject, checked[i], position, options.eps);
      for (std::size_t r = 0; r < rows.size(); ++r) {
        const double numerical = slopes.at(r);
        const double analytical = rows[r].gradients[i][position];
        const double gap =
            std::abs(analytical - numerical) - options.atol - options.rtol * std::abs(numerical);
        const double excess = std::isnan(gap) ? INFINITY : gap;
        if (excess <= (worst ? worst->excess : 0)) continue;
        worst = {excess, message(std::setprecision(9), subject.op, ": the derivative of ",
                                 subject.output_name(rows[r].output), " at ", rows[r].index, " by ",
                                 subject.input_name(places[i]), " at ",
                                 index_of(position, checked[i].shape()), " is ", analytical,
                                 " on the tape, but ", numerical, " by finite differences")};
      }
    }
  }
  return worst;
}

// The backward pass of `first`, as a function of its inputs and of its outputs' gradients.
Subject backward_of(const Subject& first) {
  const std::size_t count = first.inputs.size();
  const std::vector<std::size_t> places = checked_places(first);
  Tensors inputs = first.inputs;
  const Generator generator;
  for (const Tensor& output : first.function(first.inputs)) {
    if (!is_checked(output)) continue;
    inputs.push_back(randn_like(output, {.requires_grad = true, .generator = generator}));
  }
  const auto backward = [=, &first](const Tensors& all) {
    const auto split = all.begin() + static_cast<std::ptrdiff_t>(count);
    Tensors outputs = first.function({all.begin(), split});
    std::erase_if(outputs, std::not_fn(is_checked));
    Tensors checked;
    for (const std::size_t place : places) checked.push_back(all[place]);
    return autograd::grad(
        outputs, checked,
        {.grad_outputs = {split, all.end()}, .create_graph = true, .materialize_grads = true});
  };
  return {first.op, backward, inputs,
          [=](std::size_t i) {
            return i < count ? message("input ", i) : message("the gradient of output ", i - count);
          },
          [=](std::size_t i) { return message("the gradient of input ", places[i]); }};
}

}  // namespace

bool gradcheck(const TensorFunction& function, const Tensors& inputs, int order,
               const GradcheckOptions& options) {
  const EnableGrad grad_mode;
  const Subject subject{order == 1 ? "gradcheck" : "gradgradcheck", function, inputs,
                        [](std::size_t i) { return message("input ", i); },
                        [](std::size_t i) { return message("output ", i); }};
  const std::optional<Mismatch> worst =
      worst_mismatch(order == 1 ? subject : backward_of(subject), options);
  if (worst && options.raise_exception) throw GradcheckError(worst->description);
  return !worst;
}

}  // namespace retape::detail
