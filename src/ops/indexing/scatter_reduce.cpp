// Scatters that combine the values which meet in one place.

#include <cmath>
#include <limits>

#include "cpu/scatter_reduce.h"
#include "dispatch/as_result.h"
#include "ops/indexing/gather.h"
#include "ops/indexing/scatter.h"
#include "ops/on_host.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "ops/reduction/reduce.h"
#include "retape/ops.h"

namespace retape {
namespace {

using kernel::cpu::Combination;

// Sorted by index, the factors of each place are a run. Running products within the runs double
// their reach in each round. Nothing divides, so zeros do no harm.
Tensor products_in_runs(Tensor y, const Tensor& index, int64_t axis) {
  for (int64_t reach = 1; reach < index.size(axis); reach *= 2) {
    const Tensor in_run = index.slice(axis, reach) == index.slice(axis, 0, -reach);
    const Tensor earlier = where(in_run, y.slice(axis, 0, -reach), 1);
    y = cat({y.slice(axis, 0, reach), y.slice(axis, reach) * earlier}, axis);
  }
  return y;
}

// For each value, the product of the others that go to its place.
Tensor other_factors(const Placement& given) {
  const int64_t axis = given.how.axis;
  const auto before_each = [axis](const Tensor& y, const Tensor& index) {
    const Tensor follows = index.slice(axis, 1) == index.slice(axis, 0, -1);
    const Tensor earlier = where(follows, products_in_runs(y, index, axis).slice(axis, 0, -1), 1);
    return cat({ones_like(y.slice(axis, 0, 1)), earlier}, axis);
  };
  const auto [index, order] = sort(given.index, axis);
  const Tensor y = gather(given.values, axis, order);
  const Tensor after_each = flip(before_each(flip(y, axis), flip(index, axis)), axis);
  return scatter_along(before_each(y, index) * after_each, order, given.how, index.size(axis));
}

// Inputs: the tensor as it was, the index and the values.
struct ScatterReduce : Op {
  static constexpr std::string_view name = "scatter_reduce";
  kernel::Indexed how;
  Combination combination;

  void attributes(Attributes& visit) {
    visit_fields(visit, how);
    visit("combination", combination);
  }

  static TensorType type(const Tensor& x, const Tensor& /*index*/, const Tensor& /*values*/) {
    return type_of(x);
  }

  void launch(const Tensor& result, const Tensor& x, const Tensor& index,
              const Tensor& values) const {
    launch_copy(result, x);
    Launch launch(name, kernel::cpu::scatter_reduce(combination, how.axis));
    launch.update(result).read(values).read(index).run();
  }

  Saves saves(int /*input*/) const {
    return combination == Combination::prod ? Saves{.inputs = 0b111}
                                            : Saves{.inputs = 0b111, .outputs = 0b1};
  }

  void gradients(Backward& pass) const {
    const Tensor x = pass.input(0);
    const Tensor index = pass.input(1);
    const Tensor values = pass.input(2);
    const auto at_index = [&](const Tensor& t) { return gather(t, how.axis, index); };
    if (combination == Combination::prod) {
      if (pass.wants(0)) pass.give(0, apply(*this, pass.grad(), index, values));
      if (pass.wants(2))
        pass.give(2, at_index(pass.grad() * x) * other_factors({index, values, how}));
      return;
    }
    // All that tie for a place share its gradient.
    const Tensor result = pass.output();
    const Tensor stayed = (x == result).to(result.dtype());
    const Tensor won = (values == at_index(result)).to(result.dtype());
    const Tensor share = pass.grad() / scatter_add(stayed, how.axis, index, won);
    if (pass.wants(0)) pass.give(0, share * stayed);
    if (pass.wants(2)) pass.give(2, at_index(share) * won);
  }

  Tensor batched(const Batch& batch) const {
    const ScatterReduce all{{}, shifted(how), combination};
    return apply(all, batch.full(0), batch.full(1), batch.full(2));
  }
};

// The last running product of each run is placed.
Tensor products_by_place(const Placement& given, const Tensor& ones) {
  const int64_t axis = given.how.axis;
  const auto [index, order] = sort(given.index, axis);
  const Tensor y = products_in_runs(gather(given.values, axis, order), index, axis);
  return Placement{index, y, given.how}.onto(ones);
}

// `start` plus the number of values that reach each place. An index that is expanded over a whole
// axis is counted once.
Tensor arrivals(const Placement& given, Shape shape, int64_t start) {
  Tensor index = given.index;
  for (int64_t axis = 0; axis < index.dim() && has_addresses(index); ++axis) {
    if (axis == given.how.axis || index.stride(axis) != 0 || index.shape()[axis] != shape[axis])
      continue;
    index = index.slice(axis, 0, 1);
    shape[axis] = index.shape()[axis];
  }
  // Floats count exactly so far, and save a conversion.
  const int64_t most = resolve(index.shape()[given.how.axis]);
  const bool in_floats = given.values.is_floating_point() && !is_unknown(most) && most < 1 << 24;
  const Dtype dtype = in_floats ? given.values.dtype() : int64;
  return Placement{index, constant(1, dtype).expand(index.shape()), given.how, true}.onto(
      full({}, start, {dtype, index.device()}).expand(shape));
}

// `x` and the values are float32, float64 or int64.
Tensor combined(const Tensor& x, const Placement& given, ScatterReduction reduce,
                bool include_self) {
  const auto starting_at = [&](Scalar identity) {
    const Tensor values = constant(identity, x.dtype()).expand(given.index.shape());
    return include_self ? x : Placement{given.index, values, given.how}.onto(x);
  };
  const auto by_kernel = [&](Combination combination, Scalar identity) {
    const ScatterReduce op{{}, given.how, combination};
    return apply(op, starting_at(identity), given.index, given.values);
  };
  using Integers = std::numeric_limits<int64_t>;
  const bool is_real = x.is_floating_point();
  switch (reduce) {
    case ScatterReduction::sum: return given.onto(starting_at(0));
    case ScatterReduction::prod:
      if (is_on_host(x) && !x.is_complex()) return by_kernel(Combination::prod, 1);
      return starting_at(1) * products_by_place(given, ones_like(x));
    case ScatterReduction::mean: {
      const Tensor total = given.onto(starting_at(0));
      const Tensor count = arrivals(given, x.shape(), include_self ? 1 : 0);
      const Tensor divisor = include_self ? count : clamp_min(count, 1);
      return is_inexact(x.dtype()) ? total / divisor : floor_divide(total, divisor);
    }
    case ScatterReduction::amin:
      return by_kernel(Combination::min, is_real ? Scalar(INFINITY) : Scalar(Integers::max()));
    case ScatterReduction::amax: break;
  }
  return by_kernel(Combination::max, is_real ? Scalar(-INFINITY) : Scalar(Integers::min()));
}

}  // namespace

Tensor scatter_reduce(const Tensor& x, int64_t dim, const Tensor& index,
                      const TensorOrScalar& source, ScatterReduction reduce,
                      const ScatterReduceOptions& options) {
  Placement given = by_elements("scatter_reduce: index", x, dim, index, source, true);
  const Dtype wide = computing_dtype(total_dtype(x));
  given.values = given.values.to(wide);
  const Tensor result =
      combined(with_an_axis(x).to(wide), given, reduce, options.include_self).to(x.dtype());
  return x.dim() == 0 ? as_result(result.view({})) : result;
}

}  // namespace retape
