// Kernels compute in float32 or float64. One that is given halves runs on float32 copies of them.
// In a plan, the conversions then fuse with their neighbours like any other elementwise step.
#include <algorithm>
#include <cstdlib>

#include "core/dtypes.h"
#include "dispatch/allocate.h"
#include "dispatch/launch.h"

namespace retape {
namespace {

// Dense strides for `layout` that keep its order of axes, and its broadcasts.
Layout compacted(const Layout& layout, Dtype dtype) {
  Shape order = identity_order(layout.shape.size());
  std::ranges::stable_sort(order, std::greater(),
                           [&](int64_t axis) { return std::abs(layout.strides[axis]); });
  Layout result{dtype, layout.shape, layout.strides};
  int64_t stride = 1;
  for (int64_t place = order.size() - 1; place >= 0; --place) {
    const int64_t axis = order[place];
    if (layout.shape[axis] == 1 || layout.strides[axis] == 0) continue;
    result.strides[axis] = std::exchange(stride, stride * layout.shape[axis]);
  }
  return result;
}

// Each element once.
Layout without_repeats(Layout layout) {
  for (int64_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = std::min<int64_t>(layout.shape[axis], 1);
  }
  return layout;
}

void convert(const Tensor& to, const Tensor& from) {
  const kernel::Instruction copy{
      kernel::formula_of<kernel::Copy>, from.dtype(), to.dtype(), 0, {1}};
  Launch("to", kernel::Map{{copy}})
      .write(to, without_repeats(layout_of(to)))
      .read(from, without_repeats(layout_of(from)))
      .run();
}

}  // namespace

void Launch::run_widened() {
  if (auto* map = std::get_if<kernel::Map>(&primitive_)) {
    for (kernel::Instruction& step : map->program) {
      step.from = computing_dtype(step.from);
      step.to = computing_dtype(step.to);
    }
  }
  PoolVector<std::pair<Tensor, Tensor>> results;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    kernel::Operand& operand = operands_[i];
    if (!is_half(operand.dtype)) continue;
    const Tensor narrow = make_tensor(storages_[i], operand);
    const Layout layout = compacted(operand, float32);
    const Tensor wide = alias(allocate(name_, {float32, {extent(layout).size()}}), layout);
    if (operand.is_read()) convert(wide, narrow);
    if (operand.is_written()) results.emplace_back(narrow, wide);
    operand = {layout, operand.access};
    storages_[i] = impl(wide).storage;
  }
  has_halves_ = false;
  run();
  for (const auto& [narrow, wide] : results) convert(narrow, wide);
}

}  // namespace retape
