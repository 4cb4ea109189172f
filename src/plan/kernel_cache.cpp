#include "plan/kernel_cache.h"

#include <algorithm>

#include "dispatch/launch.h"

namespace retape::plan {
namespace {

// Steps of one shape may all differ in an attribute, and must not make the search quadratic.
constexpr std::size_t most_entries_of_a_hash = 16;

}  // namespace

Ref<kernel::Kernel> KernelCache::prepare(const kernel::Primitive& primitive,
                                         std::vector<kernel::Operand> operands) {
  const auto is_on_cpu = [](const kernel::Operand& operand) { return operand.device == cpu; };
  if (!std::ranges::all_of(operands, is_on_cpu)) return retape::prepare(primitive, operands);

  std::size_t hash = primitive.index();
  for (kernel::Operand& operand : operands) {
    operand.offset = 0;  // It is part of the pointer that the kernel is run on.
    for (const int64_t size : operand.shape) hash = hash * 1'000'003 + size;
  }
  std::vector<Entry>& similar = by_hash_[hash];
  for (const Entry& entry : similar) {
    if (entry.primitive == primitive && entry.operands == operands) return entry.kernel;
  }
  Ref<kernel::Kernel> kernel = retape::prepare(primitive, operands);
  if (similar.size() < most_entries_of_a_hash) {
    similar.push_back({primitive, std::move(operands), kernel});
  }
  return kernel;
}

}  // namespace retape::plan
