// Giving ops another meaning, as vmap, forward mode and tracing do.
//
// A thread has a stack of interpreters. An op goes to the innermost one that takes it, which does
// its work with more ops. Those go to the interpreters further out, and at last to the tape and the
// kernels. So these two only ever see plain tensors.
#pragma once

#include <memory>

#include "dispatch/context.h"
#include "dispatch/op.h"

namespace retape {

/// An op's results, and the tangent of each. A zero tangent may be undefined or left out.
struct Duals {
  Tensors outputs;
  Tensors tangents;
};

/// An op of any type, as interpreters see it. A rule returns nullopt if the op lacks it.
class AnyOp {
 public:
  virtual ~AnyOp() = default;

  virtual std::string_view name() const = 0;
  virtual OpKind kind() const = 0;
  virtual const Interpreter* owner() const { return nullptr; }
  /// Whether it runs none of the user's code.
  virtual bool is_pure() const { return true; }
  virtual void attributes(Attributes& /*visit*/) {}
  virtual std::unique_ptr<AnyOp> copy() const = 0;

  /// Runs the op directly, bypassing interpreters.
  virtual Tensors run(const Tensors& inputs) const = 0;
  virtual std::optional<Tensors> batched(const Batch& /*batch*/) const { return {}; }
  virtual std::optional<Duals> forward(const Tensors& /*inputs*/,
                                       const Tensors& /*tangents*/) const {
    return {};
  }
  virtual std::optional<Tensors> composite(const Tensors& /*inputs*/) const { return {}; }
};

/// Construction pushes the interpreter onto its thread's stack, and destruction pops it.
class Interpreter {
 public:
  Interpreter();
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  virtual ~Interpreter() { context.interpreter = outer; }

  Interpreter* const outer = context.interpreter;
  /// Unique in the process.
  const std::uint64_t id;

  /// Whether this interpreter tracks the tensor, as vmap does a batched one.
  virtual bool follows(const Tensor& tensor) const = 0;
  virtual bool takes(const AnyOp& op, const Tensors& inputs) const;
  /// Called with `outer` as the current interpreter.
  virtual Tensors apply(const AnyOp& op, const Tensors& inputs) = 0;
};

Tensors interpret(const AnyOp& op, const Tensors& inputs);

/// Whether an interpreter follows the tensor, so that only ops may touch it.
bool is_transformed(const Tensor& tensor);

/// Whether the tensor has real values: it is not meta, not under `infer`, and not a vmap
/// placeholder.
bool has_values(const Tensor& tensor);

/// What vmap and forward mode add to a tensor.
struct Transformed final : detail::Counted {
  struct Tangent {
    std::uint64_t level = 0;  ///< The id of its interpreter, or 0 once that has ended.
    Tensor value;
    /// How often the tensor, or for a view its base, had been written at this level by then.
    int64_t writes = 0;
  };

  /// For a vmap placeholder: the tensor that holds all examples, along its first axis.
  Tensor batch;
  std::uint64_t batch_level = 0;
  std::vector<std::shared_ptr<Tangent>> tangents;
};

inline Transformed* transformed(const Tensor& tensor) {
  return static_cast<Transformed*>(impl(tensor).transformed.get());
}

/// The tensor itself, or the plain one that holds all of its examples.
inline const Tensor& plain(const Tensor& tensor) {
  const Transformed* more = transformed(tensor);
  return more && more->batch.defined() ? plain(more->batch) : tensor;
}

/// Appends `plain(tensor)`, and the plain tensors of its tangents.
void add_plain_parts(const Tensor& tensor, Tensors& parts);

}  // namespace retape
