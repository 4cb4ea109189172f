// Derivatives of functions.
#include "retape/func.h"

#include <algorithm>

#include "autograd/forward_mode.h"
#include "autograd/pullback.h"
#include "autograd/vmap.h"
#include "core/fail.h"
#include "dispatch/apply.h"
#include "ops/batches.h"
#include "ops/products/unit_rows.h"
#include "retape/creation.h"
#include "retape/ops/shape.h"

namespace retape {
namespace {

void check_seeds(std::string_view op, std::string_view role, const Tensors& given,
                 const Tensors& wanted) {
  if (given.size() != wanted.size()) {
    fail<ValueError>(op, ": ", given.size(), " tensors were given, but it takes ", wanted.size());
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].defined() || unify(given[i].shape(), wanted[i].shape())) continue;
    fail<ShapeError>(op, ": ", role, " ", given[i].shape(), " must have the shape of its tensor ",
                     wanted[i].shape());
  }
}

const Tensor& chosen(const char* op, const Tensors& outputs, std::size_t output) {
  if (output < outputs.size()) return outputs[output];
  fail<IndexError>(op, ": there is no output ", output, ", as the function has ", outputs.size());
}

// `function` of each unit vector in the space of all elements of `space`, along a first axis. A
// space without elements gets one vector all the same.
Tensors over_basis(const detail::TensorFunction& function, const Tensors& space,
                   func::Randomness randomness, std::optional<int64_t> chunk_size) {
  constexpr int64_t most_elements = 1 << 24;
  refuse_complex("jacobian", refs_to(space));
  const int64_t count = std::max<int64_t>(total_numel(space), 1);
  const int64_t step = chunk_size.value_or(std::max<int64_t>(most_elements / count, 1));
  if (step < 1) fail<ValueError>("jacrev: chunk_size must be positive, but it is ", step);

  UnitRows unit_rows;
  const auto units = [&](int64_t first) {
    const int64_t rows = std::min(step, count - first);
    Tensors parts;
    for (const Tensor& x : space) {
      const Tensor part = unit_rows.make(rows, x.numel(), first, x);
      parts.push_back(part.view(each_of({rows}, x.shape())));
      first -= x.numel();
    }
    return parts;
  };
  return detail::vmap_in_chunks(
      [&](const Tensors& unit) {
        return detail::Mapped{function(unit), {0}};
      },
      ceil_div(count, std::min(step, count)),
      [&](int64_t chunk) {
        return detail::Mapped{units(chunk * step), {0}};
      },
      randomness);
}

}  // namespace

func::Jvp detail::jvp(const TensorFunction& function, const Tensors& primals,
                      const Tensors& tangents) {
  check_seeds("jvp", "the tangent", tangents, primals);
  Tensors inputs;
  for (const Tensor& primal : primals) {
    if (!is_inexact(primal.dtype())) {
      fail<DtypeError>("jvp: only a floating tensor has a derivative, but this is ",
                       primal.dtype());
    }
    // A write to a new handle on the same memory would bypass the primal's history.
    inputs.push_back(context.grad_enabled && primal.requires_grad() ? primal.clone() : primal);
  }
  func::Jvp result;
  {
    autograd::ForwardMode level;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (tangents[i].defined()) inputs[i] = level.with_tangent(inputs[i], tangents[i]);
    }
    result.outputs = function(inputs);
    for (const Tensor& output : result.outputs) result.tangents.push_back(level.tangent_of(output));
  }
  for (std::size_t i = 0; i < result.outputs.size(); ++i) {
    Tensor& tangent = result.tangents[i];
    tangent = tangent.defined() ? tangent.contiguous() : zeros_like(result.outputs[i]);
  }
  return result;
}

func::Jvp detail::jacfwd(const TensorFunction& function, const Tensors& primals,
                         func::Randomness randomness) {
  const auto both = [&](const Tensors& tangents) {
    auto [outputs, changes] = jvp(function, primals, tangents);
    changes.insert(changes.end(), outputs.begin(), outputs.end());
    return changes;
  };
  const Tensors columns = over_basis(both, primals, randomness, {});
  const std::size_t count = columns.size() / 2;
  func::Jvp result;
  for (std::size_t i = 0; i < count; ++i) {
    const Tensor& output = result.outputs.emplace_back(columns[count + i][0].clone());
    int64_t start = 0;
    for (const Tensor& primal : primals) {
      const Tensor block = columns[i].narrow(0, start, primal.numel()).movedim(0, -1);
      result.tangents.push_back(block.reshape(each_of(output.shape(), primal.shape())));
      start += primal.numel();
    }
  }
  return result;
}

namespace func {

Vjp::Vjp(const detail::TensorFunction& function, const Tensors& primals)
    : pullback_(std::make_shared<autograd::Pullback>(function, primals)) {}

const Tensors& Vjp::outputs() const { return pullback_->outputs(); }

Tensors Vjp::operator()(const Tensors& cotangents) const {
  check_seeds("vjp", "the gradient", cotangents, outputs());
  return (*pullback_)(cotangents);
}

Tensors Vjp::gradient(std::size_t output) const {
  const Tensor& value = chosen("grad", outputs(), output);
  if (value.dim() != 0) {
    fail<ShapeError>("grad: the function must return a scalar, but it returned ", value.shape(),
                     ". Use vjp or jacrev.");
  }
  if (value.is_complex()) {
    fail<DtypeError>("grad: the function must return a real scalar, but it returned ",
                     value.dtype());
  }
  Tensors cotangents(outputs().size());
  cotangents[output] = ones_like(value);
  return (*pullback_)(cotangents);
}

Tensors Vjp::jacobian(std::size_t output, std::optional<int64_t> chunk_size) const {
  const Tensor& value = chosen("jacobian", outputs(), output);
  if (value.dim() == 0) return gradient(output);
  const auto row = [&](const Tensors& unit) {
    Tensors cotangents(outputs().size());
    cotangents[output] = unit[0];
    return (*pullback_)(cotangents);
  };
  Tensors blocks = over_basis(row, {value}, Randomness::same, chunk_size);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Tensor rows = value.numel() == 0 ? blocks[i].narrow(0, 0, 0) : blocks[i];
    blocks[i] = rows.contiguous().view(each_of(value.shape(), pullback_->primals()[i].shape()));
  }
  return blocks;
}

}  // namespace func
}  // namespace retape
