#include "onnx/import/call.h"

#include "core/dtypes.h"
#include "core/size_operations.h"
#include "dispatch/allocate.h"
#include "retape/creation.h"
#include "retape/ops/shape.h"

namespace retape::onnx {
namespace {

template <class T>
Tensor filled_with(const std::vector<T>& elements, const Shape& shape) {
  Tensor tensor = allocate_constant("onnx", {dtype_of<T>, shape});
  std::ranges::copy(elements, reinterpret_cast<T*>(impl(tensor).first_element()));
  return tensor;
}

// An elementwise operator on sizes. Returns nullopt if the result depends on their values.
std::optional<int64_t> combined(std::string_view op, int64_t a, int64_t b) {
  if (op == "Add") return computed(SizeOperation::add, a, b);
  if (op == "Sub") return computed(SizeOperation::subtract, a, b);
  if (op == "Mul") return b == 1 ? a : a == 1 ? b : computed(SizeOperation::multiply, a, b);
  const auto is_negative = [](int64_t number) { return number < 0 && !is_symbol(number); };
  const bool has_negative = is_negative(a) || is_negative(b);
  if (op == "Div" && !has_negative) return computed(SizeOperation::floor_divide, a, b);
  if (op == "Mod" && !has_negative) return computed(SizeOperation::remainder, a, b);
  if (op == "Equal" && (a == b || has_negative || (!is_symbol(a) && !is_symbol(b)))) return a == b;
  return std::nullopt;
}

std::optional<Tensors> combine_sizes(const Call& call) {
  const std::optional<Shape> shape = broadcast(call.shape(0), call.shape(1));
  if (!shape || call.dtype(0) != int64 || call.dtype(1) != int64) return std::nullopt;
  Integers sizes = call.value(0).tensor.expand(*shape).to_vector<int64_t>();
  const Integers others = call.value(1).tensor.expand(*shape).to_vector<int64_t>();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::optional<int64_t> size = combined(call.step.op->name, sizes[i], others[i]);
    if (!size) return std::nullopt;
    sizes[i] = *size;
  }
  return Tensors{constant_of(sizes, *shape).to(call.step.op->name == "Equal" ? bool_ : int64)};
}

// Whether the step only moves the symbols about.
bool only_moves(const Call& call) {
  constexpr std::string_view movers[] = {"Expand", "Gather", "Identity", "Reshape",
                                         "Slice",  "Split",  "Squeeze",  "Unsqueeze"};
  const std::string_view op = call.step.op->name;
  if (op == "Concat" || op == "Where") return true;
  if (op == "Cast") return call.integer("to", 0) == code_of(int64);
  for (int input = 1; input < call.input_count(); ++input) {
    if (call.has(input) && call.value(input).has_symbols) return false;
  }
  return std::ranges::count(movers, op) != 0;
}

}  // namespace

Tensor as_constant(Tensor tensor) {
  bool& is_constant = impl(tensor).storage->is_constant;
  if (!is_constant) is_constant = true;  // Other threads read those of the file.
  return tensor;
}

Tensor constant_of(const Integers& elements, const Shape& shape) {
  return filled_with(elements, shape);
}

Tensor constant_of(const Reals& elements, const Shape& shape, Dtype dtype) {
  const OnHost on_host;
  return as_constant(filled_with(elements, shape).to(dtype));
}

const Value& Call::value(int input) const {
  if (!has(input)) fail<ValueError>("its input ", input, " is missing");
  return values_[step.inputs[input]];
}

Tensor Call::operator[](int input) const {
  const Value& given = value(input);
  if (!given.is_known) return given.tensor;
  if (!given.has_symbols || !context.inferring) return placed(given.tensor);
  Tensors sizes;
  for (const int64_t size : integers(input)) sizes.push_back(full({}, size));
  return stack(sizes).view(given.tensor.shape());
}

Tensor Call::placed(const Tensor& constant) const {
  const auto converted = [&] {
    const OnHost on_host;
    return as_constant(constant.to(present(constant.dtype())));
  };
  const bool is_current = present(constant.dtype()) == constant.dtype();
  return (is_current ? constant : converted()).to(run_context.device);
}

Tensors Call::all_inputs() const {
  Tensors all{(*this)[0]};
  for (int input = 1; input < input_count(); ++input) all.push_back((*this)[input]);
  return all;
}

template <class T>
std::vector<T> Call::elements(int input) const {
  const Value& given = value(input);
  if (!given.is_known) return given.tensor.to_vector<T>();
  const Layout& layout = layout_of(given.tensor);
  std::vector<T> all(product(layout.shape));
  with_type(layout.dtype, [&]<class Stored>(Stored) {
    for (int64_t i = 0; i < std::ssize(all); ++i) {
      const int64_t offset = offset_at(layout.shape, layout.strides, i);
      all[i] = Scalar(element_at<Stored>(impl(given.tensor).first_element(), offset)).to<T>();
    }
  });
  return all;
}

Integers Call::integers(int input) const {
  if (is_floating_point(dtype(input))) {
    fail<DtypeError>("its input ", input, " must hold integers, but it is ", dtype(input));
  }
  return elements<int64_t>(input);
}

Reals Call::reals(int input) const {
  if (value(input).has_symbols) fail<ShapeError>("its input ", input, " needs a size that is free");
  return elements<double>(input);
}

Scalar Call::number(int input) const {
  if (element_count(shape(input)) != 1) {
    fail<ShapeError>("its input ", input, " must be one number, but it is ", shape(input));
  }
  return is_floating_point(dtype(input)) ? Scalar(reals(input)[0]) : Scalar(integers(input)[0]);
}

bool Call::is_number(int input) const {
  return value(input).is_known && !value(input).has_symbols && product(shape(input)) == 1;
}

int64_t Call::axis(int64_t otherwise) const {
  return existing_axis("axis", integer("axis", otherwise), shape(0).size());
}

Integers Call::list(std::string_view name, int input) const {
  return has(input) ? integers(input) : attribute(name, Integers());
}

std::optional<Tensors> run_on_symbols(const Call& call) {
  if (only_moves(call)) return call.step.op->run(call);
  return call.has(0) && call.has(1) ? combine_sizes(call) : std::nullopt;
}

}  // namespace retape::onnx
