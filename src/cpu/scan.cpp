// Running totals. Floating ones are kept in double precision, so float32 never stalls or drifts.
#include <array>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"
#include "kernel/scan_step.h"

namespace retape::kernel::cpu {
namespace {

// Neighbouring lanes advance together, as vectors, and their totals stay in L1.
constexpr int64_t panel_width = 512;

// Each step of a row waits for the one before, so several rows advance together too.
constexpr int64_t rows_together = 4;

template <class T, Scan::Kind kind>
class ScanKernel final : public Kernel {
 public:
  ScanKernel(bool reversed, const Shape& shape)
      : reversed_(reversed),
        n_(shape[1]),
        inner_(shape[2]),
        panels_per_block_(ceil_div(inner_, panel_width)),
        panels_(shape[0] * panels_per_block_) {
    cost = product(shape);
    tasks_ = static_cast<int>(std::min<int64_t>(tasks_for(cost), panels_));
  }

  void run(Pointers pointers) const override {
    parallel_for(tasks_, [&](int task) {
      const Range share = share_of(panels_, task, tasks_);
      if (inner_ == 1) return scan_rows(pointers, share);
      for (int64_t panel = share.begin; panel < share.end; ++panel) {
        const int64_t lane = panel % panels_per_block_ * panel_width;
        scan<panel_width>(pointers, panel / panels_per_block_ * n_ * inner_ + lane,
                          std::min(panel_width, inner_ - lane));
      }
    });
  }

  std::string strategy() const override {
    return (inner_ == 1 ? "rows" : "columns") + on_threads(tasks_);
  }

 private:
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, T>;

  void scan_rows(Pointers pointers, Range rows) const {
    for (; rows.size() >= rows_together; rows.begin += rows_together) {
      scan<rows_together>(pointers, rows.begin * n_);
    }
    for (; rows.size() > 0; ++rows.begin) scan<1>(pointers, rows.begin * n_);
  }

  // Scans the `width` lanes that begin at `offset`: neighbours in a panel, or else rows, whose
  // totals stay in registers.
  template <int64_t capacity>
  void scan(Pointers pointers, int64_t offset, int64_t width = capacity) const {
    if constexpr (capacity != panel_width) width = capacity;
    const int64_t apart = capacity == panel_width ? 1 : n_;
    auto* __restrict y = static_cast<T*>(pointers[0]);
    const auto* x = static_cast<const T*>(pointers[1]);
    const auto* links = static_cast<const T*>(pointers[kind == Scan::Kind::linear ? 2 : 1]);
    const int64_t step = reversed_ ? -inner_ : inner_;
    const int64_t to_link = reversed_ ? inner_ : 0;
    if (reversed_) offset += (n_ - 1) * inner_;

    std::array<Total, capacity> totals;
    for (int64_t lane = 0; lane < width; ++lane) {
      totals[lane] = y[offset + lane * apart] = x[offset + lane * apart];
    }
    for (int64_t left = n_ - 1; left > 0; --left) {
      offset += step;
      for (int64_t lane = 0; lane < width; ++lane) {
        const int64_t at = offset + lane * apart;
        Total& total = totals[lane];
        if constexpr (kind == Scan::Kind::linear) total *= links[at + to_link];
        total = scan_step<Total>(kind, total, x[at]);
        y[at] = static_cast<T>(total);
      }
    }
  }

  bool reversed_;
  int64_t n_;
  int64_t inner_;
  int64_t panels_per_block_;
  int64_t panels_;
  int tasks_;
};

template <class T>
Ref<Kernel> prepare_for(const Scan& scan, const Shape& shape) {
  using enum Scan::Kind;
  if (scan.kind == sum) return Ref<ScanKernel<T, sum>>::make(scan.reversed, shape);
  if (scan.kind == prod) return Ref<ScanKernel<T, prod>>::make(scan.reversed, shape);
  if (scan.kind == max) return Ref<ScanKernel<T, max>>::make(scan.reversed, shape);
  return Ref<ScanKernel<T, linear>>::make(scan.reversed, shape);
}

}  // namespace

Ref<Kernel> prepare(const Scan& scan, Operands operands) {
  const Operand& result = operands[0];
  if (product(result.shape) == 0) return Ref<EmptyKernel>::make();
  if (result.dtype == int64) return prepare_for<int64_t>(scan, result.shape);
  return with_real_type(result.dtype,
                        [&]<class T>(T) { return prepare_for<T>(scan, result.shape); });
}

}  // namespace retape::kernel::cpu
