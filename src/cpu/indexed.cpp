// Gather and ScatterAdd. Both walk a plain tensor beside the index, and look into a table.
#include <array>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/simd/loops.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

// The walk over the index's shape, as lines along its innermost axis.
class IndexedKernel : public Kernel {
 public:
  std::string strategy() const override {
    return (has_whole_lines() ? "whole rows" : "elements") + on_threads(tasks_);
  }

 protected:
  // One value for each of the three tensors. The table's leaves out the indexed axis.
  struct Offsets {
    int64_t plain;
    int64_t table;
    int64_t index;
  };

  static constexpr int64_t nowhere = -1;

  IndexedKernel(const Indexed& indexed, const Layout& plain, const Layout& table,
                const Layout& index)
      : dtype_(plain.dtype),
        indexed_(indexed),
        outer_(index.shape),
        strides_{plain.strides, table.strides, index.strides} {
    if (!table.shape.empty()) {
      entries_ = table.shape[indexed.axis];
      entry_stride_ = std::exchange(strides_[1][indexed.axis], 0);
    }
    coalesce(outer_, strides_);
    if (!outer_.empty()) {
      length_ = outer_.back();
      steps_ = {strides_[0].back(), strides_[1].back(), strides_[2].back()};
      outer_.pop_back();
    }
    lines_ = product(outer_);
    cost = lines_ * (3 + (has_whole_lines() ? length_ * itemsize(dtype_) / 32 : length_));
  }

  // Whether one index serves a whole contiguous line, as in an embedding.
  bool has_whole_lines() const {
    return steps_.index == 0 && steps_.plain == 1 && steps_.table == 1;
  }

  Offsets start_of(int64_t line) const {
    return {offset_at(outer_, strides_[0], line), offset_at(outer_, strides_[1], line),
            offset_at(outer_, strides_[2], line)};
  }

  // The entry of the table that `index` names, or `nowhere` if it is the ignored one.
  int64_t entry_of(int64_t index) const {
    if (index == indexed_.ignored) return nowhere;
    const int64_t entry = index < 0 && indexed_.wraps ? index + entries_ : index;
    if (entry < 0 || entry >= entries_) {
      fail<IndexError>(indexed_.subject, ' ', +index, " is out of range for an axis of size ",
                       entries_);
    }
    return entry;
  }

  // Calls `visit(plain offset, table offset, entry)` for the first `length` elements of some lines.
  template <class Visit>
  void walk(Pointers pointers, Range lines, int64_t length, const Visit& visit) const {
    const auto* indices = static_cast<const int64_t*>(pointers[2]);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const Offsets start = start_of(line);
      for (int64_t place = 0; place < length; ++place) {
        const int64_t entry = entry_of(indices[start.index + place * steps_.index]);
        visit(start.plain + place * steps_.plain,
              start.table + place * steps_.table + entry * entry_stride_, entry);
      }
    }
  }

  Dtype dtype_;
  int64_t entries_ = 1;
  int64_t lines_ = 1;
  int64_t length_ = 1;
  Offsets steps_{};
  int tasks_ = 1;

 private:
  Indexed indexed_;
  int64_t entry_stride_ = 0;
  Shape outer_;
  std::array<Strides, 3> strides_;
};

template <class T>
class GatherKernel final : public IndexedKernel {
 public:
  GatherKernel(const Gather& gather, Operands operands)
      : IndexedKernel(gather, operands[0], operands[1], operands[2]),
        copy_(has_whole_lines() ? map_loop(formula_of<Copy>, dtype_, dtype_) : nullptr) {
    tasks_ = static_cast<int>(std::min<int64_t>(tasks_for(cost), lines_));
  }

  void run(Pointers pointers) const override {
    auto* result = static_cast<T*>(pointers[0]);
    const auto* table = static_cast<const T*>(pointers[1]);
    const auto copy_element = [=](int64_t to, int64_t from, int64_t entry) {
      result[to] = entry == nowhere ? T{} : table[from];
    };
    const auto copy_line = [&](int64_t to, int64_t from, int64_t entry) {
      if (entry == nowhere) {
        std::fill_n(result + to, length_, T{});
      } else {
        const void* source = table + from;
        copy_(result + to, &source, length_);
      }
    };
    parallel_for(tasks_, [&](int task) {
      const Range lines = share_of(lines_, task, tasks_);
      copy_ ? walk(pointers, lines, 1, copy_line) : walk(pointers, lines, length_, copy_element);
    });
  }

 private:
  MapLoop copy_;
};

template <class T>
class ScatterAddKernel final : public IndexedKernel {
 public:
  ScatterAddKernel(const ScatterAdd& scatter, Operands operands)
      : IndexedKernel(scatter, operands[1], operands[0], operands[2]),
        add_(has_whole_lines() ? map_loop(formula_of<Add>, dtype_, dtype_) : nullptr) {
    // Every task reads every index, which only pays for long lines.
    if (add_ && length_ >= 64 && !may_overlap_itself(operands[0])) tasks_ = tasks_for(cost);
  }

  void run(Pointers pointers) const override {
    const Range lines{0, lines_};
    // A bad index must leave the target as it was.
    walk(pointers, lines, steps_.index == 0 ? 1 : length_, [](auto... /*offsets*/) {});

    auto* target = static_cast<T*>(pointers[0]);
    const auto* source = static_cast<const T*>(pointers[1]);
    if (!add_) {
      return walk(pointers, lines, length_, [=](int64_t from, int64_t to, int64_t entry) {
        if (entry != nowhere) target[to] = static_cast<T>(target[to] + source[from]);
      });
    }
    // Each entry belongs to one task, so its terms arrive in the order of the index.
    parallel_for(tasks_, [&](int task) {
      const Range mine = share_of(entries_, task, tasks_);
      walk(pointers, lines, 1, [&](int64_t from, int64_t to, int64_t entry) {
        if (entry < mine.begin || entry >= mine.end) return;
        const void* terms[]{target + to, source + from};
        add_(target + to, terms, length_);
      });
    });
  }

 private:
  MapLoop add_;
};

template <template <class> class Typed, class Attributes>
Ref<Kernel> prepare_typed(const Attributes& attributes, Operands operands) {
  if (product(operands[2].shape) == 0) return Ref<EmptyKernel>::make();
  return with_type(operands[0].dtype, [&]<class T>(T) -> Ref<Kernel> {
    return Ref<Typed<T>>::make(attributes, operands);
  });
}

}  // namespace

Ref<Kernel> prepare(const Gather& gather, Operands operands) {
  return prepare_typed<GatherKernel>(gather, operands);
}

Ref<Kernel> prepare(const ScatterAdd& scatter, Operands operands) {
  return prepare_typed<ScatterAddKernel>(scatter, operands);
}

}  // namespace retape::kernel::cpu
