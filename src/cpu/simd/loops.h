// The SIMD loops that several kernels are built from, for the current `simd_target()`.
#pragma once

#include <cstdint>
#include <span>

#include "kernel/formula.h"
#include "retape/dtype.h"

namespace retape::kernel::cpu {

/// result[i] = formula(operands[0][i], ...) for i < count. The result may be one of the operands.
/// An operand whose bit is set in `scalars` is one element, which stands for all.
using MapLoop = void (*)(void* result, const void* const* operands, std::int64_t count,
                         unsigned scalars);

/// For a loop that doesn't broadcast by itself. `itemsizes` are the result's and the operands'.
void run_on_repeats(MapLoop loop, std::span<const int> itemsizes, void* result,
                    const void* const* operands, std::int64_t count, unsigned scalars);

MapLoop map_loop(Formula formula, Dtype from, Dtype to);

/// Repeats one element of 4 or 8 bytes, with stores that go past the caches.
MapLoop streaming_fill_loop(Dtype dtype);

/// A matrix in memory. The strides count elements, and may be zero or negative.
struct Block {
  void* data;
  std::int64_t row_stride;
  std::int64_t column_stride;

  template <class T>
  T* row(std::int64_t index) const {
    return static_cast<T*>(data) + index * row_stride;
  }
};

/// Copies rows x columns elements. Rows, broadcasts and transposes all move whole vectors.
using CopyLoop = void (*)(Block to, Block from, std::int64_t rows, std::int64_t columns);

CopyLoop copy_loop(Dtype dtype);

}  // namespace retape::kernel::cpu
