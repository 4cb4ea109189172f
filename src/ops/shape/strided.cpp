// Views that are given by strides alone.

#include "core/fail.h"
#include "core/sizes.h"
#include "ops/shape/region.h"
#include "retape/creation.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/shape.h"

namespace retape {
namespace {

// On the tape, a view and its source are two layouts of one storage.
struct Restride : Op {
  static constexpr std::string_view name = "as_strided";
  Layout source;
  Layout view;

  Tensor gradient(const Backward& pass, int /*input*/) const {
    return shared_out(relocated(pass.grad(), view, source), source);
  }
};

bool lies_within(const Layout& layout, Extent bounds) {
  if (product(layout.shape) == 0) return true;
  const std::optional<Extent> range = checked_extent(layout);
  return range && bounds.begin <= range->begin && range->end <= bounds.end;
}

// The view may cover elements that its input doesn't, so its tangent is read from that of the base.
struct AsStrided : Op {
  static constexpr OpKind kind = OpKind::view;
  static constexpr std::string_view name = "as_strided";
  Shape shape;
  Strides strides;
  std::optional<int64_t> offset;

  void attributes(Attributes& visit) {
    visit("shape", shape);
    visit("strides", strides);
    visit("offset", offset);
  }

  Tensor run(const Tensor& x) const {
    const Storage& storage = *impl(x).storage;
    if (offset && storage.is_part()) block_replay("as_strided takes an offset into an argument");
    const Layout layout{x.dtype(), shape, strides, offset.value_or(x.storage_offset())};
    const int64_t available = storage.bytes() / itemsize(x.dtype());
    if (has_addresses(x) && !lies_within(layout, {0, available})) {
      fail<ShapeError>("as_strided: shape ", shape, " with strides ", strides, " and offset ",
                       layout.offset, " reaches outside the storage of ", available, " elements");
    }
    Tensor view = make_view(x, layout);
    if (needs_tape(x)) {
      // Elements that `x` may not show take their gradient straight to its base.
      const bool shows_all = x.is_contiguous() && lies_within(layout, extent(layout_of(x)));
      record_strided_view(view, shows_all || !follows_base(x) ? x : *base_of(x));
    }
    return view;
  }

  Tensor batched(const Batch& batch) const {
    Strides all = strides;
    all.insert(0, batch[0].stride(0));
    return as_strided(batch[0], batch.of_all(shape), all, offset);
  }
};

}  // namespace

void record_strided_view(const Tensor& view, const Tensor& source) {
  record(Restride{{}, layout_of(source), layout_of(view)}, source, view);
}

Tensor as_strided(const Tensor& x, const Shape& shape, const Strides& strides,
                  std::optional<int64_t> storage_offset) {
  check_sizes("as_strided", shape);
  if (shape.size() != strides.size()) {
    fail<ShapeError>("as_strided: shape ", shape, " and strides ", strides, " differ in length");
  }
  return apply(AsStrided{{}, shape, strides, storage_offset}, x);
}

}  // namespace retape
