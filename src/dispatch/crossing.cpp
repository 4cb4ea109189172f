// Launches whose operands are on both the host and the GPU: copies, and numbers for a GPU's kernel.
#include <map>
#include <mutex>

#include "core/fail.h"
#include "dispatch/allocate.h"
#include "dispatch/context.h"
#include "dispatch/launch.h"
#include "dispatch/queue.h"

namespace retape {
namespace {

void transfer(const Tensor& to, const Tensor& from) {
  Launch("to", kernel::Transfer{}).write(to).read(from).run();
}

Tensor uploaded(const Tensor& dense) {
  Tensor copy = allocate("to", type_of(dense), gpu_device);
  transfer(copy, dense);
  return copy;
}

// The same few scalars recur, and an upload costs as much as a small op, so they are cached.
Tensor number_on_gpu(const Tensor& number) {
  constexpr std::size_t capacity = 1024;
  static std::mutex mutex;
  static auto& known = *new std::map<std::string, Tensor>();  // It outlives the driver.

  settle("to", *impl(number).storage, false);
  std::string bytes(reinterpret_cast<const char*>(impl(number).first_element()),
                    itemsize(number.dtype()));
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(bytes); found != known.end()) return found->second;
  if (known.size() == capacity) known.clear();
  Tensor copy = uploaded(number);
  return known[std::move(bytes)] = std::move(copy);
}

}  // namespace

bool goes_with_gpu(const Storage& storage, const Layout& layout) {
  return storage.is_constant ||
         std::ranges::all_of(layout.strides, [](int64_t stride) { return stride == 0; });
}

void fail_on_mixed_devices(std::string_view op) {
  fail<DeviceError>(op, ": one tensor is on ", gpu_device, " and another on cpu. ",
                    "Move one of them with to().");
}

void Launch::copy_across() {
  const Tensor target = make_tensor(storages_[0], operands_[0]);
  Tensor source = make_tensor(storages_[1], operands_[1]);
  if (!source.is_contiguous()) {
    const Tensor dense = allocate(name_, type_of(source), source.device());
    copy_elements(dense, source);
    source = dense;
  }
  if (target.is_contiguous() && target.dtype() == source.dtype() &&
      target.numel() == source.numel()) {
    return transfer(target, source);
  }
  const Tensor arrived = allocate(name_, type_of(source), target.device());
  transfer(arrived, source);
  copy_elements(target, arrived);
}

void Launch::run_across() {
  const auto can_join = [&](std::size_t i) {
    return !operands_[i].is_written() && goes_with_gpu(*storages_[i], operands_[i]);
  };
  if (kernel::is_copy(primitive_) && (is_gpu(operands_[1].device) || !can_join(1))) {
    return copy_across();
  }
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    kernel::Operand& operand = operands_[i];
    if (is_gpu(operand.device)) continue;
    if (!can_join(i)) fail_on_mixed_devices(name_);
    // An operand that can't change between replays is uploaded now, and stays out of the plan.
    const bool is_settled = storages_[i]->is_constant || !context.recorder;
    const Scoped once(context.recorder, is_settled ? nullptr : context.recorder);
    const Extent range = extent(operand);
    const Tensor values =
        make_tensor(storages_[i], {operand.dtype, {range.size()}, {1}, range.begin});
    const Tensor sent = is_settled && range.size() == 1 ? number_on_gpu(values) : uploaded(values);
    storages_[i] = impl(sent).storage;
    operand.offset -= range.begin;
    operand.device = gpu_device;
  }
  has_host_ = false;
  run();
}

}  // namespace retape
