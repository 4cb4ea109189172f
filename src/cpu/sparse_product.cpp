#include "cpu/sparse_product.h"

#include "core/dtypes.h"
#include "core/fail.h"
#include "cpu/simd/loops.h"
#include "cpu/threads.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {
namespace {

// Each task looks at all entries, and takes those of its own rows.
template <class T>
void add_sparse_product(Operands operands, Pointers pointers) {
  auto* result = static_cast<T*>(pointers[0]);
  const auto* values = static_cast<const T*>(pointers[1]);
  const auto* rows = static_cast<const int64_t*>(pointers[2]);
  const auto* columns = static_cast<const int64_t*>(pointers[3]);
  const auto* dense = static_cast<const T*>(pointers[4]);
  const int64_t height = operands[0].shape[0];
  const int64_t width = operands[0].shape[1];
  const int64_t entries = operands[1].shape[0];
  const int64_t terms = operands[4].shape[0];
  for (int64_t i = 0; i < entries; ++i) {
    if (rows[i] >= 0 && rows[i] < height && columns[i] >= 0 && columns[i] < terms) continue;
    fail<IndexError>("spmm: the place (", rows[i], ", ", columns[i], ") is outside a matrix ",
                     Shape{height, terms});
  }

  const MapLoop mul_add = map_loop(formula_of<MulAdd>, dtype_of<T>, dtype_of<T>);
  const int tasks = tasks_for(entries * (4 + width / 8));
  parallel_for(tasks, [=](int task) {
    const Range own = share_of(height, task, tasks);
    for (int64_t i = 0; i < entries; ++i) {
      if (rows[i] < own.begin || rows[i] >= own.end) continue;
      T* sum = result + rows[i] * width;
      const void* sources[]{sum, dense + columns[i] * width, values + i};
      mul_add(sum, sources, width, 0b100);
    }
  });
}

}  // namespace

const Custom& sparse_product() {
  static const auto& kernel =
      *new Custom{std::make_shared<Custom::Code>([](Operands operands, Pointers pointers) {
        with_real_type(operands[0].dtype,
                       [&]<class T>(T) { add_sparse_product<T>(operands, pointers); });
      })};
  return kernel;
}

}  // namespace retape::kernel::cpu
