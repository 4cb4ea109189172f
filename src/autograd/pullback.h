// Reverse mode under the other transforms.
//
// The tape only has plain tensors. Examples are independent, so where outputs and inputs are
// batches, one pass over the batches gives each example its gradient. And since derivatives
// commute, the tangent of a gradient is the gradient of the output's tangent.
#pragma once

#include "autograd/engine.h"
#include "dispatch/op.h"
#include "retape/detail/tensor_function.h"

namespace retape::autograd {

/// The gradient for each input, or an undefined tensor where none arrives. An output that is off
/// the tape, or has no cotangent, gives none.
Tensors pull_back(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs,
                  const EngineOptions& options);

/// A function's outputs at one point, and its reverse-mode derivative there.
class Pullback {
 public:
  /// Under vmap, each example gets a gradient of its own. If the function `reads_only` certain
  /// tensors, examples that share all of them share the work too.
  Pullback(const detail::TensorFunction& function, const Tensors& primals,
           const Tensors* reads_only = nullptr);

  const Tensors& primals() const { return primals_; }
  const Tensors& outputs() const { return outputs_; }

  /// The gradient for each primal. An undefined cotangent counts as zeros.
  Tensors operator()(const Tensors& cotangents) const;
  /// The outputs' tangents. The reverse pass is linear, so differentiating it in reverse gives
  /// forward mode.
  Tensors transposed(std::string_view op, const Tensors& tangents) const;

 private:
  bool creates_graph(const Tensors& seeds) const;

  Tensors primals_;
  Tensors taped_outputs_;
  Tensors outputs_;
  bool depends_on_others_;
};

}  // namespace retape::autograd
