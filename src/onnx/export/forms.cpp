#include "onnx/export/forms.h"

#include "core/demangle.h"

namespace retape::onnx {

TracedOp::TracedOp(Builder& node, const Trace& trace, const Trace::Step& step, Names inputs)
    : node(node), name(step.op->name()), inputs(std::move(inputs)), trace_(trace), step_(step) {
  step.op->attributes(*this);
}

std::optional<double> TracedOp::number(int input) const {
  const Tensor& x = tensor(input);
  if (x.dim() != 0 || !impl(x).storage->is_constant) return std::nullopt;
  return x.item<double>();
}

// The ops that index expand their index in the step just before.
std::optional<Shape> TracedOp::shape_before_expanding(int input) const {
  const Trace::Step* before = std::max(trace_.steps.data() + 1, &step_) - 1;
  const bool is_expansion =
      before->outputs == std::vector{step_.inputs[input]} && struct_of(*before->op) == "Expand";
  return is_expansion ? std::optional(trace_.values[before->inputs[0]].shape()) : std::nullopt;
}

Name TracedOp::wide(int input) const {
  if (!has(input) || wide(dtype(input)) == dtype(input)) return inputs[input];
  return node.cast(inputs[input], wide(dtype(input)));
}

Name TracedOp::narrowed(const Name& x, int output) const {
  const Dtype own = result(output).dtype();
  return wide(own) == own ? x : node.cast(x, own);
}

Shape TracedOp::sizes(std::string_view attribute) const {
  return {integers(attribute).begin(), integers(attribute).end()};
}

Scalar TracedOp::scalar(std::string_view attribute) const {
  const bool is_real = std::holds_alternative<double>(attributes_.at(std::string(attribute)));
  return is_real ? Scalar(real(attribute)) : Scalar(integer(attribute));
}

void TracedOp::sizes(std::string_view attribute, std::span<int64_t> sizes, bool /*is_list*/) {
  Integers resolved;
  for (const int64_t size : sizes) resolved.push_back(is_symbol(size) ? resolve(size) : size);
  attributes_[std::string(attribute)] = resolved;
}

void TracedOp::setting(std::string_view attribute, Setting setting) {
  const auto converted = []<class T>(T value) -> Attribute {
    if constexpr (std::is_same_v<T, double>) {
      return value;
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return std::string(value);
    } else {
      return Integers{static_cast<int64_t>(value)};
    }
  };
  attributes_[std::string(attribute)] = std::visit(converted, setting);
}

// The type is such as `retape::OpValue<retape::PartOf<retape::Range>, 1ul>`.
std::string struct_of(const AnyOp& op) {
  std::string type = demangled(typeid(op));
  type = type.substr(0, type.find_first_of(">,"));
  return type.substr(type.rfind(':') + 1);
}

Form form_of(const AnyOp& op) {
  static const auto& table = *[] {
    auto* all = new std::map<std::string_view, Form>{{"Pointwise", pointwise_form}};
    for (const auto family : {indexing_forms, layer_forms, reduction_forms, shape_forms}) {
      for (const auto& entry : family()) all->insert(entry);
    }
    return all;
  }();
  const auto found = table.find(struct_of(op));
  return found == table.end() ? nullptr : found->second;
}

}  // namespace retape::onnx
