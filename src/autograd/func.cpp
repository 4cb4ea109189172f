#include "retape/func.h"

#include <algorithm>

#include "autograd/segment.h"
#include "core/fail.h"
#include "dispatch/history.h"
#include "ops/batches.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/ops/shape.h"

namespace retape::func {
namespace {

using Tensors = std::vector<Tensor>;

bool requires_grad(const Tensor& tensor) { return tensor.defined() && tensor.requires_grad(); }

// A place on the tape that only the function's own use of `primal` leads to.
Tensor track(const Tensor& primal) {
  if (!primal.is_floating_point()) {
    fail<DtypeError>("func: only a floating tensor has a derivative, but this is ", primal.dtype());
  }
  return is_grad_enabled() && primal.requires_grad() ? primal.clone()
                                                     : primal.detach().requires_grad_();
}

void check_counts(std::string_view op, const Tensors& given, const Tensors& wanted) {
  if (given.size() == wanted.size()) return;
  fail<ValueError>(op, ": ", given.size(), " tensors were given, but it takes ", wanted.size());
}

const Tensor& chosen(const char* op, const Tensors& outputs, std::size_t output) {
  if (output < outputs.size()) return outputs[output];
  fail<IndexError>(op, ": there is no output ", output, ", as the function has ", outputs.size());
}

}  // namespace

Vjp::Vjp(const detail::TensorFunction& function, const Tensors& primals) {
  const std::uint64_t since = Node::next_sequence();
  for (const Tensor& primal : primals) primals_.push_back(track(primal));
  {
    const EnableGrad grad_mode;
    taped_outputs_ = function(primals_);
  }
  const auto is_older = [&](const Edge& exit) { return exit.node->sequence < since; };
  depends_on_others_ =
      is_grad_enabled() &&
      std::ranges::any_of(autograd::Segment(taped_outputs_, since).exits, is_older);
  for (const Tensor& output : taped_outputs_) {
    outputs_.push_back(depends_on_others_ ? output : output.detach());
  }
}

Tensors Vjp::operator()(const Tensors& cotangents) const {
  check_counts("vjp", cotangents, outputs_);
  Tensors outputs;
  autograd::GradOptions options{.retain_graph = true, .materialize_grads = true};
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (!cotangents[i].defined() || !taped_outputs_[i].requires_grad()) continue;
    outputs.push_back(taped_outputs_[i]);
    options.grad_outputs.push_back(cotangents[i]);
  }
  options.create_graph =
      is_grad_enabled() && (depends_on_others_ || std::ranges::any_of(cotangents, requires_grad));
  return autograd::grad(outputs, primals_, options);
}

Tensors Vjp::gradient(std::size_t output) const {
  const Tensor& value = chosen("grad", outputs_, output);
  if (value.dim() != 0) {
    fail<ShapeError>("grad: the function must return a scalar, but it returned ", value.shape(),
                     ". Use vjp or jacrev.");
  }
  Tensors cotangents(outputs_.size());
  cotangents[output] = ones_like(value);
  return (*this)(cotangents);
}

Tensors Vjp::jacobian(std::size_t output) const {
  const Tensor& value = chosen("jacobian", outputs_, output);
  std::vector<Tensors> rows(primals_.size());
  Tensors cotangents(outputs_.size());
  for (int64_t element = 0; element < value.numel(); ++element) {
    cotangents[output] = zeros_like(value);
    cotangents[output].view({-1})[element].fill_(1);
    const Tensors grads = (*this)(cotangents);
    for (std::size_t i = 0; i < grads.size(); ++i) rows[i].push_back(grads[i]);
  }
  Tensors blocks;
  for (std::size_t i = 0; i < primals_.size(); ++i) {
    const Shape shape = each_of(value.shape(), primals_[i].shape());
    blocks.push_back(rows[i].empty() ? zeros(shape, {primals_[i].dtype(), primals_[i].device()})
                                     : stack(rows[i]).view(shape));
  }
  return blocks;
}

// The reverse pass is linear in the cotangents, and its own reverse pass is the forward one.
Tensors Vjp::forward(const Tensors& tangents) const {
  check_counts("jvp", tangents, primals_);
  const GradMode mode(is_grad_enabled() &&
                      (depends_on_others_ || std::ranges::any_of(tangents, requires_grad)));
  Tensors origin;
  for (const Tensor& output : outputs_) origin.push_back(zeros_like(output));
  return Vjp(std::cref(*this), origin)(tangents);
}

}  // namespace retape::func
