// The order of each row's elements.
#include "plugins/cuda/elements.h"
#include "plugins/cuda/sorting.h"

namespace retape::kernel::cuda {
namespace {

template <class Wide>
struct Values {
  Elements rows;
  int64_t length;
  bool descending;

  RETAPE_DEVICE Wide key(int64_t row, int64_t place) const {
    return rows.load<Wide>(row * length + place);
  }
  RETAPE_DEVICE bool precedes(Wide a, Wide b) const {
    return descending ? is_less(b, a) : is_less(a, b);
  }
  RETAPE_DEVICE static bool is_less(Wide a, Wide b) { return a == a && !(b <= a); }
};

}  // namespace

Ref<Kernel> prepare(const Argsort& argsort, Operands operands) {
  const Layout& x = operands[1];
  const Sorter sort(x.shape[0], x.shape[1]);
  const Part keep = copy_part(operands[0], {int64, operands[0].shape, {x.shape[1], 1}});
  return kernel_of("merge sort", [=](Pointers pointers) {
    const Elements rows{pointers[1], x.dtype};
    const int64_t* places = is_floating_point(x.dtype)
                                ? sort(Values<double>{rows, x.shape[1], argsort.descending})
                                : sort(Values<int64_t>{rows, x.shape[1], argsort.descending});
    keep(pointers[0], places + argsort.skipped);
  });
}

}  // namespace retape::kernel::cuda
