#include "cpu/simd/recurrence_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/recurrence_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vocabulary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

// One pack of units, in arrays that hold `size` of them for each gate.
template <class T>
struct Units {
  int64_t size;
  int64_t first;
  int64_t width;

  HWY_INLINE Pack<T> load(const T* array, int gate = 0) const {
    return Pack<T>::load(array + gate * size + first, width);
  }
  HWY_INLINE void store(Pack<T> values, T* array, int gate = 0) const {
    values.store(array + gate * size + first, width);
  }
  // A gradient fades from step to step. It ends well before it would be subnormal, which would slow
  // the products a hundredfold.
  HWY_INLINE void store_grad(Pack<T> grad, T* array, int gate = 0) const {
    constexpr T least = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
    store(select(abs(grad) < least, 0, grad), array, gate);
  }
};

template <class T, class Body>
HWY_INLINE void for_units(int64_t size, const Body& body) {
  for_each_pack<T>(size, [&](int64_t first, int64_t width) RETAPE_INLINE_LAMBDA {
    body(Units<T>{size, first, width});
  });
}

// Each gate has a loop of its own, which is short enough for several rounds to overlap.
template <class Activation, class T>
HWY_INLINE void activate(T* gates, const T* projected, const T* product, int64_t begin,
                         int64_t count) {
  for_units<T>(count, [&](Units<T> at) RETAPE_INLINE_LAMBDA {
    at.store(Activation::of(at.load(projected + begin) + at.load(product + begin)), gates + begin);
  });
}

template <class Activation, class T>
HWY_FLATTEN void elman(CellRow<T> row, const T* projected, const T* product) {
  activate<Activation>(row.hidden, projected, product, 0, row.size);
}

template <class Derivative, class T>
HWY_FLATTEN void elman_backward(CellRow<T> row, CellGrads<T> grads) {
  for_units<T>(row.size, [&](Units<T> at) RETAPE_INLINE_LAMBDA {
    const Pack<T> grad = at.load(grads.output) + at.load(grads.hidden);
    at.store_grad(Derivative::of(grad, at.load(row.hidden)), grads.projected);
  });
}

namespace lstm {

enum Gate { input, forget, candidate, output, cell };

// c = f c' + i g,   h = o tanh(c)
template <class T>
HWY_FLATTEN void forward(CellRow<T> row, const T* projected, const T* product) {
  const int64_t size = row.size;
  T* const memory = row.memory;
  activate<Sigmoid>(memory, projected, product, input * size, 2 * size);
  activate<Tanh>(memory, projected, product, candidate * size, size);
  activate<Sigmoid>(memory, projected, product, output * size, size);
  for_units<T>(size, [&](Units<T> at) RETAPE_INLINE_LAMBDA {
    const Pack<T> c = fma(at.load(memory, forget), at.load(row.previous),
                          at.load(memory, input) * at.load(memory, candidate));
    at.store(c, memory, cell);
    at.store(at.load(memory, output) * tanh(c), row.hidden);
  });
}

template <class T>
HWY_FLATTEN void backward(CellRow<T> row, CellGrads<T> grads) {
  using P = Pack<T>;
  for_units<T>(row.size, [&](Units<T> at) RETAPE_INLINE_LAMBDA {
    const P i = at.load(row.memory, input);
    const P f = at.load(row.memory, forget);
    const P g = at.load(row.memory, candidate);
    const P o = at.load(row.memory, output);
    const P squashed = tanh(at.load(row.memory, cell));
    const P dh = at.load(grads.output) + at.load(grads.hidden);
    const P dc = at.load(grads.cell) + TanhBackward::of(dh * o, squashed);
    at.store_grad(SigmoidBackward::of(dc * g, i), grads.projected, input);
    at.store_grad(SigmoidBackward::of(dc * at.load(row.previous), f), grads.projected, forget);
    at.store_grad(TanhBackward::of(dc * i, g), grads.projected, candidate);
    at.store_grad(SigmoidBackward::of(dh * squashed, o), grads.projected, output);
    at.store_grad(dc * f, grads.cell);
  });
}

}  // namespace lstm

namespace gru {

enum Gate { reset, update, candidate, candidate_product };

// n = tanh(x + r p),   h = n + z (h' - n)
template <class T>
HWY_FLATTEN void forward(CellRow<T> row, const T* projected, const T* product) {
  using P = Pack<T>;
  T* const memory = row.memory;
  activate<Sigmoid>(memory, projected, product, reset * row.size, 2 * row.size);
  for_units<T>(row.size, [&](Units<T> at) RETAPE_INLINE_LAMBDA {
    const P p = at.load(product, candidate);
    const P n = tanh(fma(at.load(memory, reset), p, at.load(projected, candidate)));
    at.store(n, memory, candidate);
    at.store(p, memory, candidate_product);
    at.store(fma(at.load(memory, update), at.load(row.previous) - n, n), row.hidden);
  });
}

template <class T>
HWY_FLATTEN void backward(CellRow<T> row, CellGrads<T> grads) {
  using P = Pack<T>;
  for_units<T>(row.size, [&](Units<T> at) RETAPE_INLINE_LAMBDA {
    const P r = at.load(row.memory, reset);
    const P z = at.load(row.memory, update);
    const P n = at.load(row.memory, candidate);
    const P dh = at.load(grads.output) + at.load(grads.hidden);
    const P dn = TanhBackward::of(dh * (1 - z), n);
    const P dr = SigmoidBackward::of(dn * at.load(row.memory, candidate_product), r);
    const P dz = SigmoidBackward::of(dh * (at.load(row.previous) - n), z);
    for (T* const term : {grads.projected, grads.product}) {
      at.store_grad(dr, term, reset);
      at.store_grad(dz, term, update);
    }
    at.store_grad(dn, grads.projected, candidate);
    at.store_grad(dn * r, grads.product, candidate);
    at.store_grad(dh * z, grads.hidden);
  });
}

}  // namespace gru

// In the order of Recurrence::Cell.
template <class T>
constexpr RecurrenceLoops<T> loops[]{{elman<Tanh, T>, elman_backward<TanhBackward, T>},
                                     {elman<Relu, T>, elman_backward<ReluBackward, T>},
                                     {gru::forward<T>, gru::backward<T>},
                                     {lstm::forward<T>, lstm::backward<T>}};

const RecurrenceLoops<float>* find_float_loops() { return loops<float>; }
const RecurrenceLoops<double>* find_double_loops() { return loops<double>; }

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

template <>
const RecurrenceLoops<float>& recurrence_loops(Recurrence::Cell cell) {
  return RETAPE_FOR_TARGET(find_float_loops)()[static_cast<int>(cell)];
}

template <>
const RecurrenceLoops<double>& recurrence_loops(Recurrence::Cell cell) {
  return RETAPE_FOR_TARGET(find_double_loops)()[static_cast<int>(cell)];
}

}  // namespace retape::kernel::cpu
#endif
