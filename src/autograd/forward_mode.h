// The interpreter of forward mode.
//
// Tensors aren't wrapped: each carries its own tangent. Tangents are never written in place: as on
// the tape, a write gives the base a new one, and its views derive theirs when they are next used.
#pragma once

#include "dispatch/interpreter.h"

namespace retape::autograd {

class ForwardMode final : public Interpreter {
 public:
  ForwardMode() = default;
  ~ForwardMode() override;

  /// Undefined if the tangent is zero.
  Tensor tangent_of(const Tensor& tensor);
  /// A new handle on `tensor`, whose tangent has `term` added. It also works while inner
  /// interpreters are active.
  Tensor with_tangent(const Tensor& tensor, const Tensor& term);

  bool follows(const Tensor& tensor) const override;
  Tensors apply(const AnyOp& op, const Tensors& inputs) override;

 private:
  using Tangent = Transformed::Tangent;
  struct AddTangent;

  Tangent* find(const Tensor& tensor) const;
  int64_t writes_to(const Tensor& tensor) const;
  bool is_stale(const Tensor& view) const;
  void set(const Tensor& tensor, Tensor tangent);
  void derive_from_base(const Tensor& view);
  Tensors write(const AnyOp& op, const Tensors& inputs);

  /// The destructor clears these, so that no tangent outlives its interpreter.
  std::vector<std::weak_ptr<Tangent>> tangents_;
};

/// For a custom function that writes to an input.
[[noreturn]] void fail_on_hidden_write(std::string_view function);

}  // namespace retape::autograd
