#include "cpu/cross_product.h"

#include "core/dtypes.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {
namespace {

template <class T>
void multiply(const Shape& shape, T* result, const T* a, const T* b) {
  const int64_t inner = shape[2];
  for (int64_t block = 0; block < shape[0]; ++block) {
    for (int64_t x = 3 * block * inner; x < (3 * block + 1) * inner; ++x) {
      const int64_t y = x + inner;
      const int64_t z = y + inner;
      result[x] = a[y] * b[z] - a[z] * b[y];
      result[y] = a[z] * b[x] - a[x] * b[z];
      result[z] = a[x] * b[y] - a[y] * b[x];
    }
  }
}

}  // namespace

const Custom& cross_product() {
  const auto run = [](Operands operands, Pointers pointers) {
    with_real_type(operands[0].dtype, [&]<class T>(T) {
      multiply(operands[0].shape, static_cast<T*>(pointers[0]), static_cast<T*>(pointers[1]),
               static_cast<T*>(pointers[2]));
    });
  };
  static const auto& kernel = *new Custom{std::make_shared<Custom::Code>(run), false};
  return kernel;
}

}  // namespace retape::kernel::cpu
