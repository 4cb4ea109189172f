// Reductions along one axis, in double precision or in int64, and the search for a failed check.
#include "plugins/cuda/elements.h"
#include "plugins/cuda/reduction.h"

namespace retape::kernel::cuda {
namespace {

template <class Wide>
struct Reducing {
  using Kind = Reduce::Kind;
  struct Total {
    Wide value;
    int64_t place;  // Of an extreme, or -1 while there is none.
  };

  Reduce reduce;
  Elements result;
  Elements input;
  int64_t inner;
  int64_t strides[3];

  RETAPE_DEVICE Total none() const { return {Wide(reduce.kind == Kind::prod), -1}; }

  RETAPE_DEVICE Total term(int64_t output, int64_t j) const {
    const Wide x = input.load<Wide>(output / inner * strides[0] + j * strides[1] +
                                    output % inner * strides[2]);
    if (reduce.kind == Kind::nansum && x != x) return {0, j};  // NOLINT(misc-redundant-expression)
    return {reduce.kind == Kind::sum_of_squares ? x * x : x, j};
  }

  RETAPE_DEVICE Total combine(Total a, Total b) const {
    if (reduce.kind == Kind::prod) return {a.value * b.value, -1};
    if (reduce.kind == Kind::sum || reduce.kind == Kind::sum_of_squares ||
        reduce.kind == Kind::nansum)
      return {a.value + b.value, -1};
    if (a.place < 0 || b.place < 0) return a.place < 0 ? b : a;
    // A NaN wins, and of equals the first.
    const Total first = a.place < b.place ? a : b;
    const Total second = a.place < b.place ? b : a;
    const bool seeks_max = reduce.kind == Kind::max || reduce.kind == Kind::argmax;
    const bool holds = seeks_max ? first.value >= second.value : first.value <= second.value;
    return holds || first.value != first.value ? first : second;
  }

  RETAPE_DEVICE void finish(int64_t output, Total total) const {
    if (reduce.kind == Kind::argmax || reduce.kind == Kind::argmin)
      return result.store(output, total.place);
    result.store(output, total.value / static_cast<Wide>(reduce.divisor));
  }
};

template <class Wide>
Ref<Kernel> prepare_reduce(const Reduce& reduce, const Layout& y, const Layout& x) {
  const Reduction<Reducing<Wide>> reduction(product(y.shape), x.shape[1], x.shape[2] > 1);
  return kernel_of(reduction.strategy(), [=](Pointers pointers) {
    reduction({reduce,
               {pointers[0], y.dtype},
               {pointers[1], x.dtype},
               x.shape[2],
               {x.strides[0], x.strides[1], x.strides[2]}});
  });
}

struct Verdict {
  using Total = int64_t;  // The first breach.

  Require require;
  int64_t count;
  bool* verdict;
  const Stored<bool>* holds;
  Elements values;
  Alarm alarm;

  RETAPE_DEVICE Total none() const { return count; }
  RETAPE_DEVICE Total term(int64_t /*output*/, int64_t j) const {
    return holds[j] != 0 ? count : j;
  }
  RETAPE_DEVICE Total combine(Total a, Total b) const { return at_most(a, b); }
  RETAPE_DEVICE void finish(int64_t /*output*/, Total breach) const {
    *verdict = breach == count;
    if (breach == count) return;
    report(alarm, {1, require.op, require.rule, 0, values.load<int64_t>(breach),
                   values.load<double>(breach), values.dtype});
  }
};

}  // namespace

Ref<Kernel> prepare(const Reduce& reduce, Operands operands) {
  return is_floating_point(operands[1].dtype)
             ? prepare_reduce<double>(reduce, operands[0], operands[1])
             : prepare_reduce<int64_t>(reduce, operands[0], operands[1]);
}

Ref<Kernel> prepare(const Require& require, Operands operands) {
  const int64_t count = product(operands[2].shape);
  const Reduction<Verdict> search(1, count, false);
  return kernel_of("search", [=, dtype = operands[2].dtype](Pointers pointers) {
    search({require,
            count,
            typed<bool>(pointers, 0),
            typed<Stored<bool>>(pointers, 1),
            {pointers[2], dtype},
            runtime().alarm});
  });
}

}  // namespace retape::kernel::cuda
