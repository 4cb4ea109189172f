// Sorting. The places are found off the tape, and the values are gathered from them.

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/indexing/gather.h"
#include "ops/pointwise.h"
#include "ops/reduction/reduce.h"
#include "retape/config.h"
#include "retape/ops/reduction.h"

namespace retape {
namespace {

// The places of `kept` elements in sorted order.
struct Argsort : ConstantOp {
  std::string_view name;
  kernel::Argsort how;
  int64_t axis;
  int64_t kept;

  void attributes(Attributes& visit) {
    visit("descending", how.descending);
    visit("axis", axis);
    if (how.skipped != 0) visit("skipped", how.skipped);
    visit("kept", kept);
  }

  TensorType type(const Tensor& x) const {
    Shape shape = x.shape();
    shape[axis] = kept;
    return {int64, shape};
  }

  void launch(const Tensor& result, const Tensor& x) const {
    if (result.numel() == 0) return;
    const Tensor lanes = x.transpose(axis, -1).contiguous().view({-1, x.shape()[axis]});
    const Tensor target = result.transpose(axis, -1);
    const Tensor places =
        target.is_contiguous() ? target : allocate(name, type_of(target), x.device());
    const int threads = x.device() == cpu ? get_num_threads() : 0;  // A GPU has its own scratch.
    const Shape scratch{std::min<int64_t>(lanes.size(0), threads),
                        lanes.size(1) * kernel::Argsort::scratch_per_element};
    Launch(name, how)
        .write(places.view({-1, kept}))
        .read(lanes)
        .write(allocate(name, {int64, scratch}, x.device()))
        .run();
    if (!places.is_same(target)) launch_copy(target, places);
  }

  Tensor batched(const Batch& batch) const {
    return apply(Argsort{{}, name, how, axis + 1, kept}, batch[0]);
  }
};

Argsort ordering(std::string_view name, const Tensor& x, int64_t dim, bool descending) {
  const int64_t axis = wrap_axis(name, dim, x.dim());
  return {{}, name, {descending}, axis, x.dim() == 0 ? 1 : x.shape()[axis]};
}

Tensor places_in(const Argsort& order, const Tensor& x) {
  const Tensor places = apply(order, with_an_axis(x));
  return x.dim() == 0 ? places.view({}) : places;
}

ValuesAndIndices sorted(const Argsort& order, const Tensor& x) {
  const Tensor places = places_in(order, x);
  return {x.dim() == 0 ? x.clone() : gather_along(x, places, {order.axis}), places};
}

}  // namespace

Tensor place_of_rank(std::string_view op, const Tensor& x, int64_t axis, int64_t rank) {
  return apply(Argsort{{}, op, {.skipped = rank}, axis, 1}, x);
}

Tensor argsort(const Tensor& x, int64_t dim, const SortOptions& options) {
  return places_in(ordering("argsort", x, dim, options.descending), x);
}

ValuesAndIndices sort(const Tensor& x, int64_t dim, const SortOptions& options) {
  return sorted(ordering("sort", x, dim, options.descending), x);
}

ValuesAndIndices topk(const Tensor& x, int64_t k, int64_t dim, const TopkOptions& options) {
  Argsort order = ordering("topk", x, dim, options.largest);
  if (!assume({k, order.kept},
              [](const Shape& both) { return 0 <= both[0] && both[0] <= both[1]; })) {
    fail<ShapeError>("topk: cannot take ", k, " elements from dim ", dim, " of ", x.shape());
  }
  if (x.dim() != 0) order.kept = k;
  return sorted(order, x);
}

}  // namespace retape
