#include "cpu/scatter_reduce.h"

#include "core/dtypes.h"
#include "core/fail.h"
#include "cpu/simd/loops.h"
#include "cpu/threads.h"
#include "kernel/kernel.h"

namespace retape::kernel::cpu {
namespace {

// Without a branch, which the values would make hard to predict.
template <Combination how, class T>
T combination_of(T kept, T value) {
  if constexpr (how == Combination::prod) return kept * value;
  const T extreme = how == Combination::max ? std::max(kept, value) : std::min(kept, value);
  return std::isnan(value) ? value : extreme;
}

template <Combination how, class T>
class Combiner {
 public:
  Combiner(int64_t axis, Operands operands, Pointers pointers)
      : pointers_(pointers),
        shape_(operands[Scatter::index].shape),
        strides_{operands[0].strides, operands[1].strides, operands[2].strides},
        entries_(operands[Scatter::target].shape[axis]),
        entry_stride_(std::exchange(strides_[Scatter::target][axis], 0)) {
    coalesce(shape_, strides_);
    while (shape_.size() < 2) {
      shape_.insert(0, 1);
      for (Strides& steps : strides_) steps.insert(0, 0);
    }
  }

  // Tasks share an axis that the target has too, so each of its elements belongs to one task.
  void run() const {
    int64_t shared = 0;
    while (shared < shape_.size() - 1 && strides_[Scatter::target][shared] == 0) ++shared;
    const int64_t grain = shared == shape_.size() - 1 ? 64 : 1;
    const int64_t shares = strides_[Scatter::target][shared] == 0 ? 1 : shape_[shared] / grain;
    const auto tasks = static_cast<int>(std::clamp<int64_t>(shares, 1, tasks_for(product(shape_))));
    parallel_for(tasks,
                 [&](int task) { run(shared, share_of(shape_[shared], task, tasks, grain)); });
  }

 private:
  static constexpr Formula formula = how == Combination::max   ? formula_of<Maximum>
                                     : how == Combination::min ? formula_of<Minimum>
                                                               : formula_of<Mul>;

  void run(int64_t shared, Range share) const {
    Shape shape = shape_;
    shape[shared] = share.size();
    const int64_t last = shape.size() - 1;
    const Shape outer(shape.begin(), shape.end() - 2);
    for (int64_t matrix = 0; matrix < product(outer); ++matrix) {
      const auto block = [&](int place, int64_t itemsize) {
        const Strides& steps = strides_[place];
        const int64_t offset = offset_at(outer, steps, matrix) + share.begin * steps[shared];
        return Block{static_cast<char*>(pointers_[place]) + offset * itemsize, steps[last - 1],
                     steps[last]};
      };
      combine(block(Scatter::target, sizeof(T)), block(Scatter::source, sizeof(T)),
              block(Scatter::index, sizeof(int64_t)), shape[last - 1], shape[last]);
    }
  }

  void combine(Block target, Block source, Block index, int64_t rows, int64_t length) const {
    const bool has_whole_rows =
        index.column_stride == 0 && target.column_stride == 1 && source.column_stride == 1;
    const auto offset_of = [entries = entries_, stride = entry_stride_](int64_t entry) {
      if (entry < 0 || entry >= entries) refuse(entry, entries);
      return entry * stride;
    };
    for (int64_t row = 0; row < rows; ++row) {
      const T* values = source.row<T>(row);
      const int64_t* entries = index.row<int64_t>(row);
      if (has_whole_rows) {
        T* kept = target.row<T>(row) + offset_of(*entries);
        loop_(kept, std::array<const void*, 2>{kept, values}.data(), length, 0);
        continue;
      }
      for (int64_t i = 0; i < length; ++i) {
        const int64_t offset = offset_of(entries[i * index.column_stride]);
        T& kept = target.row<T>(row)[i * target.column_stride + offset];
        kept = combination_of<how>(kept, values[i * source.column_stride]);
      }
    }
  }

  [[noreturn, gnu::noinline]] static void refuse(int64_t entry, int64_t entries) {
    fail<IndexError>("scatter_reduce: index ", entry, " is out of range for size ", entries);
  }

  Pointers pointers_;
  Shape shape_;
  std::array<Strides, 3> strides_;  // The target's is zero on the indexed axis.
  int64_t entries_;
  int64_t entry_stride_;
  MapLoop loop_ = map_loop(formula, dtype_of<T>, dtype_of<T>);
};

template <Combination how>
std::array<Custom, max_rank> combiners() {
  std::array<Custom, max_rank> kernels;
  for (int64_t axis = 0; axis < max_rank; ++axis) {
    kernels[axis].code = std::make_shared<Custom::Code>([=](Operands operands, Pointers pointers) {
      if (product(operands[Scatter::index].shape) == 0) return;
      const auto run = [&]<class T>(T) { Combiner<how, T>(axis, operands, pointers).run(); };
      const Dtype dtype = operands[Scatter::target].dtype;
      dtype == int64 ? run(int64_t{}) : with_real_type(dtype, run);
    });
  }
  return kernels;
}

}  // namespace

// A plan knows a kernel by its address, so they all last.
const Custom& scatter_reduce(Combination how, int64_t axis) {
  using enum Combination;
  static const auto& kernels =
      *new std::array{combiners<max>(), combiners<min>(), combiners<prod>()};
  return kernels[static_cast<int>(how)][axis];
}

}  // namespace retape::kernel::cpu
