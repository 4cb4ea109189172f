#include "support/array.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/layout.h"

namespace retape::test {
namespace {

template <class T>
T converted(double value) {
  if constexpr (!std::is_integral_v<T>) {
    return static_cast<T>(value);
  } else {
    return static_cast<T>(static_cast<int64_t>(value));
  }
}

Strides strides_for(const Shape& shape, Order order) {
  Strides strides = shape;
  int64_t stride = order == Order::stepped ? 2 : 1;
  for (int64_t i = 0; i < shape.size(); ++i) {
    const int64_t axis = order == Order::transposed ? i : shape.size() - 1 - i;
    strides[axis] = order == Order::reversed ? -stride : stride;
    stride = stride * std::max<int64_t>(shape[axis], 1) + (order == Order::stepped ? 3 : 0);
  }
  if (order == Order::repeated && !shape.empty()) strides[0] = 0;
  if (order == Order::constant && !shape.empty()) strides.back() = 0;
  return strides;
}

// Calls `visit(position, offset)` for each element, in row-major order.
template <class Visit>
void for_each_element(const Tensor& tensor, const Visit& visit) {
  const int64_t length = tensor.dim() == 0 ? 1 : tensor.size(-1);
  const int64_t stride = tensor.dim() == 0 ? 0 : tensor.stride(-1);
  for (int64_t row = 0, count = tensor.numel(); row < count; row += length) {
    const int64_t start = offset_at(tensor.shape(), tensor.strides(), row);
    for (int64_t i = 0; i < length; ++i) visit(row + i, start + i * stride);
  }
}

Tensor borrowed_tensor(const Shape& shape, Dtype dtype, Order order) {
  const Strides strides = strides_for(shape, order);
  const Extent elements = extent({dtype, shape, strides});
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>(
      std::max<int64_t>(elements.size(), 1) * itemsize(dtype), dtype == bool_ ? 1 : 0xFF);
  return from_blob(bytes->data() - elements.begin * itemsize(dtype), dtype, shape,
                   {.strides = strides, .owner = bytes});
}

// An element that cancels to nearly zero carries the rounding of its terms, which this stands for.
double typical_magnitude(const std::vector<double>& values) {
  std::vector<double> magnitudes;
  for (std::size_t i = 0; i < values.size(); i += values.size() / 500 + 1) {
    if (values[i] != 0 && std::isfinite(values[i])) magnitudes.push_back(std::abs(values[i]));
  }
  const double least = 1 / static_cast<double>(values.size() + 1);
  if (magnitudes.empty()) return least;
  const auto median = magnitudes.begin() + std::ssize(magnitudes) / 2;
  std::ranges::nth_element(magnitudes, median);
  return std::max(*median, least);
}

Verdict compare(const Tensor& actual, const Array& expected, double tolerance) {
  if (!actual.defined()) return {"the tensor is undefined"};
  if (actual.shape() != expected.shape) {
    return {message("the shape is ", actual.shape(), ", not ", expected.shape)};
  }
  const std::vector<double> values = array_of(actual).values;
  double typical = typical_magnitude(expected.values);
  // Each step of an op on halves rounds, its largest terms too.
  for (const double value : expected.values) {
    if (is_half(actual.dtype()) && std::isfinite(value))
      typical = std::max(typical, std::abs(value));
  }
  return with_type(actual.dtype(), [&]<class T>(T /*type*/) -> Verdict {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto wanted = static_cast<double>(converted<T>(expected.values[i]));
      const double error = std::abs(values[i] - wanted);
      if (values[i] == wanted || (std::isnan(values[i]) && std::isnan(wanted))) continue;
      if (std::isfinite(wanted) && error <= tolerance * (std::abs(wanted) + typical)) continue;
      return {message(std::setprecision(15), "element ", i, " of ", expected.shape, " is ",
                      values[i], ", not ", wanted)};
    }
    return {};
  });
}

}  // namespace

double Array::operator[](const Shape& index) const {
  int64_t position = 0;
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + index[axis];
  }
  return values.at(position);
}

Array array_of(const Tensor& tensor) {
  Array array{tensor.shape(), std::vector<double>(tensor.numel())};
  with_type(tensor.dtype(), [&]<class T>(T /*type*/) {
    const T* first = tensor.data<const T>();
    for_each_element(tensor, [&](int64_t position, int64_t offset) {
      array.values[position] = static_cast<double>(first[offset]);
    });
  });
  return array;
}

std::ostream& operator<<(std::ostream& stream, Order order) {
  constexpr const char* names[] = {"dense",    "transposed", "stepped",
                                   "reversed", "repeated",   "constant"};
  return stream << names[static_cast<int>(order)];
}

Tensor tensor_of(const Array& array, Dtype dtype, Order order) {
  Tensor tensor = order == Order::dense ? empty(array.shape, {.dtype = dtype})
                                        : borrowed_tensor(array.shape, dtype, order);
  with_type(dtype, [&]<class T>(T /*type*/) {
    T* first = tensor.data<T>();
    for_each_element(tensor, [&](int64_t position, int64_t offset) {
      first[offset] = converted<T>(array.values[position]);
    });
  });
  return tensor;
}

std::ostream& operator<<(std::ostream& stream, const Verdict& verdict) {
  return stream << (verdict ? "true" : verdict.fault);
}

Verdict close(const Tensor& actual, const Array& expected) {
  if (!actual.defined() || !actual.is_floating_point()) return compare(actual, expected, 0);
  if (is_half(actual.dtype()))
    return compare(actual, expected, 4 * limits_of(actual.dtype()).epsilon);
  return compare(actual, expected, actual.dtype() == float32 ? 1e-5 : 1e-12);
}

Verdict close(const Tensor& actual, const Tensor& expected) {
  return close(actual, array_of(expected));
}

Verdict holds(const Tensor& actual, const NestedValues& expected) {
  Array array{expected.shape(), {}};
  for (const Scalar number : expected.numbers()) array.values.push_back(number.to<double>());
  return close(actual, array);
}

Verdict identical(const Tensor& actual, const Tensor& expected) {
  if (actual.defined() && actual.dtype() != expected.dtype()) {
    return {message("the dtype is ", actual.dtype(), ", not ", expected.dtype())};
  }
  return compare(actual, array_of(expected), 0);
}

}  // namespace retape::test
