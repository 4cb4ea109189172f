#include "ops/reduction/reduce.h"

#include <cstdlib>
#include <optional>

#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/reduction.h"

namespace retape {
namespace {

using Kind = kernel::Reduce::Kind;

bool gives_index(Kind kind) { return kind == Kind::argmax || kind == Kind::argmin; }

// The axes of `layout` that are in `axes`, or those that aren't, merged as far as possible.
Layout merged_axes(const Layout& layout, Axes axes, bool inside, bool any_order) {
  Shape order;
  for (int64_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (axes.has(axis) != inside) continue;
    int64_t place = order.size();
    while (any_order && place > 0 && layout.strides[order[place - 1]] < layout.strides[axis])
      --place;
    order.insert(place, axis);
  }
  Layout part;
  for (const int64_t axis : order) {
    part.shape.push_back(layout.shape[axis]);
    part.strides.push_back(layout.strides[axis]);
  }
  coalesce(part.shape, {&part.strides, 1});
  return part;
}

// `layout` as (outer, n, inner), if strides can express that.
std::optional<Layout> as_three_axes(const Layout& layout, Axes axes, bool any_order) {
  const Layout reduced = merged_axes(layout, axes, true, any_order);
  Layout kept = merged_axes(layout, axes, false, false);
  if (reduced.shape.size() != 1 || kept.shape.size() > 2) return std::nullopt;
  while (kept.shape.size() < 2) {
    // A lone kept axis is the inner one if its elements lie closer together than the reduced ones.
    const bool is_inner = !kept.shape.empty() &&
                          (std::abs(kept.strides[0]) == 1 || kept.strides[0] < reduced.strides[0]);
    const int64_t place = is_inner ? 0 : kept.shape.size();
    kept.shape.insert(place, 1);
    kept.strides.insert(place, 1);
  }
  return Layout{layout.dtype,
                {kept.shape[0], reduced.shape[0], kept.shape[1]},
                {kept.strides[0], reduced.strides[0], kept.strides[1]},
                layout.offset};
}

// The run of neighbouring axes in `axes` with the most elements. Axes of size 1 don't interrupt it.
Axes largest_run(Axes axes, const Shape& shape) {
  std::pair<int64_t, Axes> largest;
  std::pair<int64_t, Axes> run{1, {}};
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!axes.has(axis)) {
      run = {1, {}};
      continue;
    }
    run.first *= shape[axis];
    run.second.add(axis);
    if (run.first > largest.first) largest = run;
  }
  return largest.second;
}

// What a reduction gives that needs no look at the elements, or false.
bool launch_trivial(kernel::Reduce reduce, const Tensor& result, const Tensor& x, int64_t count) {
  if (count == 0) {
    const double sum = is_inexact(result.dtype()) ? 0 / reduce.divisor : 0;
    launch_fill(result, reduce.kind == Kind::prod ? 1 : sum);
  } else if (count == 1 && gives_index(reduce.kind)) {
    launch_fill(result, 0);
  } else if (count == 1) {
    const Tensor term = reduce.kind == Kind::sum_of_squares ? square(x)
                        : reduce.kind == Kind::nansum       ? where(isnan(x), 0, x)
                                                            : x;
    launch_copy(result, (reduce.divisor == 1 ? term : term / reduce.divisor).view(result.shape()));
  }
  return count <= 1;
}

}  // namespace

ReducedAxes ReducedAxes::of(std::string_view op, const Tensor& x, const Dims& dim, bool keepdim) {
  if (dim.empty() && !keepdim) return {Axes::all(is_open(x.shape()) ? max_rank : x.dim()), false};
  return {dim.empty() ? Axes::all(x.dim()) : Axes::of(op, dim, x.dim()), keepdim};
}

Shape ReducedAxes::result_shape(const Shape& input) const {
  Shape shape;
  for (int64_t axis = 0; axis < input.size(); ++axis) {
    if (keepdim || !axes.has(axis)) shape.push_back(axes.has(axis) ? 1 : input[axis]);
  }
  return shape;
}

int64_t ReducedAxes::count(const Shape& input) const {
  if (is_open(input)) return fresh_size();
  Shape sizes;
  for (const int64_t axis : dims(input.size())) sizes.push_back(input[axis]);
  return element_count(sizes);
}

Tensor ReducedAxes::restore(const Tensor& result, const Shape& input) const {
  if (keepdim || result.dim() == 0) return result;
  return result.reshape(ReducedAxes{axes, true}.result_shape(input));
}

Dims ReducedAxes::dims(int64_t rank) const {
  Dims list;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axes.has(axis)) list.push_back(axis);
  }
  return list;
}

Tensor ReducedAxes::total(const Tensor& terms) const {
  return sum(terms, dims(terms.dim()), {.keepdim = keepdim});
}

Tensor in_reverse_order(const Tensor& x) { return x.is_floating_point() ? -x : -1 - x; }

Tensor terms_of(const Tensor& x, std::optional<Dtype> dtype) {
  if (!dtype) return is_half(x) ? x.to(sum_dtype_of(x)) : x;
  // Integers wrap around alike, whether they are converted before or after.
  return !is_inexact(x.dtype()) && category_of(*dtype) == Category::integer ? x : x.to(*dtype);
}

void launch_reduce(std::string_view name, kernel::Reduce reduce, const Tensor& result,
                   const Tensor& x, Axes axes) {
  if (result.numel() == 0) return;
  if (x.is_complex() && reduce.kind == Kind::sum) {
    return launch_reduce(name, reduce, alias(result, paired(layout_of(result))),
                         alias(x, paired(layout_of(x))), axes);
  }
  if (launch_trivial(reduce, result, x, x.numel() / result.numel())) return;

  if (result.numel() == 1 && x.is_contiguous()) {
    return Launch(name, reduce)
        .write(result, {result.dtype(), {1, 1}, {1, 1}})
        .read(x, {x.dtype(), {1, x.numel(), 1}, {1, 1, 1}, x.storage_offset()})
        .run();
  }
  if (const auto three = as_three_axes(layout_of(x), axes, !gives_index(reduce.kind))) {
    const Layout flat = dense_layout(result.dtype(), {three->shape[0], three->shape[2]});
    return Launch(name, reduce).write(result, flat).read(x, *three).run();
  }
  if (!x.is_contiguous()) return launch_reduce(name, reduce, result, x.clone(), axes);

  // The axes lie apart, so they go in turn.
  const ReducedAxes first{largest_run(axes, x.shape()), true};
  const Tensor partial =
      allocate(name, {computing_dtype(result.dtype()), first.result_shape(x.shape())}, x.device());
  launch_reduce(name, {reduce.kind}, partial, x, first.axes);
  launch_reduce(name, {reduce.joining(), reduce.divisor}, result, partial, axes);
}

}  // namespace retape
