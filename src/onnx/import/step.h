// A node of a file, once its operator is found and its values are numbered.
#pragma once

#include <functional>

#include "onnx/file.h"

namespace retape::onnx {

class Call;

struct Operator {
  /// It may give more outputs than the node has. A fused operator gives none if it doesn't suit.
  struct Function : std::function<Tensors(const Call&)> {
    template <std::invocable<const Call&> Compute>
    Function(Compute compute)
        : function([compute](const Call& call) { return Tensors{compute(call)}; }) {}
  };

  std::string_view name;
  /// A letter for each input: `x` for data, `s` for a setting, `b` for a statistic and `t` for a
  /// tensor of which only the shape or the dtype counts. A lone `*` takes any amount of data.
  std::string_view inputs;
  Function run;
  /// Their names, with spaces between. A text lists its values, as in "mode=edge|wrap".
  std::string_view attributes = {};
  /// The oldest opset in which it means what it does in opset 11.
  int64_t since = oldest_opset;

  bool draws() const { return name == "Dropout" || name.starts_with("Random"); }
  char kind_of_input(std::size_t place) const { return inputs == "*" ? 'x' : inputs[place]; }
};

/// The number of an optional value that is absent.
inline constexpr int absent = -1;

struct Step {
  const Operator* op;
  std::string name;
  std::vector<int> inputs;
  std::vector<int> outputs;
  NamedAttributes attributes;
  /// For a fused step: the steps that it replaces, in order.
  std::vector<Step> parts = {};
  /// The values that no later step reads.
  std::vector<int> last_uses = {};
};

}  // namespace retape::onnx
