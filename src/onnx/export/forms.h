// The ONNX forms of our ops.
#pragma once

#include "core/dtypes.h"
#include "graph/trace.h"
#include "onnx/export/builder.h"

namespace retape::onnx {

/// One step of a trace, as its form sees it.
class TracedOp final : private Attributes {
 public:
  TracedOp(Builder& node, const Trace& trace, const Trace::Step& step, Names inputs);

  Builder& node;
  const std::string_view name;
  /// An absent optional input has an empty name.
  const Names inputs;

  bool has(int input) const { return !inputs[input].empty(); }
  const Shape& shape(int input) const { return tensor(input).shape(); }
  int64_t rank(int input) const { return shape(input).size(); }
  Dtype dtype(int input) const { return tensor(input).dtype(); }
  /// The value of an input that is one of the function's numbers.
  std::optional<double> number(int input) const;
  /// If an input is the result of `expand`, the shape that it had.
  std::optional<Shape> shape_before_expanding(int input) const;
  const Tensor& result(int output = 0) const { return trace_.values[step_.outputs[output]]; }

  /// The dtype in which to compute: runtimes have few kernels for 8-bit and 16-bit dtypes.
  static Dtype wide(Dtype dtype) {
    return itemsize(dtype) > 2 ? dtype : is_half(dtype) ? float32 : int32;
  }
  /// An input in that dtype.
  Name wide(int input) const;
  /// A value of the result's wide dtype, in the result's own.
  Name narrowed(const Name& x, int output = 0) const;

  bool has(std::string_view attribute) const { return attributes_.contains(attribute); }
  /// An integer may be a free size. A flag or a choice is an integer too.
  int64_t integer(std::string_view attribute) const { return integers(attribute)[0]; }
  bool flag(std::string_view attribute) const { return has(attribute) && integer(attribute) != 0; }
  const Integers& integers(std::string_view attribute) const { return get<Integers>(attribute); }
  Shape sizes(std::string_view attribute) const;
  double real(std::string_view attribute) const { return get<double>(attribute); }
  Scalar scalar(std::string_view attribute) const;
  const std::string& text(std::string_view attribute) const { return get<std::string>(attribute); }

 private:
  const Tensor& tensor(int input) const { return trace_.values[step_.inputs[input]]; }

  template <class T>
  const T& get(std::string_view attribute) const {
    return std::get<T>(attributes_.at(std::string(attribute)));
  }

  void operator()(std::string_view /*name*/, Device& /*device*/) override {}
  void sizes(std::string_view attribute, std::span<int64_t> sizes, bool is_list) override;
  void setting(std::string_view attribute, Setting setting) override;

  const Trace& trace_;
  const Trace::Step& step_;
  NamedAttributes attributes_;
};

/// Adds the nodes of an op, and gives its results. It may leave out the last of them.
using Form = Names (*)(const TracedOp& op);

/// Forms by the name of their op's struct. An op's own name won't do, since a user's op may have
/// any, and a conversion or a slice bears the name of the function that made it.
using Forms = std::vector<std::pair<std::string_view, Form>>;

Forms indexing_forms();
Forms layer_forms();
Forms reduction_forms();
Forms shape_forms();
Names pointwise_form(const TracedOp& op);

/// The name of the op's struct, such as "Product".
std::string struct_of(const AnyOp& op);
/// Null if there is none.
Form form_of(const AnyOp& op);

}  // namespace retape::onnx
