// What an operator sees when it runs.
#pragma once

#include <span>

#include "core/sizes.h"
#include "dispatch/context.h"
#include "onnx/import/step.h"

namespace retape::onnx {

struct Value {
  Tensor tensor;
  /// The value follows from constants and shapes alone. The host has computed it, and can read it
  /// without waiting for a kernel, also while a plan is recorded.
  bool is_known = false;
  /// The value is known, but for some elements that are the symbols of unknown sizes.
  bool has_symbols = false;
};

/// While it lives, ops run at once, and no plan, graph or transform sees them.
struct [[nodiscard]] OnHost {
  Unrecorded unrecorded;
  Scoped<Queue*> queue{context.queue, nullptr};
};

/// The tensor, which the host has just computed, as one that a plan may keep.
Tensor as_constant(Tensor tensor);

/// A constant of that shape with these elements.
Tensor constant_of(const Integers& elements, const Shape& shape);
Tensor constant_of(const Reals& elements, const Shape& shape, Dtype dtype);

/// What holds for one run of a graph.
struct RunContext {
  int64_t opset;
  Device device;
  /// If the model was converted, the dtype of its weights in the file and now.
  Dtype stored_dtype;
  Dtype present_dtype;
};

class Call {
 public:
  Call(const Step& step, std::span<const Value> values, const RunContext& run_context)
      : step(step), run_context(run_context), values_(values) {}

  const Step& step;
  const RunContext run_context;

  int input_count() const { return static_cast<int>(step.inputs.size()); }
  bool has(int input) const { return input < input_count() && step.inputs[input] != absent; }
  bool wants(int output) const {
    return output < std::ssize(step.outputs) && step.outputs[output] != absent;
  }

  /// An input as it is. This and the following throw if it is absent.
  const Value& value(int input) const;
  const Shape& shape(int input) const { return value(input).tensor.shape(); }
  Dtype dtype(int input) const {
    const Dtype own = value(input).tensor.dtype();
    return value(input).is_known ? present(own) : own;
  }
  /// An input for ops to take.
  Tensor operator[](int input) const;
  Tensor optional(int input) const { return has(input) ? (*this)[input] : Tensor(); }
  Tensors all_inputs() const;

  /// An input's elements. Unless it is known, this waits for its kernels.
  Integers integers(int input) const;
  Reals reals(int input) const;
  Scalar number(int input) const;
  /// Whether the input is known, and is a single number.
  bool is_number(int input) const;

  bool has(std::string_view attribute) const { return step.attributes.contains(attribute); }
  template <class T>
  const T& attribute(std::string_view name) const {
    const auto found = step.attributes.find(name);
    const T* held = found == step.attributes.end() ? nullptr : std::get_if<T>(&found->second);
    if (!held) fail<ValueError>("the attribute ", name, " is missing or of another type");
    return *held;
  }
  template <class T>
  T attribute(std::string_view name, T otherwise) const {
    return has(name) ? attribute<T>(name) : otherwise;
  }
  int64_t integer(std::string_view name, int64_t otherwise) const {
    return attribute(name, otherwise);
  }
  double real(std::string_view name, double otherwise) const { return attribute(name, otherwise); }
  bool flag(std::string_view name, bool otherwise = false) const {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  std::string text(std::string_view name, std::string otherwise) const {
    return attribute(name, std::move(otherwise));
  }
  /// The attribute "axis", counted from the front of the first input.
  int64_t axis(int64_t otherwise) const;
  /// A list that older opsets give as an attribute, and newer ones as an input. It may be empty.
  Integers list(std::string_view name, int input) const;

  /// What a dtype of the file has become.
  Dtype present(Dtype dtype) const {
    return dtype == run_context.stored_dtype ? run_context.present_dtype : dtype;
  }
  TensorOptions options(Dtype dtype) const { return {dtype, run_context.device}; }
  /// A constant of the host, for ops to take.
  Tensor placed(const Tensor& constant) const;

 private:
  template <class T>
  std::vector<T> elements(int input) const;

  std::span<const Value> values_;
};

inline Shape shape_from(const Integers& sizes) { return {sizes.begin(), sizes.end()}; }

/// The outputs of a step on known inputs of which some have symbols, if they are known too.
std::optional<Tensors> run_on_symbols(const Call& call);

}  // namespace retape::onnx
