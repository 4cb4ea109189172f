// Ops that reduce, scan, sort or normalise along axes.
#include "retape/ops/reduction.h"

#include "core/fail.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/statistics.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<ValuesAndIndices> {
  static std::string name() { return "return_types.ValuesAndIndices"; }
  static PyObject* to(const ValuesAndIndices& result) {
    return named_tuple("ValuesAndIndices", {result.values, result.indices});
  }
};

template <>
struct Convert<SpreadAndMean> {
  static std::string name() { return "tuple[Tensor, Tensor]"; }
  static PyObject* to(const SpreadAndMean& result) {
    return Convert<std::vector<Tensor>>::to({result.spread, result.mean});
  }
};

namespace {

/// For the reductions that take no dtype.
template <class Result, class Axes, Result (*reduce)(const Tensor&, Axes, const ReduceOptions&)>
Result with_keepdim(const Tensor& input, Axes dim, bool keepdim) {
  return reduce(input, dim, {.keepdim = keepdim});
}

template <Tensor (*normalize)(const Tensor&, int64_t)>
Tensor with_dtype(const Tensor& input, int64_t dim, std::optional<Dtype> dtype) {
  return normalize(dtype ? input.to(*dtype) : input, dim);
}

using OneAxis = std::optional<int64_t>;

template <auto spread>
void bind_spread(Table& table, const std::string& name) {
  table.op(name + "(input, unbiased)",
           [](const Tensor& x, bool unbiased) { return spread(x, {}, {unbiased ? 1.0 : 0.0}); });
  table.op(name + "(input, dim=None, *, correction=None, keepdim=False)",
           [](const Tensor& x, const Dims& dim, std::optional<double> correction, bool keepdim) {
             return spread(x, dim, {correction.value_or(1), keepdim});
           });
  table.op(name + "(input, dim, unbiased=True, keepdim=False)",
           [](const Tensor& x, const Dims& dim, bool unbiased, bool keepdim) {
             return spread(x, dim, {unbiased ? 1.0 : 0.0, keepdim});
           });
}

void bind_norm(Table& table) {
  table.op("norm(input, p=None, dim=None, keepdim=False, *, dtype=None)",
           [](const Tensor& x, std::optional<double> p, const Dims& dim,
              const ReduceOptions& options) { return norm(x, p.value_or(2), dim, options); });
  table.op(
      "norm(input, p, dim=None, keepdim=False, *, dtype=None)",
      [](const Tensor& x, const std::string& p, const Dims& dim, const ReduceOptions& options) {
        if (p != "fro") fail<ValueError>("norm: p must be a number or 'fro', not '", p, "'");
        return norm(x, 2, dim, options);
      });
}

void bind_extremes(Table& table) {
  table.op("amax(input, dim=(), keepdim=False)", with_keepdim<Tensor, const Dims&, amax>);
  table.op("amin(input, dim=(), keepdim=False)", with_keepdim<Tensor, const Dims&, amin>);
  table.op("argmax(input, dim=None, keepdim=False)", with_keepdim<Tensor, OneAxis, argmax>);
  table.op("argmin(input, dim=None, keepdim=False)", with_keepdim<Tensor, OneAxis, argmin>);
  // A tensor of one integer would also pass for an axis, so the form with two tensors comes first.
  table.op("max(input)", [](const Tensor& x) { return max(x); });
  table.op("max(input, other): With a second tensor, it is `maximum`.",
           [](const Tensor& a, const Tensor& b) { return maximum(a, b); });
  table.op("max(input, dim, keepdim=False)", with_keepdim<ValuesAndIndices, int64_t, max>);
  table.op("min(input)", [](const Tensor& x) { return min(x); });
  table.op("min(input, other): With a second tensor, it is `minimum`.",
           [](const Tensor& a, const Tensor& b) { return minimum(a, b); });
  table.op("min(input, dim, keepdim=False)", with_keepdim<ValuesAndIndices, int64_t, min>);
}

// The order is always stable and sorted, which also answers a call that doesn't ask for it.
void bind_sorting(Table& table) {
  table.op("sort(input, dim=-1, descending=False, *, stable=False)",
           [](const Tensor& x, int64_t dim, bool descending, bool /*stable*/) {
             return sort(x, dim, {descending});
           });
  table.op("argsort(input, dim=-1, descending=False, *, stable=False)",
           [](const Tensor& x, int64_t dim, bool descending, bool /*stable*/) {
             return argsort(x, dim, {descending});
           });
  table.op("topk(input, k, dim=-1, largest=True, sorted=True)",
           [](const Tensor& x, int64_t k, int64_t dim, bool largest, bool /*sorted*/) {
             return topk(x, k, dim, {largest});
           });
  table.op("kthvalue(input, k, dim=-1, keepdim=False)",
           [](const Tensor& x, int64_t k, int64_t dim, bool keepdim) {
             return kthvalue(x, k, dim, {keepdim});
           });
  table.op("median(input)", [](const Tensor& x) { return median(x); });
  table.op("median(input, dim, keepdim=False)", with_keepdim<ValuesAndIndices, int64_t, median>);
}

const Area area([](Table& table) {
  table.op("sum(input, dim=None, keepdim=False, *, dtype=None)", sum);
  table.op("mean(input, dim=None, keepdim=False, *, dtype=None)", mean);
  table.op("prod(input, dim=None, keepdim=False, *, dtype=None)", prod);
  table.op("logsumexp(input, dim, keepdim=False)", with_keepdim<Tensor, const Dims&, logsumexp>);
  table.op("any(input, dim=None, keepdim=False)", with_keepdim<Tensor, const Dims&, any>);
  table.op("all(input, dim=None, keepdim=False)", with_keepdim<Tensor, const Dims&, all>);
  table.op("count_nonzero(input, dim=None)", count_nonzero);
  table.elementwise("cumsum(input, dim, *, dtype=None)", cumsum);
  table.elementwise("cumprod(input, dim, *, dtype=None)", cumprod);
  table.op("cummax(input, dim)", cummax);
  table.op("cummin(input, dim)", cummin);
  table.op("logcumsumexp(input, dim)", logcumsumexp);
  bind_spread<var>(table, "var");
  bind_spread<retape::std>(table, "std");
  bind_spread<var_mean>(table, "var_mean");
  bind_spread<std_mean>(table, "std_mean");
  bind_norm(table);
  bind_extremes(table);
  bind_sorting(table);

  table.method("sum_to_size(self, *size)", &Tensor::sum_to_size);
  table.function(R"(collapse_sum_to(input, shape): For example:

>>> retape.collapse_sum_to(retape.ones(4, 2, 3), (2, 1))
tensor([[12.],
        [12.]]))",
                 collapse_sum_to);
  table.function(R"(collapse_sum_like(input, like): For example, the gradient of a bias:

>>> retape.collapse_sum_like(retape.ones(4, 3), like=retape.zeros(3))
tensor([4., 4., 4.]))",
                 collapse_sum_like);

  table.op("softmax(input, dim, dtype=None)", with_dtype<softmax>);
  table.op("log_softmax(input, dim, dtype=None)", with_dtype<log_softmax>);
  table.functional("softmax(input, dim, *, dtype=None)", with_dtype<softmax>);
  table.functional("log_softmax(input, dim, *, dtype=None)", with_dtype<log_softmax>);
});

}  // namespace
}  // namespace retape::python
