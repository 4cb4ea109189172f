// The GPU, through the optional CUDA plugin. See `docs/gpu.md`.
#pragma once

#include <cstdint>
#include <string>

namespace retape::cuda {

/// Whether the CUDA plugin, a driver and a GPU are present. If not, using "cuda" says which is
/// missing.
bool is_available();
/// The number of GPUs that the driver sees.
int device_count();

/// Chooses the GPU of this process, by default the first. The choice is fixed once the GPU is used.
void set_device(int index);
/// The index of this process's GPU.
int current_device();
/// The model name of this process's GPU.
std::string get_device_name();

/// Gives the default generator a second stream, for draws on the GPU, and leaves the CPU's alone.
/// `retape::manual_seed` joins them again. Without a GPU it does nothing.
void manual_seed(std::uint64_t seed);

/// Waits for all kernels, and throws any error that they have found in the data since the last
/// wait.
void synchronize();

/// The bytes of GPU memory in use.
std::int64_t memory_allocated();
/// The bytes of GPU memory in use, and those of freed blocks that are kept for reuse.
std::int64_t memory_reserved();
/// Gives the freed blocks back to the driver.
void empty_cache();

/// Lets float32 products round their operands to 10 bits of fraction. It is off by default.
void set_allow_tf32(bool allowed);
/// Whether float32 products may use TF32.
bool allow_tf32();

}  // namespace retape::cuda
