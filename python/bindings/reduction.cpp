// Ops that reduce or normalise along axes.
#include "retape/ops/reduction.h"
#include "table.h"

namespace retape::python {
namespace {

/// For the reductions that take no dtype.
template <class Axes, Tensor (*reduce)(const Tensor&, Axes, const ReduceOptions&)>
Tensor with_keepdim(const Tensor& input, Axes dim, bool keepdim) {
  return reduce(input, dim, {.keepdim = keepdim});
}

template <Tensor (*normalize)(const Tensor&, int64_t)>
Tensor with_dtype(const Tensor& input, int64_t dim, std::optional<Dtype> dtype) {
  return normalize(dtype ? input.to(*dtype) : input, dim);
}

using OneAxis = std::optional<int64_t>;

const Area area([](Table& table) {
  table.op("sum(input, dim=None, keepdim=False, *, dtype=None)", sum);
  table.op("mean(input, dim=None, keepdim=False, *, dtype=None)", mean);
  table.op("amax(input, dim=(), keepdim=False)", with_keepdim<const Dims&, amax>);
  table.op("amin(input, dim=(), keepdim=False)", with_keepdim<const Dims&, amin>);
  table.op("argmax(input, dim=None, keepdim=False)", with_keepdim<OneAxis, argmax>);
  table.op("argmin(input, dim=None, keepdim=False)", with_keepdim<OneAxis, argmin>);

  table.function("collapse_sum_to(input, shape)", collapse_sum_to);
  table.function("collapse_sum_like(input, like)", collapse_sum_like);

  table.op("softmax(input, dim, dtype=None)", with_dtype<softmax>);
  table.op("log_softmax(input, dim, dtype=None)", with_dtype<log_softmax>);
  table.functional("softmax(input, dim, *, dtype=None)", with_dtype<softmax>);
  table.functional("log_softmax(input, dim, *, dtype=None)", with_dtype<log_softmax>);
});

}  // namespace
}  // namespace retape::python
