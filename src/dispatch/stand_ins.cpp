// A kernel that can't take its operands runs on copies: in float32 for float16 and bfloat16, and on
// the host for what a GPU lacks. In a plan, conversions then fuse like any other elementwise step.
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

// The layout with its broadcast axes cut to size 1.
Layout without_repeats(Layout layout) {
  for (int64_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = std::min<int64_t>(layout.shape[axis], 1);
  }
  return layout;
}

void convert(const Tensor& to, const Tensor& from) {
  copy_elements(alias(to, without_repeats(layout_of(to))),
                alias(from, without_repeats(layout_of(from))));
}

}  // namespace

template <class StandIn>
void Launch::run_on_copies(const StandIn& stand_in) {
  PoolVector<std::pair<Tensor, Tensor>> results;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    kernel::Operand& operand = operands_[i];
    const auto [dtype, device] = stand_in(operand);
    if (dtype == operand.dtype && device == operand.device) continue;
    const Tensor given = make_tensor(storages_[i], operand);
    const Layout layout = compacted(operand, dtype);
    const Tensor copy = alias(allocate(name_, {dtype, {extent(layout).size()}}, device), layout);
    if (operand.is_read()) convert(copy, given);
    if (operand.is_written()) results.emplace_back(given, copy);
    operand = {layout, operand.access};
    operand.device = device;
    storages_[i] = impl(copy).storage;
  }
  run();
  for (const auto& [given, copy] : results) convert(given, copy);
}

void Launch::run_on_host() {
  has_gpu_ = false;
  run_on_copies([](const kernel::Operand& operand) { return std::pair(operand.dtype, cpu); });
}

void Launch::run_widened() {
  if (auto* map = std::get_if<kernel::Map>(&primitive_)) {
    for (kernel::Instruction& step : map->program) {
      step.from = computing_dtype(step.from);
      step.to = computing_dtype(step.to);
    }
  }
  has_half_precision_ = false;
  run_on_copies([](const kernel::Operand& operand) {
    return std::pair(computing_dtype(operand.dtype), operand.device);
  });
}

}  // namespace retape
