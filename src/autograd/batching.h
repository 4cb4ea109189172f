// The interpreter of vmap.
//
// The function sees tensors without memory, each of which stands for every example of a batch. An
// op on them becomes its batch rule on the batches, and only those ops go on the tape.
#pragma once

#include "ops/rules.h"
#include "retape/func.h"

namespace retape::autograd {

class Batching final : public Interpreter {
 public:
  Batching(int64_t size, func::Randomness randomness) : size(size), randomness(randomness) {}

  const int64_t size;
  const func::Randomness randomness;

  // These two also work while inner interpreters are active.
  /// The tensor that stands for each example along the first axis.
  Tensor enter(const Tensor& batch) const;
  /// All examples, along a new first axis.
  Tensor leave(const Tensor& example) const;

  bool follows(const Tensor& tensor) const override;
  bool takes(const AnyOp& op, const Tensors& inputs) const override;
  Tensors apply(const AnyOp& op, const Tensors& inputs) override;
};

/// `function(inputs)`, where it only ever sees plain tensors: under vmap, one example after
/// another.
Tensors on_plain_tensors(std::string_view name, const detail::TensorFunction& function,
                         const Tensors& inputs);

}  // namespace retape::autograd
