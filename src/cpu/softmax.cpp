// Softmax and its logarithm, with the rows shared among threads.
#include "cpu/backend.h"
#include "cpu/balance.h"
#include "cpu/simd/softmax_loops.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

class SoftmaxKernel final : public Kernel {
 public:
  SoftmaxKernel(const Softmax& softmax, const Operand& result)
      : loop_(softmax_loop(result.dtype, softmax.log)),
        rows_(result.shape[0]),
        n_(result.shape[1]),
        row_bytes_(n_ * itemsize(result.dtype)) {
    cost = rows_ * (4 + row_bytes_ / 12);
    tasks_ = static_cast<int>(std::min<int64_t>(tasks_for(cost), rows_));
  }

  void run(Pointers pointers) const override {
    parallel_parts(tasks_, cost, [&](int part, int parts) {
      const Range rows = share_of(rows_, part, parts);
      const int64_t offset = rows.begin * row_bytes_;
      loop_(static_cast<char*>(pointers[0]) + offset, static_cast<char*>(pointers[1]) + offset,
            rows.size(), n_);
    });
  }

  std::string strategy() const override { return "rows" + on_threads(tasks_); }

 private:
  SoftmaxLoop loop_;
  int64_t rows_;
  int64_t n_;
  int64_t row_bytes_;
  int tasks_;
};

}  // namespace

Ref<Kernel> prepare(const Softmax& softmax, Operands operands) {
  if (product(operands[0].shape) == 0) return Ref<EmptyKernel>::make();
  return Ref<SoftmaxKernel>::make(softmax, operands[0]);
}

}  // namespace retape::kernel::cpu
