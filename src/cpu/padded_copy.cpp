#include "cpu/padded_copy.h"

#include <algorithm>

#include "core/dtypes.h"
#include "cpu/threads.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {
namespace {

template <class T>
void copy_with_margins(Operands operands, Pointers pointers) {
  const Shape& outer = operands[0].shape;
  const Shape& inner = operands[1].shape;
  const int tasks = tasks_for(product(outer) / 4);
  parallel_for(tasks, [&](int task) {
    const auto* rows = static_cast<const int64_t*>(pointers[2]);
    const auto* columns = static_cast<const int64_t*>(pointers[3]);
    const int64_t before = *static_cast<const int64_t*>(pointers[4]);
    const int64_t width = outer[2];
    const int64_t whole = inner[2];
    const Range share = share_of(outer[0] * outer[1], task, tasks);
    T* to = static_cast<T*>(pointers[0]) + share.begin * width;
    const T* plane = static_cast<const T*>(pointers[1]) + share.begin / outer[1] * inner[1] * whole;
    for (int64_t left = share.size(), row = share.begin % outer[1]; left > 0; --left, to += width) {
      const T* from = plane + rows[row] * whole;
      for (int64_t k = 0; k < before; ++k) to[k] = from[columns[k]];
      std::copy_n(from, whole, to + before);
      for (int64_t k = before + whole; k < width; ++k) to[k] = from[columns[k]];
      if (++row < outer[1]) continue;
      row = 0;
      plane += inner[1] * whole;
    }
  });
}

}  // namespace

const Custom& padded_copy() {
  const auto run = [](Operands operands, Pointers pointers) {
    with_computing_type(operands[0].dtype, [&]<class T>(T) {
      copy_with_margins<std::conditional_t<sizeof(T) == 1, std::byte, T>>(operands, pointers);
    });
  };
  static const auto& kernel = *new Custom{std::make_shared<Custom::Code>(run), false};
  return kernel;
}

}  // namespace retape::kernel::cpu
