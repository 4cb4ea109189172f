// Ops that pick elements by index.
#include "retape/ops/indexing.h"
#include "retape/nn/embedding.h"
#include "retape/ops/shape.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<ScatterReduction> : Convert<std::string> {
  static ScatterReduction from(PyObject* object) {
    return one_of<ScatterReduction>(object, "scatter_reduce: reduce",
                                    {"sum", "prod", "mean", "amax", "amin"});
  }
};

template <>
struct Convert<ScatterReduceOptions> : Fields<&ScatterReduceOptions::include_self> {};

namespace {

using Tensors = std::vector<Tensor>;

Tensors places_by_axis(const Tensor& x) {
  return unbind(nonzero(x.dim() == 0 ? x.view({1}) : x), 1);
}

PyObject* nonzero_in_either_form(const Tensor& x, bool as_tuple) {
  return as_tuple ? Convert<Tensors>::to(places_by_axis(x)) : wrap(nonzero(x));
}

Tensor scatter_with(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& source,
                    PyObject* reduce) {
  return scatter_reduce(x, dim, index, source,
                        one_of<ScatterReduction>(reduce, "scatter: reduce", {"add", "multiply"}));
}

void bind_scatters(Table& table) {
  table.op("scatter(input, dim, index, src)", scatter);
  table.op("scatter(input, dim, index, *, value)", scatter);
  table.method("scatter_(self, dim, index, src)", &Tensor::scatter_);
  table.method("scatter_(self, dim, index, *, value)", &Tensor::scatter_);
  table.elementwise("scatter(input, dim, index, src, *, reduce)", scatter_with);
  table.elementwise("scatter(input, dim, index, *, value, reduce)", scatter_with);
  table.elementwise("scatter_reduce(input, dim, index, src, reduce, *, include_self=True)",
                    scatter_reduce);
  table.op("scatter_add(input, dim, index, src)", scatter_add);
  table.method("scatter_add_(self, dim, index, src)", &Tensor::scatter_add_);

  table.op("index_add(input, dim, index, source, *, alpha=1)",
           [](const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
              Scalar alpha) { return index_add(x, dim, index, source, {alpha}); });
  table.method("index_add_(self, dim, index, source, *, alpha=1)",
               [](const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                  Scalar alpha) { return x.index_add_(dim, index, source, {alpha}); });

  table.elementwise("index_copy(input, dim, index, source)", index_copy, &Tensor::index_copy_);
  table.elementwise("index_fill(input, dim, index, value)", index_fill, &Tensor::index_fill_);

  table.op("index_put(input, indices, values, accumulate=False)",
           [](const Tensor& x, const Tensors& indices, const Tensor& values, bool accumulate) {
             return index_put(x, {indices.begin(), indices.end()}, values, {accumulate});
           });
  table.method("index_put_(self, indices, values, accumulate=False)",
               [](const Tensor& x, const Tensors& indices, const Tensor& values, bool accumulate) {
                 return x.index_put_({indices.begin(), indices.end()}, values, {accumulate});
               });
}

const Area area([](Table& table) {
  table.op("gather(input, dim, index)", gather);
  table.op("index_select(input, dim, index)", index_select);
  table.op("take(input, index)", take);
  table.op("take_along_dim(input, indices, dim=None)", take_along_dim);
  bind_scatters(table);
  table.op("argwhere(input)", argwhere);
  table.op(
      "nonzero(input, *, as_tuple=False): With `as_tuple`, it gives an index tensor for each axis.",
      nonzero_in_either_form);
  table.function(
      "where(condition): With the condition alone, it gives an index tensor for each axis of the "
      "true elements.",
      places_by_axis);
  table.op("masked_select(input, mask)", masked_select);
  table.functional("one_hot(tensor, num_classes=-1)", nn::one_hot);
});

}  // namespace
}  // namespace retape::python
