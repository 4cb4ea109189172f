#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/check.h"
#include "table/table.h"

namespace retape::test {
namespace {

using reference::total;

double average(const Lane& x) { return total(x) / static_cast<double>(x.size()); }
double largest(const Lane& x) { return *std::ranges::max_element(x); }
double smallest(const Lane& x) { return *std::ranges::min_element(x); }

// The place of the first element that equals `extreme(lane)`.
Fold place_of(const Fold& extreme) {
  return [=](const Lane& x) { return std::ranges::find(x, extreme(x)) - x.begin(); };
}

ReductionOp along_one_dim(Tensor (*op)(const Tensor&, std::optional<int64_t>,
                                       const ReduceOptions&)) {
  return [=](const Tensor& x, const Dims& dims, const ReduceOptions& options) {
    return op(x, dims.empty() ? std::nullopt : std::optional(dims[0]), options);
  };
}

Lane probabilities(Lane x) {
  for (double& value : x) value = std::exp(value);
  const double sum = total(x);
  for (double& value : x) value /= sum;
  return x;
}

Lane log_probabilities(const Lane& x) {
  Lane result = probabilities(x);
  for (double& value : result) value = std::log(value);
  return result;
}

// Sums `dims`, which leaves the elements of `shape`.
Row collapse(const Shape& shape, const Dims& dims) {
  return {"", same_dtype, [=](const Tensor& x) { return collapse_sum_to(x, shape); },
          [=](const Array& x) {
            return dims.empty()
                       ? x
                       : reference::reshape(reference::reduce(x, dims, false, total), shape);
          }};
}

Lane each(Lane x, double (*function)(double)) {
  for (double& value : x) value = function(value);
  return x;
}

double whole_product(const Lane& x) {
  return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
}
double length(const Lane& x) {
  return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
}
double cubic_length(const Lane& x) {
  return std::cbrt(total(each(x, [](double v) { return std::abs(v * v * v); })));
}

double variance(Lane x) {
  const double mean = average(x);
  for (double& value : x) value = (value - mean) * (value - mean);
  return average(x);
}

template <Tensor (*spread)(const Tensor&, const Dims&, const VarianceOptions&)>
Tensor uncorrected(const Tensor& x, const Dims& dims, const ReduceOptions& options) {
  const Warnings of_empty_lanes;
  return spread(x, dims, {.correction = 0, .keepdim = options.keepdim});
}

ReductionOp norm_of_order(double p) {
  return [=](const Tensor& x, const Dims& dims, const ReduceOptions& options) {
    return norm(x, p, dims, options);
  };
}

std::optional<Dtype> to_truth(Dtype dtype) { return dtype == uint8 ? uint8 : bool_; }

Row extreme_along_axis(std::string name,
                       ValuesAndIndices (*op)(const Tensor&, int64_t, const ReduceOptions&),
                       const Fold& fold) {
  return Row(
             std::move(name), same_dtype, [=](auto x) { return op(x, 1, {}).values; },
             [=](auto x) { return reference::reduce(x, 1, false, fold); })
      .on({{2, 3, 5}})
      .on({{0, 3}})
      .on({{large, any}})
      .refuses<IndexError>({{3, 0}}, {"(3, 0)"});
}

template <class Operation>
Lane running(Lane x) {
  std::partial_sum(x.begin(), x.end(), x.begin(), Operation());
  return x;
}

Lane ascending(Lane x) {
  std::ranges::sort(x);
  return x;
}

Lane descending_places(const Lane& x) {
  Lane places(x.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, std::greater(),
                           [&](double i) { return x[static_cast<std::size_t>(i)]; });
  return places;
}

// A long product of these neither overflows nor vanishes.
constexpr Domain near_one{.low = 0.99, .high = 1.01};

const Family statistics{
    reduction("var", floating_only, uncorrected<var>, variance),
    reduction("std", floating_only, uncorrected<std>,
              [](auto x) { return std::sqrt(variance(x)); }),
    reduction("norm", floating_only, norm_of_order(2), length)
        .with("3", reduction("", floating_only, norm_of_order(3), cubic_length)),
    reduction("logsumexp", to_floating, logsumexp,
              [](auto x) { return std::log(total(each(x, std::exp))); }),
    reduction("any", to_truth, retape::any,
              [](auto x) { return std::ranges::count(x, 0) < std::ssize(x); }),
    reduction("all", to_truth, all, [](auto x) { return std::ranges::count(x, 0) == 0; }),
    Row(
        "prod", accumulated,
        [](auto x) {
          return x.prod({0, -1});
        },
        [](auto x) {
          return reference::reduce(x, {0, -1}, false, whole_product);
        })
        .on({{2, 3, 5}})
        .on({{0, 3}})
        .on({{{7, 130, 9}, near_one}}),
    lanewise(
        "cumsum", accumulated, [](auto x, auto dim) { return x.cumsum(dim); },
        running<std::plus<>>),
    lanewise(
        "cumprod", accumulated, [](auto x, auto dim) { return x.cumprod(dim); },
        running<std::multiplies<>>, near_one),
};

const Family orders{
    extreme_along_axis("max", max, largest),
    extreme_along_axis("min", min, smallest),
    lanewise(
        "sort", same_dtype, [](auto x, auto dim) { return x.sort(dim).values; }, ascending),
    lanewise(
        "argsort", to_int64, [](auto x, auto dim) { return x.argsort(dim, {.descending = true}); },
        descending_places),
    Row(
        "topk", same_dtype, [](auto x) { return x.topk(3, 1, {.largest = false}).values; },
        [](auto x) { return reference::slice(reference::along(x, 1, ascending), 1, 0, 3); })
        .on({{2, 5, 3}})
        .on({{0, 3}})
        .on({{large, any}})
        .refuses<ShapeError>({{3, 2}}, {"3", "(3, 2)"}),
};

const Family reductions{
    reduction("sum", accumulated, sum, total),
    reduction("mean", floating_only, mean, average),
    reduction("amax", same_dtype, amax, largest, {.refuses_empty = true}),
    reduction("amin", same_dtype, amin, smallest, {.refuses_empty = true}),
    reduction("argmax", to_int64, along_one_dim(argmax), place_of(largest),
              {.takes_one_dim = true, .refuses_empty = true}),
    reduction("argmin", to_int64, along_one_dim(argmin), place_of(smallest),
              {.takes_one_dim = true, .refuses_empty = true}),
    lanewise("softmax", floating_only, softmax, probabilities),
    lanewise("log_softmax", floating_only, log_softmax, log_probabilities),

    Row("collapse_sum_to", accumulated)
        .with("(3, 1)", collapse({3, 1}, {0, 2}).on({{2, 3, 5}}).on({{0, 3, 5}}).on({{70, 3, 67}}))
        .refuses<ShapeError>({{2, 4, 5}}, {"(2, 4, 5)", "(3, 1)"})
        .refuses<ShapeError>({{3}}, {"(3,)", "(3, 1)"})
        .with("(1, 5)", collapse({1, 5}, {0}).on({{3, 5}}))
        .with("()", collapse({}, {0, 1}).on({{3, 5}}).on({{large, any}})),
    Row("collapse_sum_like", accumulated, collapse_sum_like,
        [](auto x, auto like) {
          return reference::reshape(reference::reduce(x, {0, -1}, false, total), like.shape);
        })
        .on({{2, 3, 5}, {{3, 1}, constant(any)}})
        .on({{2, 0, 5}, {{1, 0, 1}, constant(any)}})
        .refuses<ShapeError>({{2, 4, 5}, {3, 1}}, {"(2, 4, 5)", "(3, 1)"}),
};

}  // namespace
}  // namespace retape::test
