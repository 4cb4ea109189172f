// Summaries of samples, distances, calculus on samples, and searching.
#include "retape/ops/statistics.h"

#include "core/fail.h"
#include "retape/creation.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/searching.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<MinAndMax> {
  static std::string name() { return "return_types.MinAndMax"; }
  static PyObject* to(const MinAndMax& x) { return named_tuple("MinAndMax", {x.min, x.max}); }
};

template <>
struct Convert<QuantileOptions::Interpolation> : Convert<std::string> {
  static QuantileOptions::Interpolation from(PyObject* object) {
    return one_of<QuantileOptions::Interpolation>(
        object, "quantile: interpolation", {"linear", "lower", "higher", "midpoint", "nearest"});
  }
};

template <>
struct Convert<QuantileOptions>
    : Fields<&QuantileOptions::keepdim, &QuantileOptions::interpolation> {};

template <>
struct Convert<CovarianceOptions>
    : Fields<&CovarianceOptions::correction, &CovarianceOptions::fweights,
             &CovarianceOptions::aweights> {};

template <>
struct Convert<DiffOptions> : Fields<&DiffOptions::prepend, &DiffOptions::append> {};

namespace {

using Tensors = std::vector<Tensor>;
using OneAxis = std::optional<int64_t>;

void bind_summaries(Table& table) {
  table.op("nansum(input, dim=None, keepdim=False, *, dtype=None)", nansum);
  table.op("nanmean(input, dim=None, keepdim=False, *, dtype=None)", nanmean);
  table.op(
      "aminmax(input, *, dim=None, keepdim=False)",
      [](const Tensor& x, const Dims& dim, bool keepdim) { return aminmax(x, dim, {keepdim}); });
  table.op("quantile(input, q, dim=None, keepdim=False, *, interpolation='linear')", quantile);
  table.op("cov(input, *, correction=1, fweights=None, aweights=None)", cov);
  table.op("corrcoef(input)", corrcoef);
  table.op("histc(input, bins=100, min=0, max=0)", histc);
  table.op("bincount(input, weights=None, minlength=0)",
           [](const Tensor& x, const OptionalTensor& weights, int64_t minlength) {
             return bincount(x, weights, minlength);
           });
}

Tensor cdist_in_mode(const Tensor& a, const Tensor& b, double p, PyObject* mode) {
  constexpr std::optional<bool> use_mm[] = {std::nullopt, true, false};
  return cdist(a, b, p,
               {use_mm[one_of<int>(mode, "cdist: compute_mode",
                                   {"use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist",
                                    "donot_use_mm_for_euclid_dist"})]});
}

Tensors gradient_by_axis(const Tensor& y, const std::vector<TensorOrScalar>& spacing,
                         const Dims& dim, int64_t edge_order) {
  GradientOptions options{.dim = dim, .edge_order = edge_order};
  for (const TensorOrScalar& each : spacing) {
    options.spacing.push_back(each.tensor() ? *each.tensor() : full({}, each.number(), {float64}));
  }
  return gradient(y, options);
}

void bind_differences(Table& table) {
  table.op("dist(input, other, p=2)", dist);
  table.function("cdist(x1, x2, p=2.0, compute_mode='use_mm_for_euclid_dist_if_necessary')",
                 cdist_in_mode);
  table.elementwise("renorm(input, p, dim, maxnorm)", renorm);
  table.op("diff(input, n=1, dim=-1, prepend=None, append=None)", diff);
  table.function("trapezoid(y, x, *, dim=-1)", trapezoid);
  table.function("trapezoid(y, *, dx=1, dim=-1)", trapezoid);
  table.function("trapz(y, x, *, dim=-1): Another name for `trapezoid`, the trapezoid rule.",
                 trapezoid);
  table.function("trapz(y, *, dx=1, dim=-1)", trapezoid);
  table.function("cumulative_trapezoid(y, x, *, dim=-1)", cumulative_trapezoid);
  table.function("cumulative_trapezoid(y, *, dx=1, dim=-1)", cumulative_trapezoid);
  table.function("gradient(input, *, spacing=None, dim=None, edge_order=1)",
                 [](const Tensor& y, const std::optional<TensorOrScalar>& spacing, const Dims& dim,
                    int64_t edge_order) {
                   return gradient_by_axis(y, {spacing.value_or(1)}, dim, edge_order);
                 });
  table.function("gradient(input, *, spacing, dim=None, edge_order=1)", gradient_by_axis);
}

Tensor search_on_side(const Tensor& sorted, const TensorOrScalar& values, bool out_int32,
                      bool right, PyObject* side, const OptionalTensor& sorter) {
  const bool after =
      side == Py_None ? right : one_of<bool>(side, "searchsorted: side", {"left", "right"});
  if (right && !after) fail<ValueError>("searchsorted: right=True contradicts side='left'");
  return searchsorted(sorted, values, {out_int32, after, sorter});
}

PyObject* wanted_parts(const Unique& found, bool with_inverse, bool with_counts) {
  Tensors parts{found.values};
  if (with_inverse) parts.push_back(found.inverse);
  if (with_counts) parts.push_back(found.counts);
  return parts.size() == 1 ? wrap(found.values) : Convert<Tensors>::to(parts);
}

void bind_searching(Table& table) {
  table.function(
      "searchsorted(sorted_sequence, input, *, out_int32=False, right=False, side=None, "
      "sorter=None)",
      search_on_side);
  table.function("bucketize(input, boundaries, *, out_int32=False, right=False)",
                 [](const TensorOrScalar& x, const Tensor& boundaries, bool out_int32, bool right) {
                   return bucketize(x, boundaries, {out_int32, right});
                 });
  table.function("isin(elements, test_elements, *, assume_unique=False, invert=False)",
                 [](const TensorOrScalar& x, const TensorOrScalar& members, bool /*unique*/,
                    bool invert) { return invert ? !isin(x, members) : isin(x, members); });
  table.op(
      "unique(input, sorted=True, return_inverse=False, return_counts=False, dim=None): The "
      "inverse indices and the counts follow in a tuple, if they are asked for.",
      [](const Tensor& x, bool /*sorted*/, bool with_inverse, bool with_counts, OneAxis dim) {
        return wanted_parts(unique(x, dim), with_inverse, with_counts);
      });
  table.op(
      "unique_consecutive(input, return_inverse=False, return_counts=False, dim=None): The inverse "
      "indices and the counts follow in a tuple, if they are asked for.",
      [](const Tensor& x, bool with_inverse, bool with_counts, OneAxis dim) {
        return wanted_parts(unique_consecutive(x, dim), with_inverse, with_counts);
      });
}

const Area area([](Table& table) {
  bind_summaries(table);
  bind_differences(table);
  bind_searching(table);
});

}  // namespace
}  // namespace retape::python
