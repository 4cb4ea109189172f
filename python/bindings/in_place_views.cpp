// Methods that change a tensor's shape or its place on the tape, and none of its elements.
#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/history.h"
#include "dispatch/interpreter.h"
#include "dispatch/tracked.h"
#include "retape/ops/shape.h"
#include "table.h"

namespace retape::python {
namespace {

using Self = const Tensor&;

/// Whether the handle is to change. Under `infer`, a tensor from outside stays as it is.
bool prepare_change(std::string_view op, Self self) {
  if (is_transformed(self)) {
    fail<AutogradError>(op, ": under vmap, jvp or graph_of, use the form without an underscore");
  }
  if (self.retains_grad()) fail<AutogradError>(op, ": the tensor retains its gradient");
  block_replay("it changes a tensor's shape or history in place");
  return !ignores_writes(self);
}

/// Gives the tensor the layout and the history of `view_of(self)`, which has all its elements.
template <class View>
Tensor become(std::string_view op, Self self, View view_of) {
  if (self.is_leaf() && self.requires_grad() && context.grad_enabled) {
    fail<AutogradError>(op, ": a leaf that requires grad changes in place only under no_grad");
  }
  if (!prepare_change(op, self)) return self;
  const Scoped grad_mode(context.grad_enabled, !self.is_leaf());
  const Tensor view = view_of(self);
  TensorImpl& own = impl(self);
  if (self.is_leaf()) {
    // It remains a view of whatever it was a view of.
    const Scoped base(own.base, own.base);
    const Scoped untracked(own.untracked_view, own.untracked_view);
    self.set_data(view);
    return self;
  }
  Edge edge = edge_of(view);
  own.layout = layout_of(view);
  ++tracked(self).revision;
  attach(self, std::move(edge));
  return self;
}

Tensor detach_in_place(Self self) {
  if (self.is_leaf()) return self.requires_grad_(false);
  if (!prepare_change("detach_", self)) return self;
  TensorImpl& own = impl(self);
  own.node = {};
  own.output = 0;
  own.requires_grad = false;
  own.base = {};
  own.base_node = {};
  ++tracked(self).revision;
  return self;
}

const Area area([](Table& table) {
  table.method(
      "detach_(self): Takes this tensor off the tape in place, so that it is a leaf that requires "
      "no gradient.",
      detach_in_place);
  table.method("squeeze_(self)", [](Self self) {
    return become("squeeze_", self, [](Self x) { return squeeze(x); });
  });
  table.method("squeeze_(self, *dim)", [](Self self, const Shape& dim) {
    return become("squeeze_", self, [&](Self x) { return squeeze(x, dim); });
  });
  table.method("unsqueeze_(self, dim)", [](Self self, int64_t dim) {
    return become("unsqueeze_", self, [&](Self x) { return unsqueeze(x, dim); });
  });
  table.method("transpose_(self, dim0, dim1)", [](Self self, int64_t dim0, int64_t dim1) {
    return become("transpose_", self, [&](Self x) { return transpose(x, dim0, dim1); });
  });
  table.method("t_(self)", [](Self self) { return become("t_", self, t); });
});

}  // namespace
}  // namespace retape::python
