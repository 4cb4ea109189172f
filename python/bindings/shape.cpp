// Ops that rearrange elements.
#include "retape/ops/shape.h"
#include "core/fail.h"
#include "pad_mode.h"
#include "retape/nn/padding.h"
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

using Tensors = std::vector<Tensor>;

template <Tensor (*raise)(const Tensor&)>
void bind_least_rank(Table& table, const std::string& name) {
  table.function(name + "(input)", raise);
  table.function(name + "(*tensors)", [](Tensors tensors) {
    std::ranges::transform(tensors, tensors.begin(), raise);
    return tensors;
  });
}

Tensors split_by_tensor(const Tensor& x, const Tensor& where, int64_t dim) {
  if (where.dtype() != int64 || where.dim() > 1) {
    fail<ValueError>("tensor_split: a tensor of indices must be an int64 scalar or vector, not ",
                     where.dtype(), ' ', where.shape());
  }
  return where.dim() == 0 ? tensor_split(x, where.item<int64_t>(), dim)
                          : tensor_split(x, where.to_vector<int64_t>(), dim);
}

Tensor tile(const Tensor& x, const Shape& dims) {
  Shape repeats = dims;
  while (repeats.size() < x.dim()) repeats.insert(0, 1);
  return x.repeat(repeats);
}

void bind_pieces(Table& table) {
  table.function(
      "split(tensor, split_size_or_sections, dim=0): A list gives the size of each piece.", split);
  table.function("split(tensor, split_size_or_sections, dim=0)", split_with_sizes);
  table.method("split(self, split_size, dim=0)", split);
  table.method("split(self, split_size, dim=0)", split_with_sizes);
  table.op("split_with_sizes(input, split_sizes, dim=0)", split_with_sizes);
  table.op("chunk(input, chunks, dim=0)", chunk);
  table.op("unbind(input, dim=0)", unbind);
  table.function("cat(tensors, dim=0)", cat);
  table.function(
      "concat(tensors, dim=0): Another name for `cat`, which joins tensors along their existing "
      "axis `dim`.",
      cat);
  table.function(
      "concatenate(tensors, dim=0): Another name for `cat`, which joins tensors along their "
      "existing axis `dim`.",
      cat);
  table.function("stack(tensors, dim=0)", stack);
  table.function("vstack(tensors)", vstack);
  table.function("hstack(tensors)", hstack);
  table.function("dstack(tensors)", dstack);
  table.function("column_stack(tensors)", column_stack);
  table.function("block_diag(*tensors)", block_diag);
  table.function("cartesian_prod(*tensors)", cartesian_prod);
  table.op("tensor_split(input, indices_or_sections, dim=0)", split_by_tensor);
  table.op("tensor_split(input, sections, dim=0)",
           [](const Tensor& x, int64_t sections, int64_t dim) {
             return tensor_split(x, sections, dim);
           });
  table.op("tensor_split(input, indices, dim=0)",
           [](const Tensor& x, const std::vector<int64_t>& indices, int64_t dim) {
             return tensor_split(x, indices, dim);
           });
}

void bind_rearranged_copies(Table& table) {
  table.method("repeat(self, *repeats)", &Tensor::repeat);
  table.op(
      "tile(input, *dims): A copy that repeats the whole tensor along its last axes, as often as "
      "`dims` says for each.",
      tile);
  // A tensor with one element would pass for an integer too, so the tensor's form comes first.
  table.op("repeat_interleave(input, repeats, dim=None)",
           [](const Tensor& x, const Tensor& repeats, std::optional<int64_t> dim) {
             return repeat_interleave(x, repeats, dim);
           });
  table.op("repeat_interleave(input, repeats, dim=None)",
           [](const Tensor& x, int64_t repeats, std::optional<int64_t> dim) {
             return repeat_interleave(x, repeats, dim);
           });
  table.op("flip(input, *dims)", [](const Tensor& x, const Shape& dims) { return flip(x, dims); });
  table.op("fliplr(input)", fliplr);
  table.op("flipud(input)", flipud);
  table.op("rot90(input, k=1, dims=(0, 1))", rot90);
  table.op("roll(input, shifts, dims=None)", roll);
  table.functional("pad(input, pad, mode='constant', value=None)",
                   [](const Tensor& x, const std::vector<int64_t>& margins, nn::PadMode mode,
                      std::optional<Scalar> value) {
                     return nn::pad(x, margins, {mode, value.value_or(0)});
                   });
}

void bind_diagonals(Table& table) {
  table.op("diagonal(input, offset=0, dim1=0, dim2=1)", diagonal);
  table.op("diag_embed(input, offset=0, dim1=-2, dim2=-1)", diag_embed);
  table.op("diag(input, diagonal=0)", diag);
  table.op("trace(input)", trace);
  table.op("tril(input, diagonal=0)", tril);
  table.op("triu(input, diagonal=0)", triu);
  table.method("tril_(self, diagonal=0)", &Tensor::tril_);
  table.method("triu_(self, diagonal=0)", &Tensor::triu_);
}

const Area area([](Table& table) {
  table.op("reshape(input, *shape)", reshape);
  table.method("view(self, *size)", &Tensor::view);
  table.method("expand(self, *size)", &Tensor::expand);
  table.method(
      "reshape_as(self, other): The same elements in the shape of `other`, as `reshape` gives "
      "them.",
      [](const Tensor& x, const Tensor& other) { return reshape(x, other.shape()); });
  table.method("view_as(self, other): A view in the shape of `other`, as `view` gives it.",
               [](const Tensor& x, const Tensor& other) { return x.view(other.shape()); });
  table.method("expand_as(self, other): A view that `expand` broadcasts to the shape of `other`.",
               [](const Tensor& x, const Tensor& other) { return x.expand(other.shape()); });
  table.op("flatten(input, start_dim=0, end_dim=-1)", flatten);
  table.op("ravel(input)", ravel);
  table.op("unflatten(input, dim, sizes)", unflatten);
  table.op("broadcast_to(input, *size)", broadcast_to);
  table.function("broadcast_tensors(*tensors)", broadcast_tensors);
  table.function(
      "meshgrid(*tensors, indexing=None)",
      [](const std::vector<Tensor>& tensors, const std::optional<std::string>& indexing) {
        return meshgrid(tensors, indexing.value_or("ij"));
      });

  table.op("squeeze(input)", [](const Tensor& x) { return squeeze(x); });
  table.op("squeeze(input, *dim)",
           [](const Tensor& x, const Shape& dim) { return squeeze(x, dim); });
  table.op("unsqueeze(input, dim)", unsqueeze);
  bind_least_rank<atleast_1d>(table, "atleast_1d");
  bind_least_rank<atleast_2d>(table, "atleast_2d");
  bind_least_rank<atleast_3d>(table, "atleast_3d");

  table.op("permute(input, *dims)",
           [](const Tensor& x, const Shape& dims) { return permute(x, dims); });
  table.op("transpose(input, dim0, dim1)", transpose);
  table.op("t(input)", t);
  table.op("movedim(input, source, destination)",
           [](const Tensor& x, const Shape& source, const Shape& destination) {
             return movedim(x, source, destination);
           });
  table.property("T: A view with the axes in reverse order.", reverse_axes);
  table.property("mT: A view with the last two axes swapped.", transpose_matrices);

  table.op("narrow(input, dim, start, length)", narrow);
  table.op("select(input, dim, index)", select);
  table.method("unfold(self, dimension, size, step)", unfold);
  table.op("as_strided(input, size, stride, storage_offset=None)", as_strided);

  table.op("clone(input, *, memory_format=None)",
           [](const Tensor& x, Format format) { return in_format(clone(x), format); });

  bind_pieces(table);
  bind_rearranged_copies(table);
  bind_diagonals(table);
});

}  // namespace
}  // namespace retape::python
