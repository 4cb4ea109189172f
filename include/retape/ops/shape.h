// Ops that rearrange elements. Unless its comment says otherwise, each returns a view.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "retape/tensor.h"

namespace retape {

/// The same elements in row-major order under a new shape, in which one size may be -1. The result
/// is a view where the strides allow it, and otherwise a copy.
Tensor reshape(const Tensor& x, const Shape& shape);
/// A reshape that merges the axes from `start_dim` to `end_dim`.
Tensor flatten(const Tensor& x, int64_t start_dim = 0, int64_t end_dim = -1);
/// All elements as a contiguous vector, which is a copy unless `x` is contiguous.
Tensor ravel(const Tensor& x);
/// A view that splits the axis `dim` into several, of which one size may be -1.
Tensor unflatten(const Tensor& x, int64_t dim, const Shape& sizes);

/// A view without the axes of size 1: all of them, or those among `dim`.
Tensor squeeze(const Tensor& x);
Tensor squeeze(const Tensor& x, const Dims& dim);
/// A view with a new axis of size 1 at the position `dim`.
Tensor unsqueeze(const Tensor& x, int64_t dim);
/// A scalar as a vector of one element, and any other tensor unchanged.
Tensor atleast_1d(const Tensor& x);
/// A scalar or a vector as a matrix with one row, and any other tensor unchanged.
Tensor atleast_2d(const Tensor& x);
/// A view with at least three axes: (n) gives (1, n, 1), and (m, n) gives (m, n, 1).
Tensor atleast_3d(const Tensor& x);

/// A view with the axes reordered: axis i of the result is axis `dims[i]` of `x`.
Tensor permute(const Tensor& x, const Dims& dims);
/// A view with the axes `dim0` and `dim1` swapped.
Tensor transpose(const Tensor& x, int64_t dim0, int64_t dim1);
/// The transpose of a matrix. Vectors and scalars stay as they are.
Tensor t(const Tensor& x);
/// A view with the axes `source` moved to the places `destination`. The others keep their order.
Tensor movedim(const Tensor& x, const Dims& source, const Dims& destination);

/// A view in the given shape, which repeats axes of size 1 and adds leading axes, as `expand` does.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// A view of each tensor in the shape that they all broadcast to.
std::vector<Tensor> broadcast_tensors(const std::vector<Tensor>& tensors);
/// For n vectors, n grids with n axes: grid i varies along axis i as vector i does. The indexing
/// "xy" swaps the first two axes.
std::vector<Tensor> meshgrid(const std::vector<Tensor>& tensors, std::string_view indexing = "ij");

/// A view of `length` consecutive indices along `dim`, from `start` on.
Tensor narrow(const Tensor& x, int64_t dim, int64_t start, int64_t length);
/// A view of the slice at `index` along `dim`, without that axis.
Tensor select(const Tensor& x, int64_t dim, int64_t index);
/// A view of the elements (i, i + offset) of the axes `dim1` and `dim2`. A last axis replaces those
/// two.
Tensor diagonal(const Tensor& x, int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1);
/// A view of the windows of `size` that begin every `step` along `dim`, with their elements on a
/// new last axis.
Tensor unfold(const Tensor& x, int64_t dim, int64_t size, int64_t step);

// The gradients of all the pieces are joined at once, so to go through many, these are faster than
// a `narrow` or a `select` for each.

/// Views of consecutive pieces of the given size along `dim`. The last may be shorter.
std::vector<Tensor> split(const Tensor& x, int64_t split_size, int64_t dim = 0);
/// Views of consecutive pieces along `dim`, whose `sizes` must add up to the length of that axis.
std::vector<Tensor> split_with_sizes(const Tensor& x, const std::vector<int64_t>& sizes,
                                     int64_t dim = 0);
/// Splits the axis `dim` into at most `chunks` views of equal length. The last may be shorter.
std::vector<Tensor> chunk(const Tensor& x, int64_t chunks, int64_t dim = 0);
/// Splits the axis `dim` into exactly that many views, whose lengths differ by at most 1.
std::vector<Tensor> tensor_split(const Tensor& x, int64_t sections, int64_t dim = 0);
/// With a list of indices, it gives the slices before, between and after them.
std::vector<Tensor> tensor_split(const Tensor& x, const std::vector<int64_t>& indices,
                                 int64_t dim = 0);
/// A view of each slice along `dim`, without that axis.
std::vector<Tensor> unbind(const Tensor& x, int64_t dim = 0);

/// A view of the storage of `x` with any shape and strides. Strides count elements and may be zero
/// or negative, but must stay inside the storage.
Tensor as_strided(const Tensor& x, const Shape& shape, const Strides& strides,
                  std::optional<int64_t> storage_offset = {});

// The rest return contiguous copies.

/// A contiguous copy of the elements, through which gradients flow.
Tensor clone(const Tensor& x);

/// Joins tensors along their existing axis `dim`. Their other sizes must match, and their dtypes
/// promote.
Tensor cat(const std::vector<Tensor>& tensors, int64_t dim = 0);
/// Joins tensors of the same shape along a new axis at the position `dim`.
Tensor stack(const std::vector<Tensor>& tensors, int64_t dim = 0);
/// Joins vectors end to end, and other tensors along axis 1.
Tensor hstack(const std::vector<Tensor>& tensors);
/// Joins along axis 0, after `atleast_2d`.
Tensor vstack(const std::vector<Tensor>& tensors);
/// Joins along axis 2, after `atleast_3d`.
Tensor dstack(const std::vector<Tensor>& tensors);
/// Joins along axis 1, with each vector as a column.
Tensor column_stack(const std::vector<Tensor>& tensors);
/// A matrix with these matrices along its diagonal, and zeros elsewhere.
Tensor block_diag(const std::vector<Tensor>& tensors);
/// A row for each way to take one element from each vector. A single vector stays as it is.
Tensor cartesian_prod(const std::vector<Tensor>& tensors);

/// Repeats each slice along `dim` `repeats` times in a row. Without `dim`, `x` is flattened first.
Tensor repeat_interleave(const Tensor& x, int64_t repeats, std::optional<int64_t> dim = {});
/// A tensor `repeats` has a count for each slice, so the result's shape depends on values.
Tensor repeat_interleave(const Tensor& x, const Tensor& repeats, std::optional<int64_t> dim = {});

/// A copy with the order of the elements reversed along the axes `dims`.
Tensor flip(const Tensor& x, const Dims& dims);
/// A copy with the columns, axis 1, in reverse order.
Tensor fliplr(const Tensor& x);
/// A copy with the rows, axis 0, in reverse order.
Tensor flipud(const Tensor& x);
/// Makes `k` quarter turns, from the first of two axes towards the second.
Tensor rot90(const Tensor& x, int64_t k = 1, const Dims& dims = {0, 1});
/// Shifts the elements by `shifts[i]` along `dims[i]`, and wraps those that leave around to the
/// start. Without `dims`, they shift in row-major order.
Tensor roll(const Tensor& x, const Dims& shifts, const Dims& dims = {});

/// The lower triangle of the last two axes, with zeros above it. A positive `diagonal` keeps that
/// many more diagonals, and a negative value fewer.
Tensor tril(const Tensor& x, int64_t diagonal = 0);
/// The upper triangle of the last two axes, with zeros below it. A positive `diagonal` keeps that
/// many fewer diagonals, and a negative value more.
Tensor triu(const Tensor& x, int64_t diagonal = 0);
/// The int64 rows and columns (2, count) of the elements that `tril` keeps, in row-major order.
Tensor tril_indices(int64_t rows, int64_t columns, int64_t offset = 0,
                    const TensorOptions& options = {});
/// The int64 rows and columns (2, count) of the elements that `triu` keeps, in row-major order.
Tensor triu_indices(int64_t rows, int64_t columns, int64_t offset = 0,
                    const TensorOptions& options = {});
/// Square matrices of zeros with the last axis of `x` on a diagonal: the inverse of `diagonal`.
Tensor diag_embed(const Tensor& x, int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1);
/// From a vector, the matrix that has it on a diagonal. From a matrix, that diagonal as a vector.
Tensor diag(const Tensor& x, int64_t diagonal = 0);
/// The sum of a matrix's main diagonal.
Tensor trace(const Tensor& x);

}  // namespace retape
