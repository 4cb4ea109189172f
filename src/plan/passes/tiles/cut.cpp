#include "plan/passes/tiles/cut.h"

#include <algorithm>
#include <numeric>

namespace retape::plan {
namespace {

// A weight that each tile reads or adds to should stay in L2.
constexpr int64_t most_weight_bytes = cache_bytes * 5 / 4;
// A sum of this size is cheap to join, however few terms each thread has.
constexpr int64_t small_sum_bytes = 64 << 10;
constexpr int64_t shortest_period = 1024;

constexpr Cut::Operand along(int64_t axis) { return {Role::rows, static_cast<int>(axis)}; }

class Cutter {
 public:
  Cutter(const Step& step, int threads) : uses_(step.uses), threads_(threads) {}

  std::vector<Cut> cuts;

  void operator()(const auto& /*other*/) {}

  void operator()(const kernel::Map& /*map*/) {
    const Use& result = uses_[0];
    Shape axes = identity_order(result.shape.size());
    std::ranges::stable_sort(axes, std::greater(), [&](int64_t i) { return result.strides[i]; });
    for (const int64_t axis : axes) {
      add([&](std::size_t place) {
        const Shape& shape = uses_[place].shape;
        const int64_t own = axis - (result.shape.size() - shape.size());
        return own < 0 || shape[own] != result.shape[axis] ? Cut::Operand{} : along(own);
      });
    }
  }

  void operator()(const kernel::Gemm& gemm) {
    const Use& c = uses_[0];
    const Use& b = uses_[2];
    const int64_t down = c.shape.size() - 2;
    for (int64_t axis = 0; axis < down; ++axis) add_along(axis);
    // Each tile transposes a b whose rows aren't dense.
    const int64_t least = b.strides.back() == 1 ? 64 : 128;
    if ((c.strides.back() == 1 || c.shape.back() == 1) && bytes_of(b) <= most_weight_bytes) {
      add([&](std::size_t place) { return place == 2 ? Cut::Operand{} : along(down); },
          share(least, c.shape[down]));
    }
    const bool only_adds = !gemm.has_bias && !gemm.epilogue && (gemm.beta == 0 || gemm.beta == 1);
    if (down == 0 && only_adds && is_real(b) &&
        is_worth_summing(c, bytes_of(uses_[1]) + bytes_of(b))) {
      add_with({{Role::summed}, along(1), along(0)}, share(64, b.shape[0]));
    }
  }

  void operator()(const kernel::Reduce& reduce) {
    using enum kernel::Reduce::Kind;
    add_along(0);
    if (reduce.kind == argmax || reduce.kind == argmin) return;
    add_with({{Role::reduced}, along(1)}, share(16, uses_[1].shape[1]));
  }

  void operator()(const kernel::Softmax& /*softmax*/) { add_along(0); }

  void operator()(const kernel::LayerNorm& /*norm*/) { add_with({along(0), along(0)}); }

  void operator()(const kernel::LayerNormBackward& /*norm*/) {
    const int64_t parts = uses_[1].shape[0];
    if (parts > 0 && uses_[0].shape[0] % parts == 0) add_with(std::vector(5, along(0)));
  }

  // A dropout's draws go by the place in the whole batch.
  void operator()(const kernel::Attention& attention) {
    const Shape& query = uses_[kernel::Attention::query].shape;
    const auto has_batch = [&](const Use& use) {
      return use.shape.size() == query.size() && use.shape[0] == query[0];
    };
    if (attention.dropout == 0 && query.size() > 2 && std::ranges::all_of(uses_, has_batch)) {
      add_along(0);
    }
  }

  // With more steps than one, the samples aren't dense.
  void operator()(const kernel::Recurrence& recurrence) {
    using enum kernel::Recurrence::Place;
    if (uses_[hidden].shape[0] != 1 || bytes_of(uses_[weight]) > most_weight_bytes) return;
    add(
        [&](std::size_t place) {
          if (place == scratch) return Cut::Operand{Role::scratch};
          if (place == weight || (place == bias && !recurrence.is_backward)) return Cut::Operand{};
          return along(uses_[place].shape.size() - 2);
        },
        share(64, uses_[hidden].shape[1]));
  }

  void operator()(const kernel::Convolution& how) {
    using kernel::Convolution;
    const Use& filter = uses_[Convolution::filter];
    const Shape& y = uses_[Convolution::output].shape;
    const bool has_parts = how.writes == Convolution::filter;
    if (has_parts && filter.shape[0] != threads_) return;
    if (bytes_of(filter) / (has_parts ? threads_ : 1) > most_weight_bytes) return;
    add(
        [&](std::size_t place) {
          if (place < Convolution::filter) return along(0);
          return Cut::Operand{uses_[place].is_written() ? Role::parts : Role::shared};
        },
        share(how.method == Convolution::Method::winograd ? 1024 : 256, y[0] * y[2] * y[3]));
  }

  void operator()(const kernel::Pool& /*pool*/) { add_along(0); }

  void operator()(const kernel::ChannelSums& sums) {
    if (uses_[0].shape.size() == 2) return add_along(0);
    if (sums.kind == kernel::ChannelSums::Kind::moments) return;
    add_with({{Role::reduced}, {Role::reduced}, along(0), along(0)});
  }

  void operator()(const kernel::Gather& gather) {
    const int64_t axis = gather.axis;
    for (int64_t other = 0; other < uses_[2].shape.size(); ++other) {
      other == axis ? add_with({along(axis), {}, along(axis)}) : add_beside_index(other);
    }
  }

  void operator()(const kernel::Scatter& scatter) {
    const int64_t axis = scatter.axis;
    for (int64_t other = 0; other < uses_[2].shape.size(); ++other) {
      if (other != axis) {
        add_beside_index(other);
      } else if (scatter.accumulates && is_worth_summing(uses_[0], bytes_of(uses_[1]))) {
        add_with({{Role::summed}, along(axis), along(axis)});
      }
    }
  }

  void operator()(const kernel::Require& /*require*/) {
    if (!uses_[1].shape.empty()) add_with({{Role::scratch}, along(0), along(0)});
  }

 private:
  static double share(int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
  }

  // Each thread gets a copy of the sum.
  bool is_worth_summing(const Use& sum, int64_t term_bytes) const {
    const int64_t bytes = bytes_of(sum);
    const bool is_dense = extent(sum).begin == sum.offset && !may_overlap_itself(sum) &&
                          extent(sum).size() == product(sum.shape);
    return is_real(sum) && is_dense && bytes > 0 && bytes <= most_weight_bytes &&
           (bytes <= small_sum_bytes || threads_ * bytes <= 2 * term_bytes);
  }

  void add(const auto& operand_at, double least_share = 0) {
    Cut cut{.operands = {}, .least_share = least_share};
    for (std::size_t place = 0; place < uses_.size(); ++place) {
      const Cut::Operand operand = cut.operands.emplace_back(operand_at(place));
      if (operand.role != Role::rows) continue;
      const Use& use = uses_[place];
      cut.rows = std::gcd(cut.rows, use.shape[operand.axis]);
      // Along an inner axis a tile is many pieces of memory, which must not be short.
      const int64_t period =
          std::abs(use.strides[operand.axis]) * use.shape[operand.axis] * itemsize(use.dtype);
      if (period == 0 || bytes_of(use) <= period) continue;
      if (period < shortest_period) return;
      cut.least_share = std::max(cut.least_share, share(2 * shortest_period, period));
    }
    if (cut.rows > 1) cuts.push_back(std::move(cut));
  }

  // The other operands are shared.
  void add_with(const std::vector<Cut::Operand>& first, double least_share = 0) {
    add([&](std::size_t place) { return place < first.size() ? first[place] : Cut::Operand{}; },
        least_share);
  }

  void add_along(int64_t axis) {
    add([&](std::size_t /*place*/) { return along(axis); });
  }

  // A table may be larger than its index.
  void add_beside_index(int64_t axis) {
    if (uses_[0].shape[axis] == uses_[1].shape[axis]) add_along(axis);
  }

  const std::vector<Use>& uses_;
  int threads_;
};

}  // namespace

std::vector<Cut> cuts_of(const Step& step, int threads) {
  if (product(step.uses[0].shape) == 0) return {};
  Cutter cutter(step, threads);
  std::visit(cutter, step.primitive);
  return std::move(cutter.cuts);
}

int64_t period_of_rows(const Use& use, int axis) {
  const int64_t stride = use.strides[axis];
  const int64_t period = stride * use.shape[axis];
  if (period <= 0) return 0;
  Layout row = use;
  row.offset %= period;
  for (int64_t other = 0; other < row.shape.size(); ++other) {
    if (other == axis || row.strides[other] % period == 0) row.shape[other] = 1;
  }
  const Extent reach = extent(row);
  return reach.begin >= 0 && reach.end <= stride ? period * itemsize(use.dtype) : 0;
}

}  // namespace retape::plan
