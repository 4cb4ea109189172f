// Expected values, and comparing tensors with them. Nothing here runs an op.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "retape/creation.h"

namespace retape::test {

/// Numbers in row-major order.
struct Array {
  Shape shape;
  std::vector<double> values;

  double operator[](const Shape& index) const;
};

Array array_of(const Tensor& tensor);

/// How a tensor lies in memory. Any gaps hold NaN.
enum class Order {
  dense,
  transposed,  ///< Column-major.
  stepped,     ///< With gaps along every axis.
  reversed,    ///< With negative strides.
  repeated,    ///< With stride 0 along the first axis,
  constant,    ///< or along the last. These two keep one slice of the values.
};
std::ostream& operator<<(std::ostream& stream, Order order);

/// A leaf with these values. Integers wrap around.
Tensor tensor_of(const Array& array, Dtype dtype, Order order = Order::dense);

/// True, or else it prints why not: `CHECK(close(a, b))`.
struct Verdict {
  std::string fault;

  explicit operator bool() const { return fault.empty(); }
};
std::ostream& operator<<(std::ostream& stream, const Verdict& verdict);

/// The same shape, and the same values up to the rounding of `actual`'s dtype: 1e-5 in float32 and
/// 1e-12 in float64, relative to the element plus a typical one. NaN equals NaN.
Verdict close(const Tensor& actual, const Array& expected);
Verdict close(const Tensor& actual, const Tensor& expected);
Verdict holds(const Tensor& actual, const NestedValues& expected);

/// The same dtype and shape, and exactly the same values.
Verdict identical(const Tensor& actual, const Tensor& expected);

}  // namespace retape::test
