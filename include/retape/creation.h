// New tensors, and tensors over memory that someone else owns.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "retape/tensor.h"

namespace retape {

/// A new tensor whose values are unset, in the default dtype unless `dtype` is given.
Tensor empty(const Shape& shape, const TensorOptions& options = {});
/// A new tensor of zeros, in the default dtype unless `dtype` is given.
Tensor zeros(const Shape& shape, const TensorOptions& options = {});
/// A new tensor of ones, in the default dtype unless `dtype` is given.
Tensor ones(const Shape& shape, const TensorOptions& options = {});

/// A new tensor filled with `value`, whose kind sets the dtype: bool, int64, the default dtype, or
/// its complex form.
Tensor full(const Shape& shape, Scalar value, const TensorOptions& options = {});

/// A contiguous tensor of unset values, with the shape, dtype and device of `input`.
Tensor empty_like(const Tensor& input, const TensorOptions& options = {});
/// A contiguous tensor of zeros, with the shape, dtype and device of `input`.
Tensor zeros_like(const Tensor& input, const TensorOptions& options = {});
/// A contiguous tensor of ones, with the shape, dtype and device of `input`.
Tensor ones_like(const Tensor& input, const TensorOptions& options = {});
/// A contiguous tensor filled with `value`, with the shape, dtype and device of `input`.
Tensor full_like(const Tensor& input, Scalar value, const TensorOptions& options = {});

/// The vector `start`, `start + step` and so on, up to but without `end`. By default it counts from
/// 0 in steps of 1. The dtype is int64 if all three are integers.
Tensor arange(Scalar end, const TensorOptions& options = {});
Tensor arange(Scalar start, Scalar end, const TensorOptions& options = {});
Tensor arange(Scalar start, Scalar end, Scalar step, const TensorOptions& options = {});

/// A vector of `steps` evenly spaced values from `start` to `end`, both included.
Tensor linspace(double start, double end, int64_t steps, const TensorOptions& options = {});
/// A vector of `steps` powers of `base`, with evenly spaced exponents from `start` to `end`.
Tensor logspace(double start, double end, int64_t steps, double base = 10,
                const TensorOptions& options = {});

/// An (n, m) matrix with ones on its diagonal and zeros elsewhere. Without `m`, it is square.
Tensor eye(int64_t n, const TensorOptions& options = {});
Tensor eye(int64_t n, int64_t m, const TensorOptions& options = {});

/// A number, or numbers in nested braces: {{1, 2}, {3, 4}}.
class NestedValues {
 public:
  template <detail::Number T>
  NestedValues(T number) : numbers_{Scalar(number)} {}
  NestedValues(Scalar number) : numbers_{number} {}
  /// Throws if the rows differ in shape.
  NestedValues(std::initializer_list<NestedValues> rows);

  const Shape& shape() const { return shape_; }
  const std::vector<Scalar>& numbers() const { return numbers_; }

 private:
  Shape shape_;
  std::vector<Scalar> numbers_;
};

/// A new tensor with a copy of the given values. Their kind sets the dtype: bool, int64, the
/// default dtype, or its complex form.
Tensor tensor(const NestedValues& values, const TensorOptions& options = {});

struct BlobOptions {
  std::optional<Strides> strides = {};  ///< In elements, of any sign. Row-major if not given.
  std::shared_ptr<void> owner = {};     ///< Kept as long as any tensor shows the memory.
  bool read_only = false;               ///< A write throws.
  Device device = cpu;                  ///< Where the memory is.
};

/// A tensor over the caller's memory, without a copy. `data` is the element at index zero.
Tensor from_blob(void* data, Dtype dtype, const Shape& shape, const BlobOptions& options = {});

/// A tensor over the caller's memory, with the dtype of T. A pointer to const makes it read-only.
template <class T>
Tensor from_blob(T* data, const Shape& shape, BlobOptions options = {}) {
  using Element = std::remove_const_t<T>;
  options.read_only |= std::is_const_v<T>;
  return from_blob(const_cast<Element*>(data), dtype_of<Element>, shape, options);
}

/// A tensor over a span, without a copy. It throws a ShapeError unless `shape` has as many
/// elements.
template <class T, std::size_t extent>
Tensor from_span(std::span<T, extent> values, const Shape& shape = {-1}) {
  return from_blob(values.data(), {std::ssize(values)}).view(shape).detach();
}

namespace detail {
/// A contiguous copy of `source`, off the tape, which has its dtype unless `options` names one.
Tensor copy_of(const Tensor& source, const TensorOptions& options);
}  // namespace detail

// These copy a vector or a span, and have the dtype of T.
template <class T>
Tensor tensor(std::vector<T> values, const TensorOptions& options = {}) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return detail::copy_of(from_blob(owner->data(), {std::ssize(*owner)}, {.owner = owner}), options);
}

template <class T, std::size_t extent>
Tensor tensor(std::span<T, extent> values, const TensorOptions& options = {}) {
  using Element = std::remove_const_t<T>;
  const auto owner = std::make_shared<Element[]>(values.size());
  std::copy(values.begin(), values.end(), owner.get());
  return detail::copy_of(from_blob(owner.get(), {std::ssize(values)}, {.owner = owner}), options);
}

}  // namespace retape
