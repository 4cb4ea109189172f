// What a recurrent cell does between its products, for the current `simd_target()`.
#pragma once

#include <cstdint>

#include "kernel/primitives.h"

namespace retape::kernel::cpu {

/// One sample at one step. Arrays have `size` elements, or that many for each gate or memory.
template <class T>
struct CellRow {
  std::int64_t size;
  const T* previous;  ///< An LSTM's cell, or else the hidden state, before the step.
  T* hidden;
  T* memory;
};

template <class T>
struct CellGrads {
  const T* output;  ///< What reaches this step's hidden state from outside the layer.
  /// What reaches it from later steps. A GRU leaves here what bypasses the product.
  T* hidden;
  T* cell;  ///< Of the cell after the step, and then of that before.
  T* projected;
  T* product;
};

template <class T>
struct RecurrenceLoops {
  /// From the gates' two terms: the projected input, and the product of the hidden state.
  void (*forward)(CellRow<T> row, const T* projected, const T* product);
  void (*backward)(CellRow<T> row, CellGrads<T> grads);
};

template <class T>
const RecurrenceLoops<T>& recurrence_loops(Recurrence::Cell cell);

}  // namespace retape::kernel::cpu
