#include "plan/guards.h"

#include <algorithm>
#include <bit>

#include "autograd/hooks.h"
#include "core/host.h"
#include "dispatch/context.h"
#include "dispatch/tracked.h"
#include "kernel/kernel.h"

namespace retape::plan {
namespace {

bool is_leaf(const Tensor& tensor) { return !is_on_tape(tensor) || find_leaf(tensor); }

Tensor gradient_in(const LeafRef& owner, const Inputs& inputs) {
  const Leaf* leaf = owner.input < 0 ? owner.fixed.get() : find_leaf(inputs[owner.input]);
  return leaf ? leaf->stored_grad : Tensor();
}

// Whether `range` meets any of the ascending, disjoint `others` where one of the two is written.
bool clashes(const MemoryRange& range, std::span<const MemoryRange> others) {
  auto other = std::ranges::upper_bound(others, range.begin, {}, &MemoryRange::end);
  for (; other != others.end() && other->begin < range.end; ++other) {
    if (range.is_written || other->is_written) return true;
  }
  return false;
}

}  // namespace

std::string_view obstacle_in(const Tensor& input) {
  if (impl(input).retained) return "an argument retains its gradient";
  if (impl(input).untracked_view && impl(whole_of(input)).requires_grad) {
    return "an argument is a view, made under no_grad, of a tensor that requires grad";
  }
  return {};
}

InputType InputType::of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {true,
          impl(tensor).storage->read_only,
          impl(tensor).spares_saved,
          is_on_tape(tensor),
          plan::is_leaf(tensor),
          autograd::has_hooks(tensor),
          tensor.device(),
          tensor.dtype(),
          tensor.shape(),
          tensor.strides()};
}

bool InputType::matches(const Tensor& tensor) const {
  if (!defined || !tensor.defined()) return defined == tensor.defined();
  return tensor.dtype() == dtype && tensor.shape() == shape && tensor.strides() == strides &&
         tensor.device() == device && impl(tensor).storage->read_only == read_only &&
         impl(tensor).spares_saved == spares_saved && is_on_tape(tensor) == requires_grad &&
         plan::is_leaf(tensor) == is_leaf && autograd::has_hooks(tensor) == has_hooks &&
         obstacle_in(tensor).empty();
}

Captured::Captured(const Tensor& tensor)
    : tensor_(tensor), revision_(tracked(tensor).revision), required_grad_(is_on_tape(tensor)) {
  if (is_leaf(tensor)) {
    leaf_ = impl(tensor).node;
  } else {
    origin_ = edge_of(tensor).node;
  }
  ++tracked(tensor_).plan_holds;
}

Captured& Captured::operator=(Captured&& other) noexcept {
  std::swap(tensor_, other.tensor_);
  revision_ = other.revision_;
  required_grad_ = other.required_grad_;
  origin_ = std::move(other.origin_);
  leaf_ = std::move(other.leaf_);
  return *this;
}

Captured::~Captured() {
  if (tensor_.defined()) --tracked(tensor_).plan_holds;
}

bool Captured::is_gone() const {
  const TrackedTensor& self = tracked(tensor_);
  return self.revision != revision_ ||
         self.use_count() <= self.plan_holds.load(std::memory_order_relaxed);
}

bool Captured::is_as_recorded() const {
  // Nearly all are weights and an optimizer's state, for which a glance is enough.
  const TensorImpl& self = impl(tensor_);
  if (!origin_ && !self.base.defined() && self.node == leaf_) {
    return !is_gone() && self.requires_grad == required_grad_;
  }
  if (is_gone() || is_on_tape(tensor_) != required_grad_) return false;
  return origin_ ? edge_of(tensor_).node == origin_ : is_leaf(tensor_);
}

bool Guards::have_expired() const {
  const auto has_passed = [](const auto& cell) {
    return cell.first->only_rises && cell.first->value != cell.second;
  };
  return kernel_settings != kernel::settings_revision || std::ranges::any_of(cells, has_passed) ||
         std::ranges::any_of(captured, &Captured::is_gone);
}

bool Guards::inputs_pass(std::span<const Tensor> arguments, Inputs& found) const {
  return inputs_match(arguments, found) && inputs_lie_apart(found);
}

void Guards::lock_gradients(std::span<const Tensor> arguments, Locks& locks) const {
  if (inputs.size() == arguments.size()) return;
  std::pmr::vector<Leaf*> leaves(locks.get_allocator());
  for (const InputGuard& input : std::span(inputs).subspan(arguments.size())) {
    const LeafRef& owner = *input.gradient_of;
    const bool is_argument = owner.input >= 0 && owner.input < std::ssize(arguments);
    if (is_argument && !arguments[owner.input].defined()) continue;
    Leaf* leaf = is_argument ? find_leaf(arguments[owner.input]) : owner.fixed.get();
    if (leaf) leaves.push_back(leaf);
  }
  // All threads take them in one order.
  std::ranges::sort(leaves);
  leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
  for (Leaf* leaf : leaves) locks.push_back(lock_outside_host(leaf->accumulating));
}

void Guards::gather_inputs(std::span<const Tensor> arguments, Inputs& found) const {
  found.reserve(inputs.size());
  found.assign(arguments.begin(), arguments.end());
  for (const InputGuard& input : std::span(inputs).subspan(arguments.size())) {
    found.push_back(gradient_in(*input.gradient_of, found));
  }
}

bool Guards::state_passes(const detail::Call& call) const {
  const auto is_unchanged = [](const auto& cell) {
    return std::bit_cast<int64_t>(cell.first->value) == std::bit_cast<int64_t>(cell.second);
  };
  // The key comes before the purity, which may look into the objects that the key names.
  return std::string_view(call.key) == key && grad_enabled == context.grad_enabled &&
         autocast == context.autocast && kernel_settings == kernel::settings_revision &&
         std::ranges::all_of(cells, is_unchanged) && purity->holds(call) &&
         std::ranges::all_of(captured, &Captured::is_as_recorded) &&
         std::ranges::all_of(conditions, [](const auto& holds) { return holds(); });
}

bool Guards::inputs_match(std::span<const Tensor> arguments, Inputs& found) const {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!inputs[i].type.matches(arguments[i])) return false;
  }
  gather_inputs(arguments, found);
  std::pmr::vector<const TensorImpl*> distinct(found.get_allocator());
  distinct.reserve(found.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const InputGuard& guard = inputs[i];
    const Tensor& input = found[i];
    if (guard.gradient_of && !guard.type.matches(input)) return false;
    if (!input.defined()) continue;
    if (!input.is_same(found[guard.first_alike])) return false;
    if (guard.first_alike == i) distinct.push_back(&impl(input));
    const auto pinned = reinterpret_cast<std::intptr_t>(guard.pinned_address);
    if (pinned != 0 && address_range(input).begin != pinned) return false;
    const Leaf* leaf = find_leaf(input);
    const bool is_fixed = leaf && std::ranges::binary_search(fixed_leaves, leaf);
    if ((is_fixed ? leaf : nullptr) != guard.pinned_leaf) return false;
  }
  std::ranges::sort(distinct);
  return std::ranges::adjacent_find(distinct) == distinct.end();
}

bool Guards::inputs_lie_apart(const Inputs& found) const {
  std::pmr::vector<MemoryRange> ranges(found.get_allocator());
  ranges.reserve(found.size());
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const InputGuard& guard = inputs[i];
    if (!guard.type.defined || guard.first_alike != i || guard.pinned_address) continue;
    const MemoryRange range{address_range(found[i]), guard.is_written};
    if (range.size() == 0) continue;
    if (clashes(range, fixed_memory)) return false;
    ranges.push_back(range);
  }
  std::ranges::sort(ranges, {}, &MemoryRange::begin);
  int64_t end_of_any = 0;
  int64_t end_of_written = 0;
  for (const MemoryRange& range : ranges) {
    if (range.begin < (range.is_written ? end_of_any : end_of_written)) return false;
    end_of_any = std::max(end_of_any, range.end);
    if (range.is_written) end_of_written = range.end;
  }
  return true;
}

}  // namespace retape::plan
