// Sparse tensors, as lists of coordinates.
#pragma once

#include <optional>

#include "retape/tensor.h"

namespace retape {

/// A tensor that is zero but for some entries. Those that share a place add up. Gradients flow to
/// `values`, and time and memory go by the number of entries.
struct SparseTensor {
  Tensor indices;  ///< int64 (rank, entries)
  Tensor values;   ///< (entries)
  Shape shape;

  /// The same elements in an ordinary tensor.
  Tensor to_dense() const;
  /// The same tensor with one entry for each place, in row-major order. It reads values.
  SparseTensor coalesce() const;
  /// The same entries with two axes swapped.
  SparseTensor transpose(int64_t dim0, int64_t dim1) const;
};

/// Checks the parts of a sparse tensor. Without a shape, it is the least that holds the entries.
SparseTensor sparse_coo_tensor(const Tensor& indices, const Tensor& values,
                               const std::optional<Shape>& shape = {});

/// The elements that aren't zero, coalesced. It reads values.
SparseTensor to_sparse(const Tensor& x);

/// The product of a sparse matrix (m, k) and a dense (k, n) or (k), as a dense (m, n) or (m).
Tensor spmm(const SparseTensor& a, const Tensor& b);

}  // namespace retape
