// Ops that pick elements by index. An index out of range throws an IndexError, and nothing is
// written. Where an index repeats, sums take every term, and in an assignment the last value wins.
#pragma once

#include <concepts>
#include <optional>
#include <variant>
#include <vector>

#include "retape/tensor.h"

namespace retape {

/// The parts of a subscript. Python's `x[1, None, ..., 2:]` is
/// `x.index({1, None, Ellipsis, Slice(2)})`.
namespace indexing {

/// A new axis of size 1, or a bound that a slice leaves out.
inline constexpr std::nullopt_t None = std::nullopt;

/// All the axes that the other entries don't name.
inline constexpr struct EllipsisType {
} Ellipsis;

/// Python's `start:stop:step`. The step may be negative.
struct Slice {
  explicit Slice(std::optional<int64_t> start = None, std::optional<int64_t> stop = None,
                 int64_t step = 1)
      : start(start), stop(stop), step(step) {}

  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step;
};

}  // namespace indexing

/// One entry of a subscript. Integers, slices, None and Ellipsis give a view. Tensors of integers
/// broadcast together and give a copy, and a bool tensor stands for the places where it is true.
/// Negative integers count from the end.
class Index {
 public:
  template <std::integral T>
  requires(!std::same_as<T, bool>) Index(T position) : entry_(static_cast<int64_t>(position)) {}
  Index(const indexing::Slice& slice) : entry_(slice) {}
  Index(std::nullopt_t none) : entry_(none) {}
  Index(indexing::EllipsisType ellipsis) : entry_(ellipsis) {}
  Index(Tensor tensor) : entry_(std::move(tensor)) {}

  /// The entry if it is a T, and otherwise null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&entry_);
  }

 private:
  std::variant<int64_t, indexing::Slice, std::nullopt_t, indexing::EllipsisType, Tensor> entry_;
};

/// A copy of `x` after the assignment `x[indices] = values`.
Tensor index_put(const Tensor& x, const std::vector<Index>& indices, const TensorOrScalar& values,
                 const IndexPutOptions& options = {});

/// Picks elements along `dim`. For dim = 1, `result[i][j] = x[i][index[i][j]]`. The result has the
/// shape of `index`.
Tensor gather(const Tensor& x, int64_t dim, const Tensor& index);

/// The elements of the flattened `x` at the positions `index`, in the shape of `index`.
Tensor take(const Tensor& x, const Tensor& index);
/// A `gather` in which the other axes broadcast. Without `dim`, both tensors are flattened.
Tensor take_along_dim(const Tensor& x, const Tensor& index, std::optional<int64_t> dim = {});

/// A copy of `x` with values written along `dim`: for dim = 1, element (i, j) of the source goes to
/// `result[i][index[i][j]]`. The source may be a number. Where an index repeats, the last value
/// wins.
Tensor scatter(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& source);
/// A copy of `x` with values added along `dim`. For dim = 1,
/// `result[i][index[i][j]] += source[i][j]`.
Tensor scatter_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source);

enum class ScatterReduction { sum, prod, mean, amax, amin };

struct ScatterReduceOptions {
  bool include_self = true;  ///< An element of `x` counts among the values that reach its place.
};

/// A `scatter` that combines the values that reach each place by their sum, prod, mean, amax or
/// amin. Tied extremes share the gradient.
Tensor scatter_reduce(const Tensor& x, int64_t dim, const Tensor& index,
                      const TensorOrScalar& source, ScatterReduction reduce,
                      const ScatterReduceOptions& options = {});

/// The slices of `x` along `dim` that the vector `index` names.
Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index);
/// A copy of `x` with `alpha` times the slices of `source` added to the slices along `dim` that
/// `index` names.
Tensor index_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                 const AddOptions& options = {});
/// A copy of `x` with the slices of `source` in place of the slices along `dim` that `index` names.
Tensor index_copy(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source);
/// A copy of `x` in which the slices along `dim` that `index` names are filled with `value`.
Tensor index_fill(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& value);

// The shapes of these results depend on values, so they read their inputs.

/// The int64 coordinates (count, axes) of the nonzero elements, in row-major order.
Tensor nonzero(const Tensor& x);
/// Another name for `nonzero`: the int64 coordinates (count, axes) of the nonzero elements.
Tensor argwhere(const Tensor& x);
/// A vector of the elements of `x` where the bool `mask` holds. The two broadcast.
Tensor masked_select(const Tensor& x, const Tensor& mask);

}  // namespace retape
