#include "retape/ops/padding.h"

#include "core/fail.h"
#include "core/size_operations.h"
#include "cpu/padded_copy.h"
#include "ops/in_place.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "ops/shape/region.h"
#include "retape/ops/indexing.h"
#include "retape/ops/shape.h"

namespace retape::nn {
namespace {

// The margins of one axis.
struct Margins {
  int64_t axis;
  int64_t before;
  int64_t after;

  bool is_none() const { return before == 0 && after == 0; }
  Margins added() const {
    return {axis, std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)};
  }
  Margins cut() const { return {axis, std::min<int64_t>(before, 0), std::min<int64_t>(after, 0)}; }

  // The size of the axis of `x` with them.
  int64_t size_around(const Tensor& x) const {
    const int64_t size = resolve(x.shape()[axis]);
    if (is_none()) return size;
    const auto fits = [](const Shape& known) {
      int64_t total = 0;
      return !__builtin_add_overflow(known[0], known[1], &total) &&
             !__builtin_add_overflow(total, known[2], &total) && total >= 0 &&
             std::min(known[1], known[2]) >= -known[0];
    };
    if (!assume({size, before, after}, fits)) refuse(x, "they leave no valid size");
    return computed(SizeOperation::add, size, before + after);
  }

  [[noreturn]] void refuse(const Tensor& x, std::string_view reason) const {
    fail<ShapeError>("pad: margins of ", before, " and ", after, " don't suit axis ", axis,
                     " of a tensor ", x.shape(), ": ", reason);
  }
};

Tensor cropped(const Tensor& x, const Margins& margins) {
  const Margins cut = margins.cut();
  if (cut.is_none()) return x;
  const int64_t size = cut.size_around(x);
  return x.narrow(cut.axis, -cut.before, size);
}

struct Pad : Op {
  static constexpr std::string_view name = "pad";
  static constexpr bool takes_complex = true;
  Shape shape;
  Shape before;
  Scalar value;

  void attributes(Attributes& visit) {
    visit("shape", shape);
    visit("before", before);
    visit("value", value);
  }

  Layout interior(Dtype dtype, const Shape& sizes) const {
    Layout layout = dense_layout(dtype, shape);
    for (int64_t axis = 0; axis < shape.size(); ++axis) {
      layout = sliced(layout, axis, before[axis], sizes[axis]);
    }
    return layout;
  }

  TensorType type(const Tensor& x) const { return {x.dtype(), shape}; }

  // It fills the result and then copies the interior, so a plan can see through a slice of that.
  void launch(const Tensor& result, const Tensor& x) const {
    if (x.numel() != result.numel()) launch_fill(result, value);
    launch_copy(alias(result, interior(x.dtype(), x.shape())), x);
  }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    return take_region(pass.grad(), interior(pass.grad().dtype(), pass.input_shape(0)));
  }

  Tensor tangent(const Forward& forward) const {
    return apply(Pad{{}, shape, before, 0}, forward.tangents[0]);
  }

  Tensor batched(const Batch& batch) const {
    Pad all{{}, batch.of_all(shape), before, value};
    all.before.insert(0, 0);
    return apply(all, batch[0]);
  }
};

Tensor pad_with_constant(Tensor x, std::span<const Margins> all_margins, Scalar value) {
  check_fits("pad", value, x.dtype());
  Pad op{{}, x.shape(), Shape::filled(x.dim(), 0), value};
  for (const Margins& margins : all_margins) {
    x = cropped(x, margins);
    op.shape[margins.axis] = margins.added().size_around(x);
    op.before[margins.axis] = margins.added().before;
  }
  return apply(op, x);
}

// Which element of an axis of `size` shows at `place`, which may lie outside it.
int64_t source_of(PadMode mode, int64_t place, int64_t size) {
  if (mode == PadMode::replicate) return std::clamp<int64_t>(place, 0, size - 1);
  if (mode == PadMode::circular)
    return place < 0 ? place + size : place < size ? place : place - size;
  return place < 0 ? -place : place < size ? place : 2 * (size - 1) - place;
}

void check_reach(const Tensor& x, const Margins& margins, PadMode mode, int64_t size) {
  const int64_t widest = std::max(margins.before, margins.after);
  if (size == 0) margins.refuse(x, "there is no element to repeat");
  if (mode == PadMode::reflect && widest >= size) {
    margins.refuse(x, "a reflection must be shorter than the axis");
  }
  if (mode == PadMode::circular && widest > size) {
    margins.refuse(x, "they would wrap around more than once");
  }
}

// The places in an axis of `size` that show at `count` places, where `place(i)` gives each.
Tensor sources_of(PadMode mode, int64_t size, int64_t count, const auto& place) {
  const Tensor sources = allocate_constant("pad", {int64, {count}});
  auto* source = reinterpret_cast<int64_t*>(impl(sources).first_element());
  for (int64_t i = 0; i < count; ++i) source[i] = source_of(mode, place(i), size);
  return sources;
}

// Margins of the input's own elements. It copies whole rows, which is much faster than a gather.
struct PadByCopying : LinearOp {
  static constexpr std::string_view name = "pad";
  PadMode mode;
  Shape before;
  Shape after;

  void attributes(Attributes& visit) {
    visit("mode", mode);
    visit("before", before);
    visit("after", after);
  }

  TensorType type(const Tensor& x) const {
    Shape shape = x.shape();
    for (int64_t axis = 0; axis < x.dim(); ++axis) shape[axis] = margins_of(axis).size_around(x);
    return {x.dtype(), shape};
  }

  void launch(const Tensor& result, const Tensor& x) const {
    const int64_t last = x.dim() - 1;
    bool pads_planes = last > 0;
    for (int64_t axis = 0; axis < last - 1; ++axis) pads_planes &= margins_of(axis).is_none();
    if (!pads_planes || x.device() != cpu || x.is_complex() || is_half(x))
      return copy_blocks(result, x, 0);

    const auto planes = [](const Tensor& t) { return t.view({-1, t.size(-2), t.size(-1)}); };
    Launch launch(name, kernel::cpu::padded_copy());
    launch.write(planes(result)).read(planes(x.contiguous()));
    for (const int64_t axis : {last - 1, last}) {
      const auto place = [&](int64_t i) { return i - before[axis]; };
      launch.read(sources_of(mode, x.size(axis), result.size(axis), place));
    }
    launch.read(constant(before[last], int64)).run();
  }

  // The interior, and each side and corner, is a strided view of the input.
  void copy_blocks(const Tensor& result, const Tensor& x, int64_t axis) const {
    if (axis == x.dim()) return launch_copy(result, x);
    const int64_t size = x.size(axis);
    const auto copy = [&](int64_t first, int64_t count, int64_t step) {
      if (count == 0) return;
      const int64_t start = source_of(mode, first, size);
      copy_blocks(alias(result, sliced(layout_of(result), axis, first + before[axis], count)),
                  alias(x, sliced(layout_of(x), axis, start, count, step)), axis + 1);
    };
    const int64_t step = mode == PadMode::reflect ? -1 : mode == PadMode::replicate ? 0 : 1;
    copy(0, size, 1);
    copy(-before[axis], before[axis], step);
    copy(size, after[axis], step);
  }

  Tensor gradient(const Backward& pass, int /*input*/) const {
    Tensor g = pass.grad();
    for (int64_t axis = 0; axis < g.dim(); ++axis) {
      if (margins_of(axis).is_none()) continue;
      const int64_t size = pass.input_shape(0)[axis];
      const int64_t first = before[axis];
      const auto place = [&](int64_t i) { return i < first ? i - first : i - first + size; };
      const Tensor outside = cat({g.narrow(axis, 0, first), g.slice(axis, first + size)}, axis);
      g = index_add(g.narrow(axis, first, size), axis,
                    sources_of(mode, size, first + after[axis], place), outside);
    }
    return g;
  }

  Tensor batched(const Batch& batch) const {
    PadByCopying all = *this;
    all.before.insert(0, 0);
    all.after.insert(0, 0);
    return apply(all, batch[0]);
  }

  Margins margins_of(int64_t axis) const { return {axis, before[axis], after[axis]}; }
};

Tensor pad_by_copying(const Tensor& x, std::span<const Margins> all_margins, PadMode mode) {
  PadByCopying op{{}, mode, Shape::filled(x.dim(), 0), Shape::filled(x.dim(), 0)};
  for (const Margins& margins : all_margins) {
    check_reach(x, margins, mode, x.size(margins.axis));
    op.before[margins.axis] = margins.before;
    op.after[margins.axis] = margins.after;
  }
  return apply(op, x);
}

Tensor pad_by_gathering(const Tensor& x, const Margins& margins, PadMode mode) {
  const int64_t size = resolve(x.shape()[margins.axis]);
  const TensorType type{int64, {margins.size_around(x)}};
  if (has_unknown(type.shape)) return index_select(x, margins.axis, allocate("pad", type, meta));
  if (!margins.is_none()) check_reach(x, margins, mode, size);
  const auto place = [&](int64_t i) { return i - margins.before; };
  return index_select(x, margins.axis, sources_of(mode, size, type.shape[0], place));
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<int64_t>& margins, const PadOptions& options) {
  if (margins.size() % 2 != 0 || std::ssize(margins) > 2 * x.dim()) {
    fail<ShapeError>("pad: margins come in pairs, at most one for each axis of a tensor ",
                     x.shape(), ", but there are ", margins.size());
  }
  PoolVector<Margins> by_axis;
  for (int64_t i = 0; i < std::ssize(margins); i += 2) {
    const Margins pair{x.dim() - 1 - i / 2, margins[i], margins[i + 1]};
    for (const int64_t margin : {pair.before, pair.after}) require_known("pad", margin);
    if (!pair.is_none()) by_axis.push_back(pair);
  }
  if (options.mode == PadMode::constant) return pad_with_constant(x, by_axis, options.value);
  if (options.value.to<double>() != 0) {
    fail<ValueError>("pad: the value ", options.value, " has a meaning only in the constant mode");
  }
  const auto only_adds = [](const Margins& pair) { return pair.cut().is_none(); };
  if (element_count(x.shape()) > 4096 && std::ranges::all_of(by_axis, only_adds)) {
    return pad_by_copying(x, by_axis, options.mode);
  }
  Tensor result = by_axis.empty() ? x.clone() : x;
  for (const Margins& pair : by_axis) {
    // As in PyTorch, only a circle closes over what is left after a cut.
    result = options.mode == PadMode::circular
                 ? pad_by_gathering(cropped(result, pair), pair.added(), options.mode)
                 : pad_by_gathering(result, pair, options.mode);
  }
  return result;
}

}  // namespace retape::nn
