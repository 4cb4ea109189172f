// Ops that rearrange elements.
#include "retape/ops/shape.h"
#include "core/fail.h"
#include "table.h"

namespace retape::python {
namespace {

Tensor reverse_axes(const Tensor& x) {
  Dims order;
  for (int64_t axis = x.dim() - 1; axis >= 0; --axis) order.push_back(axis);
  return permute(x, order);
}

Tensor transpose_matrices(const Tensor& x) {
  if (x.dim() < 2) fail<ShapeError>("mT: the tensor needs two axes, but its shape is ", x.shape());
  return transpose(x, -2, -1);
}

const Area area([](Table& table) {
  table.op("reshape(input, *shape)", reshape);
  table.method("view(self, *size)", &Tensor::view);
  table.method("expand(self, *size)", &Tensor::expand);
  table.method("reshape_as(self, other)",
               [](const Tensor& x, const Tensor& other) { return reshape(x, other.shape()); });
  table.method("view_as(self, other)",
               [](const Tensor& x, const Tensor& other) { return x.view(other.shape()); });
  table.method("expand_as(self, other)",
               [](const Tensor& x, const Tensor& other) { return x.expand(other.shape()); });
  table.op("flatten(input, start_dim=0, end_dim=-1)", flatten);

  table.op("squeeze(input)", [](const Tensor& x) { return squeeze(x); });
  table.op("squeeze(input, *dim)",
           [](const Tensor& x, const Shape& dim) { return squeeze(x, dim); });
  table.op("unsqueeze(input, dim)", unsqueeze);

  table.op("permute(input, *dims)",
           [](const Tensor& x, const Shape& dims) { return permute(x, dims); });
  table.op("transpose(input, dim0, dim1)", transpose);
  table.op("t(input)", t);
  table.property("T", reverse_axes);
  table.property("mT", transpose_matrices);

  table.op("narrow(input, dim, start, length)", narrow);
  table.op("select(input, dim, index)", select);
  table.op("as_strided(input, size, stride, storage_offset=None)", as_strided);

  table.op("clone(input)", clone);
  table.method("contiguous(self)", &Tensor::contiguous);
});

}  // namespace
}  // namespace retape::python
