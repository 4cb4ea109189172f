#include <algorithm>
#include <cmath>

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
