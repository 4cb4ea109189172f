// The one GPU of a process, as far as tensors need to know it.
#pragma once

#include <cstdint>

#include "retape/device.h"

namespace retape {

inline constexpr Device gpu_device{Device::Type::cuda};
constexpr bool is_gpu(Device device) { return device.type() == Device::Type::cuda; }

/// The index of the GPU that "cuda" means.
int gpu_index();
void set_gpu_index(int index);

class GpuMemory {
 public:
  /// Throws an OutOfMemoryError if the GPU's memory is full.
  virtual void* allocate(std::int64_t bytes) = 0;
  /// Kernels that have been launched may still use the block.
  virtual void free(void* block, std::int64_t bytes) noexcept = 0;

 protected:
  ~GpuMemory() = default;
};

/// Set before the first storage on the GPU is made.
inline GpuMemory* gpu_memory = nullptr;

}  // namespace retape
