// Operators along axes.
#include <cmath>
#include <limits>

#include "core/dtypes.h"
#include "core/size_operations.h"
#include "onnx/import/operators.h"
#include "retape/creation.h"
#include "retape/ops.h"
#include "retape/ops/padding.h"

namespace retape::onnx {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Dims&, const ReduceOptions&);

Operator reduction(std::string_view name, Reduction reduce) {
  const auto run = [reduce](const Call& call) {
    const Tensor x = call[0];
    const Dims axes = shape_from(call.list("axes", 1));
    // Along no axis, the steps before and after the sum still apply.
    if (axes.empty() && call.flag("noop_with_empty_axes")) {
      return reduce(x.unsqueeze(0), 0, {}).to(x.dtype());
    }
    return reduce(x, axes, {.keepdim = call.flag("keepdims", true)}).to(x.dtype());
  };
  return {name, "xs", run, "axes keepdims noop_with_empty_axes"};
}

Tensor as_real(const Tensor& x) { return x.is_floating_point() ? x : x.to(float64); }

template <bool seeks_least>
Tensor extreme(const Tensor& x, const Dims& axes, const ReduceOptions& options) {
  if (element_count(x.shape()) != 0) return (seeks_least ? amin : amax)(x, axes, options);
  return full_like(sum(x, axes, options), extreme_of(x.dtype(), seeks_least), {x.dtype()});
}

template <auto seek>
Tensor place_of_extreme(const Call& call) {
  const int64_t axis = call.axis(0);
  const ReduceOptions options{.keepdim = call.flag("keepdims", true)};
  if (!call.flag("select_last_index")) return seek(call[0], axis, options);
  const int64_t last = computed(SizeOperation::subtract, call.shape(0)[axis], 1);
  return last - seek(flip(call[0], axis), axis, options);
}

Tensors top_elements(const Call& call) {
  if (is_floating_point(call.dtype(1))) fail<DtypeError>("its K must be an integer");
  const auto [values, indices] =
      topk(call[0], call.number(1).to<int64_t>(), call.axis(-1), {call.flag("largest", true)});
  return {values, indices};
}

Tensor running_sum(const Call& call) {
  if (is_floating_point(call.dtype(1))) fail<DtypeError>("its axis must be an integer");
  Tensor x = call[0];
  const int64_t axis = existing_axis("CumSum", call.number(1).to<int64_t>(), x.dim());
  const bool is_reversed = call.flag("reverse");
  if (is_reversed) x = flip(x, axis);
  if (call.flag("exclusive") && x.shape()[axis] != 0) {
    x = nn::pad(x.movedim(axis, -1), {1, -1}).movedim(-1, axis);
  }
  const Tensor sums = cumsum(x, axis).to(x.dtype());
  return is_reversed ? flip(sums, axis) : sums;
}

// Before opset 13, all axes from the given one on count as one.
template <Tensor (*normalise)(const Tensor&, int64_t)>
Tensor normalised_exponentials(const Call& call) {
  if (call.run_context.opset >= 13) return normalise(call[0], call.axis(-1));
  const int64_t axis = call.axis(1);
  if (axis == call.shape(0).size() - 1) return normalise(call[0], axis);
  return normalise(flatten(call[0], axis), axis).view(call.shape(0));
}

}  // namespace

// At most one element has over 60%, and its probability is 1 less those of the others.
Tensor log_probabilities(const Tensor& x, int64_t axis) {
  const Tensor y = log_softmax(x.to(computing_dtype(x.dtype())), axis);
  const Tensor dominates = y > -0.5;
  const Tensor others = sum(where(dominates, 0, exp(y)), axis, {.keepdim = true});
  return where(dominates, log1p(-clamp_max(others, 0.5)), y).to(x.dtype());
}

Scalar extreme_of(Dtype dtype, bool is_highest) {
  if (is_floating_point(dtype)) return is_highest ? INFINITY : -INFINITY;
  return with_computing_type(dtype, [&]<class T>(T) {
    return Scalar(is_highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest());
  });
}

Operators reduction_operators() {
  using X = const Tensor&;
  using Along = const Dims&;
  using How = const ReduceOptions&;
  return {
      reduction("ReduceSum", sum),
      reduction("ReduceProd", prod),
      reduction("ReduceMax", extreme<false>),
      reduction("ReduceMin", extreme<true>),
      reduction("ReduceMean", [](X x, Along axes, How how) { return mean(as_real(x), axes, how); }),
      reduction("ReduceL1", [](X x, Along axes, How how) { return sum(abs(x), axes, how); }),
      reduction("ReduceL2",
                [](X x, Along axes, How how) { return norm(as_real(x), 2, axes, how); }),
      reduction("ReduceSumSquare",
                [](X x, Along axes, How how) { return sum(square(x), axes, how); }),
      reduction("ReduceLogSumExp",
                [](X x, Along axes, How how) { return logsumexp(as_real(x), axes, how); }),
      {"ArgMax", "x", place_of_extreme<argmax>, "axis keepdims select_last_index"},
      {"ArgMin", "x", place_of_extreme<argmin>, "axis keepdims select_last_index"},
      {"TopK", "xs", top_elements, "axis largest sorted"},
      {"CumSum", "xs", running_sum, "exclusive reverse"},
      {"Softmax", "x", normalised_exponentials<softmax>, "axis"},
      {"LogSoftmax", "x", normalised_exponentials<log_probabilities>, "axis"},
  };
}

}  // namespace retape::onnx
