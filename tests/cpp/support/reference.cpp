#include "support/reference.h"

#include <numeric>

#include "core/layout.h"
#include "retape/xtensor.h"

namespace retape::test::reference {
namespace {

using Sizes = xt::dynamic_shape<std::size_t>;
using Dense = xt::xarray<double>;

Sizes sizes_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

Dense dense_of(const Array& x) {
  Dense dense = Dense::from_shape(sizes_of(x.shape));
  std::ranges::copy(x.values, dense.data());
  return dense;
}

template <class Expression>
Array evaluated(const Expression& expression) {
  Array array{Shape(expression.shape().begin(), expression.shape().end()), {}};
  if (product(array.shape) > 0) array.values.assign(expression.begin(), expression.end());
  return array;
}

int64_t axis_of(int64_t dim, const Shape& shape) {
  return dim < 0 ? dim + std::max<int64_t>(shape.size(), 1) : dim;
}

Shape common_shape(const Shape& a, const Shape& b) {
  Sizes sizes(std::max(a.size(), b.size()), 1);
  xt::broadcast_shape(sizes_of(a), sizes);
  xt::broadcast_shape(sizes_of(b), sizes);
  return {sizes.begin(), sizes.end()};
}

Lane lane_at(const Array& x, int64_t index, int64_t length) {
  return {x.values.begin() + index * length, x.values.begin() + (index + 1) * length};
}

Shape joined(Shape shape, const Shape& more) {
  for (const int64_t size : more) shape.push_back(size);
  return shape;
}

Shape batch_of(const Array& matrices) { return {matrices.shape.begin(), matrices.shape.end() - 2}; }

// (..., m, k) by (..., n, k).
Array dot_rows(const Array& a, const Array& b) {
  const Shape batch = common_shape(batch_of(a), batch_of(b));
  const int64_t m = a.shape[a.shape.size() - 2];
  const int64_t n = b.shape[b.shape.size() - 2];
  const int64_t k = a.shape.back();
  const Array left = broadcast_to(a, joined(batch, {m, k}));
  const Array right = broadcast_to(b, joined(batch, {n, k}));
  Array result{joined(batch, {m, n}), {}};
  for (int64_t i = 0; i < product(result.shape); ++i) {
    const double* row = left.values.data() + i / n * k;
    const double* column = right.values.data() + (i / (m * n) * n + i % n) * k;
    result.values.push_back(std::inner_product(row, row + k, column, 0.0));
  }
  return result;
}

}  // namespace

Array generate(const Shape& shape, const std::function<double(const Shape&)>& element) {
  Array result{shape, {}};
  Shape index = Shape::filled(shape.size(), 0);
  for (int64_t count = product(shape); count > 0; --count) {
    result.values.push_back(element(index));
    for (int64_t axis = shape.size() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
  return result;
}

Array map(const Variadic<double>& formula, const std::vector<Array>& operands) {
  Array result;
  for (const Array& operand : operands) result.shape = common_shape(result.shape, operand.shape);
  std::vector<Array> spread = operands;
  for (Array& operand : spread) operand = broadcast_to(operand, result.shape);

  std::vector<double> arguments(operands.size());
  for (int64_t i = 0; i < product(result.shape); ++i) {
    for (std::size_t k = 0; k < spread.size(); ++k) arguments[k] = spread[k].values[i];
    result.values.push_back(formula(arguments));
  }
  return result;
}

Array reduce(const Array& x, const Dims& dims, bool keepdim, const Fold& fold) {
  Array result;
  Shape kept;
  Shape reduced;
  int64_t length = 1;
  for (int64_t axis = 0; axis < x.shape.size(); ++axis) {
    const auto is_this = [&](int64_t dim) { return axis_of(dim, x.shape) == axis; };
    const bool is_reduced = dims.empty() || std::ranges::any_of(dims, is_this);
    (is_reduced ? reduced : kept).push_back(axis);
    if (is_reduced) length *= x.shape[axis];
    if (!is_reduced || keepdim) result.shape.push_back(is_reduced ? 1 : x.shape[axis]);
  }
  const Array lanes = permute(x, joined(kept, reduced));
  for (int64_t i = 0; i < product(result.shape); ++i) {
    result.values.push_back(fold(lane_at(lanes, i, length)));
  }
  return result;
}

Array along(const Array& x, int64_t dim, const LaneMap& function) {
  if (x.shape.empty()) return {x.shape, function(x.values)};
  Array lanes = transpose(x, dim, -1);
  const int64_t length = lanes.shape.back();
  for (int64_t i = 0; i * length < std::ssize(lanes.values); ++i) {
    std::ranges::copy(function(lane_at(lanes, i, length)), lanes.values.begin() + i * length);
  }
  return transpose(lanes, dim, -1);
}

double total(const Lane& lane) {
  return static_cast<double>(std::accumulate(lane.begin(), lane.end(), 0.0L));
}

Array reshape(const Array& x, Shape shape) {
  const int64_t others = -product(shape);
  for (int64_t& size : shape) {
    if (size == -1) size = std::ssize(x.values) / others;
  }
  return {shape, x.values};
}

Array broadcast_to(const Array& x, const Shape& shape) {
  return x.shape == shape ? x : evaluated(xt::broadcast(dense_of(x), sizes_of(shape)));
}

Array permute(const Array& x, const Dims& dims) {
  Sizes order;
  for (const int64_t dim : dims) order.push_back(axis_of(dim, x.shape));
  return std::ranges::is_sorted(order) ? x : evaluated(xt::transpose(dense_of(x), order));
}

Array transpose(const Array& x, int64_t dim0, int64_t dim1) {
  Shape order = x.shape;
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis_of(dim0, x.shape)], order[axis_of(dim1, x.shape)]);
  return permute(x, order);
}

Array slice(const Array& x, int64_t dim, int64_t start, int64_t end, int64_t step) {
  const int64_t axis = axis_of(dim, x.shape);
  Shape shape = x.shape;
  shape[axis] = ceil_div(end - start, step);
  return generate(shape, [&](Shape index) {
    index[axis] = start + index[axis] * step;
    return x[index];
  });
}

Array add(const Array& a, const Array& b) {
  return map([](double x, double y) { return x + y; }, {a, b});
}

Array matmul(const Array& a, const Array& b) {
  const bool a_is_vector = a.shape.size() == 1;
  const bool b_is_vector = b.shape.size() == 1;
  Array result = dot_rows(a_is_vector ? reshape(a, {1, a.shape[0]}) : a,
                          b_is_vector ? reshape(b, {1, b.shape[0]}) : transpose(b));
  if (a_is_vector) result.shape.erase(result.shape.size() - 2);
  if (b_is_vector) result.shape.pop_back();
  return result;
}

}  // namespace retape::test::reference
