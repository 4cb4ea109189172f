// What an op is: a small copyable struct that holds no tensors. It derives from one of the bases
// below, and has:
//
//   name                       for errors, the tape and graphs
//   attributes(visit)          shows its other fields, by name
//   type(inputs...)            the shape rule: a TensorType, or an array for several results
//   launch(result, inputs...)  fills the result, off the tape; it never sees a meta tensor
//   saves(input)               what that input's gradient reads, if anything
//   gradient(pass, input)      the rule, written with ops; or gradients(pass), for all at once
//
// A view has `layout(input)` in place of `type` and `launch`. An op with `run(inputs...)` does all
// of that itself, and puts itself on the tape. These are optional:
//
//   device                     of the results, if not that of the inputs
//   takes_complex              its rules hold for complex inputs, which `apply` otherwise refuses
//   fused_gradients(pass)      kernels for a pass that nothing differentiates or transforms
//   batched(batch)             the rule of vmap, which otherwise loops over the examples
//   tangent(forward)           the rule of forward mode, which otherwise transposes the gradient
//   composite(inputs)          the op in other ops, which stands in for either of the last two
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/sizes.h"
#include "dispatch/node.h"

namespace retape {

class Interpreter;
struct Batch;

using Tensors = std::vector<Tensor>;

/// An op's inputs. Optional ones may be undefined tensors.
using TensorRefs = std::span<const Tensor* const>;

enum class OpKind {
  computation,  ///< Its results are new tensors.
  view,         ///< Its results are views of its first input.
  write,        ///< It changes its first input, and has no result.
  draw,         ///< It draws random numbers, and advances its input, a generator.
  transform,    ///< It is internal to a transform, and never a step of a graph.
};

struct Op {
  static constexpr OpKind kind = OpKind::computation;
  /// For an op that is internal to an interpreter: that interpreter, which runs it directly.
  static constexpr const Interpreter* owner = nullptr;
  static constexpr bool takes_complex = false;

  static constexpr Saves saves(int /*input*/) { return {}; }
};

/// It is linear in its first input, and the others have no derivative. So it is its own tangent.
struct LinearOp : Op {
  static constexpr bool takes_complex = true;
};

struct ViewOp : LinearOp {
  static constexpr OpKind kind = OpKind::view;
};

/// Its results have no derivative, and are never on the tape.
struct ConstantOp : Op {
  static constexpr bool takes_complex = true;
};

/// What a forward rule sees.
struct Forward {
  const Tensors& inputs;
  const Tensors& outputs;
  /// The tangent of each input, or undefined for zero. At least one is defined.
  const Tensors& tangents;
};

/// Visits an op's fields, as in `visit("axis", axis)`. A graph lists them, and fills in the sizes
/// and devices that it was traced without.
class Attributes {
 public:
  using Setting = std::variant<bool, int64_t, double, std::string_view, Dtype>;

  template <class T>
  void operator()(std::string_view name, T& value) {
    if constexpr (std::is_same_v<T, int64_t>) {
      sizes(name, {&value, 1}, false);
    } else if constexpr (std::is_convertible_v<T&, std::span<int64_t>>) {
      sizes(name, value, true);
    } else if constexpr (std::is_enum_v<T> && !std::is_same_v<T, Dtype>) {
      setting(name, static_cast<int64_t>(value));
    } else {
      setting(name, value);
    }
  }
  template <class T>
  void operator()(std::string_view name, std::optional<T>& value) {
    if (value) (*this)(name, *value);
  }
  void operator()(std::string_view name, Scalar& value);
  void operator()(std::string_view name, Axes axes);
  /// Some elements of a contiguous tensor of the shape `whole`.
  void region(Layout& region, Shape& whole);

  virtual void operator()(std::string_view name, Device& device) = 0;
  /// The tape's sequence number when the ops that feed this one began.
  virtual void since(std::uint64_t& /*sequence*/) {}

 protected:
  ~Attributes() = default;

  virtual void sizes(std::string_view name, std::span<int64_t> sizes, bool is_list) = 0;
  virtual void setting(std::string_view name, Setting setting) = 0;
};

}  // namespace retape
