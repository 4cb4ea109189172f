// Nonzero. Each task counts its share of the mask, and so knows where the next one's rows begin.
#include <array>
#include <numeric>

#include "cpu/backend.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

class NonzeroKernel final : public Kernel {
 public:
  explicit NonzeroKernel(Operands operands)
      : shape_(operands[1].shape), elements_(product(shape_)), rows_(operands[0].shape[0]) {
    cost = elements_ / 2 + rows_ * shape_.size();
    tasks_ = tasks_for(cost);
  }

  void run(Pointers pointers) const override {
    const auto* mask = static_cast<const std::uint8_t*>(pointers[1]);
    std::array<int64_t, max_tasks> first_rows{};
    parallel_for(tasks_, [&](int task) {
      if (task + 1 == tasks_) return;
      const Range share = share_of(elements_, task, tasks_);
      first_rows[task + 1] = share.size() - std::count(mask + share.begin, mask + share.end, 0);
    });
    std::partial_sum(first_rows.begin(), first_rows.begin() + tasks_, first_rows.begin());
    parallel_for(tasks_, [&](int task) {
      write_places(static_cast<int64_t*>(pointers[0]), first_rows[task], mask,
                   share_of(elements_, task, tasks_));
    });
  }

  std::string strategy() const override { return "count, then write" + on_threads(tasks_); }

 private:
  static constexpr int64_t batch = 512;

  void write_places(int64_t* result, int64_t row, const std::uint8_t* mask, Range share) const {
    const Shape shape = shape_;
    const int64_t last = shape.size() - 1;
    Shape place = Shape::filled(shape.size(), 0);
    int64_t line_start = 0;
    for (int64_t begin = share.begin; begin < share.end; begin += batch) {
      // A mask is hard to predict, so the true elements are listed without a branch.
      int64_t found[batch];
      int64_t count = 0;
      for (int64_t i = begin; i < std::min(begin + batch, share.end); ++i) {
        found[count] = i;
        count += mask[i] != 0 ? 1 : 0;
      }
      // Borrowed memory can change after it was counted.
      count = std::min(count, rows_ - row);
      for (int64_t i = 0; i < count; ++i, ++row) {
        if (found[i] - line_start >= shape[last]) {
          place = unravel(found[i]);
          line_start = found[i] - place[last];
        }
        int64_t* target = result + row * shape.size();
        for (int64_t axis = 0; axis < last; ++axis) target[axis] = place[axis];
        target[last] = found[i] - line_start;
      }
    }
  }

  Shape unravel(int64_t position) const {
    Shape place = shape_;
    for (int64_t axis = shape_.size() - 1; axis >= 0; --axis) {
      place[axis] = position % shape_[axis];
      position /= shape_[axis];
    }
    return place;
  }

  Shape shape_;
  int64_t elements_;
  int64_t rows_;
  int tasks_;
};

}  // namespace

Ref<Kernel> prepare(const Nonzero& /*nonzero*/, Operands operands) {
  if (product(operands[0].shape) == 0) return Ref<EmptyKernel>::make();
  return Ref<NonzeroKernel>::make(operands);
}

}  // namespace retape::kernel::cpu
