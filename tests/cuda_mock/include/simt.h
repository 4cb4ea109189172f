// The host's version of `src/plugins/cuda/device/simt.h`. A block's threads run as fibres.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#define RETAPE_DEVICE
#define RETAPE_DEVICE_OUTLINED
#define RETAPE_ROLLED

namespace cuda_mock {

struct Position {
  int thread;
  int threads;
  int block;
  int blocks;
};
inline Position position;

void barrier();
/// Ends the kernel that is running. Every later call gives the error.
[[noreturn]] void crash(cudaError_t error);
std::uint32_t shuffle_xor(std::uint32_t word, int mask);
cudaError_t launch(int blocks, int threads, cudaStream_t stream, std::function<void()> body);

}  // namespace cuda_mock

namespace retape::kernel::cuda {

inline constexpr int warp_size = 32;
inline constexpr int most_threads = 256;

inline int thread_index() { return cuda_mock::position.thread; }
inline int block_size() { return cuda_mock::position.threads; }
inline int block_index() { return cuda_mock::position.block; }
inline int grid_size() { return cuda_mock::position.blocks; }

using cuda_mock::barrier, cuda_mock::shuffle_xor;

template <class T, int count>
T* shared_array() {
  static T array[count];
  return array;
}

inline bool claim(int* flag) { return std::exchange(*flag, 1) == 0; }

inline bool arrive(unsigned* count, unsigned blocks) {
  *count = *count >= blocks - 1 ? 0 : *count + 1;
  return *count == 0;
}

template <class T, class Other>
T* aligned(Other* address) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignof(T) != 0)
    cuda_mock::crash(cudaErrorMisalignedAddress);
  return reinterpret_cast<T*>(address);
}

template <class Body>
cudaError_t launch_blocks(int blocks, int threads, cudaStream_t stream, Body body) {
  static_assert(sizeof body <= 4096 && std::is_trivially_copyable_v<Body>);
  return cuda_mock::launch(blocks, threads, stream, [body] { body(); });
}

}  // namespace retape::kernel::cuda
