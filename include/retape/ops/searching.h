// Looking values up among others. These sort or bisect, and never compare all pairs.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape {

struct SearchOptions {
  bool out_int32 = false;
  bool right = false;  ///< A value goes after its equals, and not before them.
  Tensor sorter = {};  ///< The `argsort` of a sequence that isn't sorted itself.
};

/// The int64 positions at which inserting `values` would keep `sorted` in order. `sorted` is a
/// single vector, or has a row for each row of values. NaN goes to the end.
Tensor searchsorted(const Tensor& sorted, const TensorOrScalar& values,
                    const SearchOptions& options = {});
/// The index of the bucket that each value falls in, between the ascending `boundaries`.
Tensor bucketize(const TensorOrScalar& values, const Tensor& boundaries,
                 const SearchOptions& options = {});

/// A bool tensor that is true where an element of `elements` occurs in `test_elements`.
Tensor isin(const TensorOrScalar& elements, const TensorOrScalar& test_elements);

// The shapes of these results depend on values, so they read their inputs.

struct Unique {
  Tensor values;   ///< The gradient of each goes to its first occurrence.
  Tensor inverse;  ///< The int64 place among `values` of each element or slice of the input.
  Tensor counts;   ///< int64, for each of `values`.
};

/// The distinct elements in ascending order, or the distinct slices along `dim`.
Unique unique(const Tensor& x, std::optional<int64_t> dim = {});
/// One element or slice from each run of equal neighbours.
Unique unique_consecutive(const Tensor& x, std::optional<int64_t> dim = {});

}  // namespace retape
