#include "dispatch/can_wait.h"

#include <algorithm>

#include "dispatch/queue.h"

namespace retape {
namespace {

int64_t span_in_bytes(const kernel::Operand& operand) {
  return extent(operand).size() * itemsize(operand.dtype);
}

// Exposed memory is copied if it is small, or small beside another operand, as a batch of images is
// beside their first layer. Otherwise the kernel runs at once.
bool is_worth_copying(const Launch& launch, const kernel::Operand& exposed) {
  const int64_t bytes = span_in_bytes(exposed);
  const auto dwarfs = [&](const kernel::Operand& other) {
    return span_in_bytes(other) / 4 >= bytes;
  };
  return bytes <= 1 << 20 || std::ranges::any_of(launch.operands(), dwarfs);
}

bool is_ready(const Launch& launch, std::size_t operand) {
  return !has_to_wait(*launch.storage(operand), launch.operands()[operand].is_written());
}

// Indices and masks are computed as early as possible, so that a later lookup can check them before
// it is queued.
bool is_index_arithmetic(const Launch& launch) {
  const auto result = std::ranges::find_if(launch.operands(), &kernel::Operand::is_written);
  if (is_floating_point(result->dtype)) return false;
  for (std::size_t i = 0; i < launch.operands().size(); ++i) {
    if (!is_ready(launch, i)) return false;
  }
  return true;
}

template <class Test>
bool all_indices(const Storage& storage, const Layout& index, const Test& passes) {
  Shape shape = index.shape;
  Strides strides = index.strides;
  if (product(shape) == 0) return true;
  for (int64_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 0) shape[axis] = 1;
  }
  coalesce(shape, {&strides, 1});
  const auto* first = reinterpret_cast<const int64_t*>(storage.data()) + index.offset;
  const int64_t length = shape.empty() ? 1 : shape.back();
  const int64_t stride = shape.empty() ? 0 : strides.back();
  for (int64_t start = 0, count = product(shape); start < count; start += length) {
    const int64_t* line = first + offset_at(shape, strides, start);
    for (int64_t i = 0; i < length; ++i) {
      if (!passes(line[i * stride])) return false;
    }
  }
  return true;
}

// Whether a kernel that checks its data is sure to pass. Only indices can be checked ahead.
bool will_pass(const Launch& launch) {
  const kernel::Indexed* how = std::get_if<kernel::Gather>(&launch.primitive());
  const std::size_t table =
      how ? std::size_t{kernel::Gather::source} : std::size_t{kernel::Scatter::target};
  if (!how) how = std::get_if<kernel::Scatter>(&launch.primitive());
  constexpr std::size_t index = kernel::Gather::index;
  static_assert(index == kernel::Scatter::index);
  if (!how || !is_ready(launch, index) || !launch.storage(index)->data()) return false;
  const int64_t size = launch.operands()[table].shape[how->axis];
  const int64_t least = how->wraps ? -size : 0;
  const auto count = static_cast<std::uint64_t>(size - least);
  return all_indices(*launch.storage(index), launch.operands()[index],
                     [=, ignored = how->ignored](int64_t i) {
                       return static_cast<std::uint64_t>(i - least) < count || i == ignored;
                     });
}

}  // namespace

bool can_wait(const Launch& launch) {
  for (std::size_t i = 0; i < launch.operands().size(); ++i) {
    const kernel::Operand& operand = launch.operands()[i];
    const Storage& storage = *launch.storage(i);
    // A GPU has a queue of its own.
    if (operand.device != cpu || storage.is_part()) return false;
    if (!storage.data() && !storage.is_deferred) return false;
    if (!storage.is_exposed()) continue;
    if (operand.is_written() || !is_worth_copying(launch, operand)) return false;
  }
  if (kernel::checks_data(launch.primitive()) && !will_pass(launch)) return false;
  return !is_index_arithmetic(launch);
}

}  // namespace retape
