// What reductions share.
#pragma once

#include <optional>
#include <string_view>

#include "core/sizes.h"
#include "ops/rules.h"

namespace retape {

/// Which axes go, and whether they stay as size 1.
struct ReducedAxes {
  Axes axes;
  bool keepdim = false;

  /// An empty `dim` means all. Throws if an axis is out of range or repeated.
  static ReducedAxes of(std::string_view op, const Tensor& x, const Dims& dim, bool keepdim);

  Shape result_shape(const Shape& input) const;
  /// How many elements make up one of the result. It may be unknown.
  int64_t count(const Shape& input) const;
  /// A tensor of the result's shape, with the reduced axes put back as size 1.
  Tensor restore(const Tensor& result, const Shape& input) const;
  Dims dims(int64_t rank) const;
  /// The sum of terms that have the input's shape.
  Tensor total(const Tensor& terms) const;

  void attributes(Attributes& visit) {
    visit("axes", axes);
    visit("keepdim", keepdim);
  }
};

/// The batch rule of an op with a member `reduced`.
template <class O>
Tensor reduce_each(O op, const Batch& batch) {
  if (batch.rank(0) > 0) {
    op.reduced.axes = op.reduced.axes.shifted();
    return apply(op, batch[0]);
  }
  op.reduced = {Axes::all(1).shifted(), false};
  return apply(op, batch.aligned(0, 1));
}

/// The dtype of a sum or a product of these terms.
inline Dtype total_dtype(const Tensor& terms) {
  return is_inexact(terms.dtype()) ? terms.dtype() : int64;
}

/// Floats or int64 whose order is the reverse of that of `x`. Doing it twice gives `x`.
Tensor in_reverse_order(const Tensor& x);

/// The place along `axis`, which stays as size 1, of the element that a sort would put at `rank`.
Tensor place_of_rank(std::string_view op, const Tensor& x, int64_t axis, int64_t rank);

/// The terms of a sum or a product of `x` that is wanted in `dtype`. Integers are not copied.
Tensor terms_of(const Tensor& x, std::optional<Dtype> dtype);

/// Reduces the `axes` of `x` into the contiguous `result`, off the tape.
void launch_reduce(std::string_view name, kernel::Reduce reduce, const Tensor& result,
                   const Tensor& x, Axes axes);

}  // namespace retape
