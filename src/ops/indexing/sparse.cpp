// Sparse tensors are lookups and scatters on their parts. Only their product has a kernel.

#include "retape/sparse.h"

#include "core/fail.h"
#include "cpu/sparse_product.h"
#include "dispatch/as_result.h"
#include "ops/indexing/gather.h"
#include "ops/on_host.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "ops/require.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape {
namespace {

void check_parts(std::string_view op, const SparseTensor& x) {
  check_sizes(op, x.shape);
  if (x.indices.dtype() != int64) {
    fail<DtypeError>(op, ": the indices must be int64, but they are ", x.indices.dtype());
  }
  if (x.values.dim() != 1 || !unify(x.indices.shape(), {x.shape.size(), x.values.shape()[0]})) {
    fail<ShapeError>(op, ": a sparse tensor ", x.shape, " has indices (", x.shape.size(),
                     ", entries) and values (entries,), not ", x.indices.shape(), " and ",
                     x.values.shape());
  }
}

// The place of each entry in row-major order.
Tensor flat_places(const SparseTensor& x) {
  Tensor places = zeros_like(x.values, {int64});
  for (int64_t axis = 0; axis < x.shape.size(); ++axis) {
    places = add(x.indices[axis], places, {.alpha = x.shape[axis]});
  }
  return places;
}

// Inputs: the values, their rows, their columns, and the dense factor.
struct SparseProduct : Op {
  static constexpr std::string_view name = "spmm";
  int64_t height;

  void attributes(Attributes& visit) { visit("height", height); }

  TensorType type(const Tensor& /*values*/, const Tensor& /*rows*/, const Tensor& /*columns*/,
                  const Tensor& b) const {
    return {b.dtype(), {height, b.shape()[1]}};
  }

  static void launch(const Tensor& result, const Tensor& values, const Tensor& rows,
                     const Tensor& columns, const Tensor& b) {
    launch_fill(result, 0);
    Launch launch(name, kernel::cpu::sparse_product());
    launch.update(result);
    for (const Tensor* input : {&values, &rows, &columns, &b}) launch.read(input->contiguous());
    launch.run();
  }

  static Saves saves(int input) {
    return input == 0 ? Saves{.inputs = 0b1110} : Saves{.inputs = 0b0111};
  }

  static Tensor gradient(const Backward& pass, int input) {
    const Tensor rows = pass.input(1);
    const Tensor columns = pass.input(2);
    if (input == 0) {
      return sum(index_select(pass.grad(), 0, rows) * index_select(pass.input(3), 0, columns), 1);
    }
    const SparseProduct transpose{{}, pass.input_shape(3)[0]};
    return transpose.of({pass.input(0), columns, rows, pass.grad()});
  }

  Tensor composite(const Tensors& inputs) const {
    const Tensor& b = inputs[3];
    const Tensor factors = b.dim() == 2 ? inputs[0].unsqueeze(1) : inputs[0];
    const Tensor terms = factors * index_select(b, 0, inputs[2]);
    const Tensor rows = spread_along(inputs[1], 0, terms.shape());
    return scatter_along(terms, rows, {.subject = "spmm: row"}, height);
  }

  Tensor of(const Tensors& inputs) const {
    const Tensor& b = inputs[3];
    const bool has_kernel = b.dim() == 2 && b.is_floating_point() && is_on_host(b);
    return has_kernel ? apply(*this, inputs[0], inputs[1], inputs[2], b) : composite(inputs);
  }
};

}  // namespace

SparseTensor sparse_coo_tensor(const Tensor& indices, const Tensor& values,
                               const std::optional<Shape>& shape) {
  constexpr std::string_view op = "sparse_coo_tensor";
  if (indices.dim() != 2) {
    fail<ShapeError>(op, ": the indices must be (rank, entries), but they are ", indices.shape());
  }
  SparseTensor x{as_index(op, indices), values, shape ? *shape : Shape::filled(indices.size(0), 0)};
  check_parts(op, x);
  for (int64_t axis = 0; axis < x.shape.size(); ++axis) {
    const Tensor along = x.indices[axis];
    if (!shape && along.numel() > 0) x.shape[axis] = max(along).item<int64_t>() + 1;
    require(op, "indices must lie within the size", (along >= 0) & (along < x.shape[axis]), along);
  }
  return x;
}

SparseTensor to_sparse(const Tensor& x) {
  SparseTensor sparse{nonzero(x).t().contiguous(), {}, x.shape()};
  sparse.values = masked_select(x, x != 0);
  return sparse;
}

Tensor SparseTensor::to_dense() const {
  check_parts("to_dense", *this);
  const Tensor flat =
      scatter_along(values, flat_places(*this), {.subject = "to_dense: place"}, product(shape));
  return as_result(flat.view(shape));
}

SparseTensor SparseTensor::coalesce() const {
  check_parts("coalesce", *this);
  const auto [places, slots, counts] = unique(flat_places(*this));
  const int64_t entries = places.size(0);
  const Tensor kept = zeros({shape.size(), entries}, {int64, indices.device()});
  return {index_copy(kept, 1, slots, indices), scatter_along(values, slots, {}, entries), shape};
}

SparseTensor SparseTensor::transpose(int64_t dim0, int64_t dim1) const {
  check_parts("transpose", *this);
  const int64_t first = existing_axis("transpose", dim0, shape.size());
  const int64_t second = existing_axis("transpose", dim1, shape.size());
  std::vector<Tensor> coordinates = unbind(indices);
  Shape sizes = shape;
  std::swap(coordinates[first], coordinates[second]);
  std::swap(sizes[first], sizes[second]);
  return {stack(coordinates), values, sizes};
}

Tensor spmm(const SparseTensor& a, const Tensor& b) {
  check_parts("spmm", a);
  if (a.shape.size() != 2 || b.dim() < 1 || b.dim() > 2 || !unify(a.shape[1], b.shape()[0])) {
    fail<ShapeError>("spmm: cannot multiply ", a.shape, " by ", b.shape(),
                     ". It takes (m, k) by (k, n) or (k).");
  }
  if (product_dtype_of(a.values) != product_dtype_of(b)) {
    fail<DtypeError>("spmm: the sparse matrix is ", a.values.dtype(), ", but the dense one is ",
                     b.dtype());
  }
  const SparseProduct product{{}, a.shape[0]};
  return product.of({widened(a.values), a.indices[0], a.indices[1], widened(b)})
      .to(product_dtype_of(b));
}

}  // namespace retape
