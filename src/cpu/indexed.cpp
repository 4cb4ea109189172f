// Gather, Scatter and Locate. Each walks a plain tensor beside an index, and looks into a table.
#include <array>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/simd/line_loops.h"
#include "cpu/simd/loops.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

// One value for each of the three tensors. The table's leaves out the indexed axis.
struct Offsets {
  int64_t plain;
  int64_t table;
  int64_t index;

  Offsets after(int64_t count, const Offsets& steps) const {
    return {plain + count * steps.plain, table + count * steps.table, index + count * steps.index};
  }
};

// The walk over an index's shape, as lines along its innermost axis. Tasks share out one axis.
class Walk {
 public:
  Walk(const Shape& shape, const std::array<Strides, 3>& strides)
      : shape_(shape), strides_(strides) {
    put_whole_lines_last();
    coalesce(shape_, strides_);
    while (shape_.size() < 2) {
      shape_.insert(0, 1);
      for (Strides& steps : strides_) steps.insert(0, 0);
    }
  }

  int tasks() const { return tasks_; }
  Offsets steps() const { return steps_on(shape_.size() - 1); }

  // Whether one index serves a whole contiguous line, as in an embedding.
  bool has_whole_lines() const {
    const Offsets step = steps();
    return step.index == 0 && step.plain == 1 && step.table == 1 && shape_.back() > 1;
  }

  int64_t cost(Dtype dtype) const {
    const int64_t length = shape_.back();
    return product(shape_) / length *
           (3 + (has_whole_lines() ? length * itemsize(dtype) / 32 : length / 2));
  }

  // If tasks write the table, they share an axis that it has too. Then each of its elements belongs
  // to one task, and takes its values in the order of the index.
  void share_out(int64_t cost, bool writes_table) {
    const int wanted = tasks_for(cost);
    for (int64_t axis = 0; axis < shape_.size() && tasks_ < wanted; ++axis) {
      const int64_t shares = shape_[axis] / grain_on(axis);
      if (shares <= tasks_ || (writes_table && strides_[1][axis] == 0)) continue;
      tasks_ = static_cast<int>(std::min<int64_t>(wanted, shares));
      shared_axis_ = axis;
    }
  }

  // Calls `visit(start, down, rows, length)` for each matrix of lines, on as many threads as there
  // are tasks.
  template <class Visit>
  void for_each_matrix(const Visit& visit) const {
    parallel_for(tasks_, [&](int task) {
      const Range share = share_of(shape_[shared_axis_], task, tasks_, grain_on(shared_axis_));
      Shape outer = shape_;
      outer[shared_axis_] = share.size();
      const int64_t length = outer.back();
      outer.pop_back();
      const int64_t rows = outer.back();
      outer.pop_back();
      const Offsets down = steps_on(outer.size());
      for (int64_t matrix = 0; matrix < product(outer); ++matrix) {
        const Offsets corner{offset_at(outer, strides_[0], matrix),
                             offset_at(outer, strides_[1], matrix),
                             offset_at(outer, strides_[2], matrix)};
        visit(corner.after(share.begin, steps_on(shared_axis_)), down, rows, length);
      }
    });
  }

 private:
  // As the channels of an image may be. The order along the indexed axis stays as it is.
  void put_whole_lines_last() {
    for (int64_t axis = 0; axis + 1 < shape_.size(); ++axis) {
      const Offsets step = steps_on(axis);
      if (shape_[axis] == 1 || step.index != 0 || step.plain != 1 || step.table != 1) continue;
      std::swap(shape_[axis], shape_[axis + 1]);
      for (Strides& steps : strides_) std::swap(steps[axis], steps[axis + 1]);
    }
  }

  Offsets steps_on(int64_t axis) const {
    return {strides_[0][axis], strides_[1][axis], strides_[2][axis]};
  }

  // Tasks that share a line keep a few cache lines apart.
  int64_t grain_on(int64_t axis) const { return axis == shape_.size() - 1 ? 64 : 1; }

  Shape shape_;
  std::array<Strides, 3> strides_;
  int64_t shared_axis_ = 0;
  int tasks_ = 1;
};

// From an index to the entry that it names.
class Lookup {
 public:
  static constexpr int64_t nowhere = -1;

  Lookup(const Indexed& indexed, int64_t entries)
      : entries_(entries),
        wrap_(indexed.wraps ? entries : 0),
        ignored_(indexed.ignored),
        ignored_or_nowhere_(ignored_.value_or(nowhere)),
        subject_(indexed.subject) {}

  // Whether each of these is its own entry, or the ignored index. The loop is vectorised.
  bool are_in_range(std::span<const int64_t> indices) const {
    int64_t signs = 0;
    for (const int64_t index : indices) signs |= index | (entries_ - 1 - index);
    return signs >= 0;
  }

  // `nowhere` for the ignored index.
  int64_t operator()(int64_t index) const {
    const bool is_inside = static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(entries_);
    if (is_inside && index != ignored_or_nowhere_) [[likely]]
      return index;
    if (index == ignored_) return nowhere;
    const int64_t entry = index + (index < 0 ? wrap_ : 0);
    if (static_cast<std::uint64_t>(entry) >= static_cast<std::uint64_t>(entries_)) {
      refuse(subject_, index, entries_);
    }
    return entry;
  }

 private:
  // It takes values, so that a Lookup can stay in registers.
  [[noreturn, gnu::noinline]] static void refuse(std::string_view subject, int64_t index,
                                                 int64_t entries) {
    fail<IndexError>(subject, ' ', index, " is out of range for an axis of size ", entries);
  }

  int64_t entries_;
  int64_t wrap_;
  std::optional<int64_t> ignored_;
  int64_t ignored_or_nowhere_;
  std::string_view subject_;
};

// Calls `visit(offsets, entry)` for each element.
template <class Visit>
void for_each_element(const Walk& walk, const Lookup& lookup, Pointers pointers,
                      const Visit& visit) {
  const auto* indices = static_cast<const int64_t*>(pointers[2]);
  walk.for_each_matrix([&](Offsets start, Offsets down, int64_t rows, int64_t length) {
    // No store can alias these copies.
    const Lookup entry_of = lookup;
    const Visit visit_one = visit;
    const Offsets steps = walk.steps();
    for (int64_t row = 0; row < rows; ++row) {
      Offsets at = start.after(row, down);
#pragma GCC unroll 2
      for (int64_t left = length; left > 0; --left, at = at.after(1, steps)) {
        visit_one(at, entry_of(indices[at.index]));
      }
    }
  });
}

template <class T>
class LineMover {
 public:
  LineMover(LineMove move, Dtype dtype) : move_(move) {
    if constexpr (std::is_floating_point_v<T>) {
      all_lines_ = line_loop(move, dtype);
    } else {
      const bool adds = move == LineMove::add_to_table;
      one_line_ = map_loop(adds ? formula_of<Add> : formula_of<Copy>, dtype, dtype);
    }
  }

  void operator()(const Lines& lines) const {
    if (all_lines_) return all_lines_(lines);
    for (int64_t line = 0; const int64_t place : lines.places) {
      T* from = static_cast<T*>(lines.plain) + line++ * lines.stride;
      T* to = static_cast<T*>(lines.table) + place;
      if (move_ == LineMove::from_table) std::swap(from, to);
      const void* terms[]{from, to};
      one_line_(to, terms, lines.length, 0);
    }
  }

 private:
  LineMove move_;
  LineLoop all_lines_ = nullptr;
  MapLoop one_line_ = nullptr;
};

class TableKernel : public Kernel {
 public:
  std::string strategy() const override {
    return (walk_.has_whole_lines() ? "whole rows" : "elements") + on_threads(walk_.tasks());
  }

 protected:
  TableKernel(const Indexed& indexed, const Layout& plain, const Layout& table, const Layout& index)
      : walk_(index.shape, {plain.strides, without(table.strides, indexed.axis), index.strides}),
        lookup_(indexed, table.shape[indexed.axis]),
        entry_stride_(table.strides[indexed.axis]) {
    cost = walk_.cost(plain.dtype);
  }

  // Looks up many whole lines and then moves them. Calls `skip(line, length)` where the index is
  // the ignored one.
  template <class T>
  void move_lines(const LineMover<T>& move, T* plain, T* table, Pointers pointers,
                  const auto& skip) const {
    const auto* indices = static_cast<const int64_t*>(pointers[2]);
    walk_.for_each_matrix([&](Offsets start, Offsets down, int64_t rows, int64_t length) {
      // No store can alias these copies.
      const Lookup entry_of = lookup_;
      const int64_t stride = entry_stride_;
      std::array<int64_t, 256> places;
      for (int64_t row = 0; row < rows;) {
        const int64_t most = std::min<int64_t>(places.size(), rows - row);
        T* const first = plain + start.after(row, down).plain;
        int64_t count = 0;
        for (Offsets at = start.after(row, down); count < most; at = at.after(1, down)) {
          const int64_t entry = entry_of(indices[at.index]);
          if (entry == Lookup::nowhere) break;
          places[count++] = at.table + entry * stride;
        }
        if (count != 0) move({first, down.plain, table, std::span(places).first(count), length});
        if (count < most) skip(first + count++ * down.plain, length);
        row += count;
      }
    });
  }

  Walk walk_;
  Lookup lookup_;
  int64_t entry_stride_;

 private:
  static Strides without(Strides strides, int64_t axis) {
    strides[axis] = 0;
    return strides;
  }
};

template <class T>
class GatherKernel final : public TableKernel {
 public:
  GatherKernel(const Gather& gather, Operands operands)
      : TableKernel(gather, operands[0], operands[1], operands[2]),
        copy_(LineMove::from_table, operands[0].dtype) {
    walk_.share_out(cost, false);
  }

  void run(Pointers pointers) const override {
    auto* result = static_cast<T*>(pointers[0]);
    auto* table = static_cast<T*>(pointers[1]);
    const int64_t stride = entry_stride_;
    if (!walk_.has_whole_lines()) {
      return for_each_element(walk_, lookup_, pointers, [=](Offsets at, int64_t entry) {
        result[at.plain] =
            entry == Lookup::nowhere ? T{} : element_at<T>(table, at.table + entry * stride);
      });
    }
    move_lines(copy_, result, table, pointers,
               [](T* line, int64_t length) { std::fill_n(line, length, T{}); });
  }

 private:
  LineMover<T> copy_;
};

// A walk that meets each index once, however often the index is broadcast.
Walk walk_over_distinct(Layout index) {
  for (int64_t axis = 0; axis < index.shape.size(); ++axis) {
    if (index.strides[axis] == 0) index.shape[axis] = 1;
  }
  Walk walk(index.shape, {index.strides, index.strides, index.strides});
  walk.share_out(walk.cost(int64), false);
  return walk;
}

template <class T>
class ScatterKernel final : public TableKernel {
 public:
  ScatterKernel(const Scatter& scatter, Operands operands)
      : TableKernel(scatter, operands[1], operands[0], operands[2]),
        indices_(walk_over_distinct(operands[2])),
        checks_first_(!scatter.target_is_new),
        accumulates_(scatter.accumulates),
        combine_(accumulates_ ? LineMove::add_to_table : LineMove::to_table, operands[0].dtype) {
    if (!may_overlap_itself(operands[0])) walk_.share_out(cost, true);
  }

  void run(Pointers pointers) const override {
    if (checks_first_) check_indices(static_cast<const int64_t*>(pointers[2]));

    auto* target = static_cast<T*>(pointers[0]);
    auto* source = static_cast<T*>(pointers[1]);
    const int64_t stride = entry_stride_;
    if (!walk_.has_whole_lines()) {
      const auto place = [&](auto combine) {
        for_each_element(walk_, lookup_, pointers, [=](Offsets at, int64_t entry) {
          if (entry == Lookup::nowhere) return;
          T& element = target[at.table + entry * stride];
          element = combine(element, element_at<T>(source, at.plain));
        });
      };
      if (!accumulates_) return place([](const T& /*kept*/, T value) { return value; });
      return place(
          [](const T& kept, T value) { return static_cast<T>(element_at<T>(&kept) + value); });
    }
    move_lines(combine_, source, target, pointers, [](T* /*line*/, int64_t /*length*/) {});
  }

 private:
  // A bad index must leave the target as it was.
  void check_indices(const int64_t* indices) const {
    const int64_t step = indices_.steps().index;
    indices_.for_each_matrix([&](Offsets start, Offsets down, int64_t rows, int64_t length) {
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t* line = indices + start.after(row, down).index;
        if (step == 1 && lookup_.are_in_range({line, line + length})) continue;
        for (int64_t place = 0; place < length; ++place) lookup_(line[place * step]);
      }
    });
  }

  Walk indices_;
  bool checks_first_;
  bool accumulates_;
  LineMover<T> combine_;
};

// The offsets so far stand where the others have a table.
class LocateKernel final : public Kernel {
 public:
  LocateKernel(const Locate& locate, Operands operands)
      : walk_(operands[2].shape, {operands[0].strides, operands[1].strides, operands[2].strides}),
        lookup_({.wraps = true, .subject = locate.subject}, locate.size),
        stride_(locate.stride) {
    cost = product(operands[2].shape) / 2;
    walk_.share_out(cost, false);
  }

  void run(Pointers pointers) const override {
    auto* result = static_cast<int64_t*>(pointers[0]);
    const auto* offsets = static_cast<const int64_t*>(pointers[1]);
    for_each_element(walk_, lookup_, pointers, [=, stride = stride_](Offsets at, int64_t entry) {
      result[at.plain] = offsets[at.table] + entry * stride;
    });
  }

  std::string strategy() const override { return "elements" + on_threads(walk_.tasks()); }

 private:
  Walk walk_;
  Lookup lookup_;
  int64_t stride_;
};

template <template <class> class Typed, class Attributes>
Ref<Kernel> prepare_typed(const Attributes& attributes, Operands operands) {
  if (product(operands[2].shape) == 0) return Ref<EmptyKernel>::make();
  // Halves are only moved, so any type of their size will do.
  return with_computing_type(
      is_half(operands[0].dtype) ? int16 : operands[0].dtype,
      [&]<class T>(T) -> Ref<Kernel> { return Ref<Typed<T>>::make(attributes, operands); });
}

}  // namespace

Ref<Kernel> prepare(const Gather& gather, Operands operands) {
  return prepare_typed<GatherKernel>(gather, operands);
}

Ref<Kernel> prepare(const Scatter& scatter, Operands operands) {
  return prepare_typed<ScatterKernel>(scatter, operands);
}

Ref<Kernel> prepare(const Locate& locate, Operands operands) {
  if (product(operands[2].shape) == 0) return Ref<EmptyKernel>::make();
  return Ref<LocateKernel>::make(locate, operands);
}

}  // namespace retape::kernel::cpu
