// All that kernels know of CUDA's language. The tests replace this header with a mock that runs on
// the host.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#define RETAPE_DEVICE __device__
/// For a large function that several kernels call.
#define RETAPE_DEVICE_OUTLINED __device__ __noinline__
/// Before a loop that isn't worth the code of unrolling it.
#define RETAPE_ROLLED _Pragma("unroll 1")

namespace retape::kernel::cuda {

inline constexpr int warp_size = 32;
inline constexpr int most_threads = 256;

__device__ inline int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ inline int block_size() { return static_cast<int>(blockDim.x); }
__device__ inline int block_index() { return static_cast<int>(blockIdx.x); }
__device__ inline int grid_size() { return static_cast<int>(gridDim.x); }

/// All threads of the block must come here.
__device__ inline void barrier() { __syncthreads(); }

/// The word of the thread whose index differs by `mask`. All threads of the warp must come here.
__device__ inline std::uint32_t shuffle_xor(std::uint32_t word, int mask) {
  return __shfl_xor_sync(0xFFFFFFFF, word, mask);
}

/// The block's one array of this type.
template <class T, int count>
__device__ T* shared_array() {
  __shared__ T array[count];
  return array;
}

/// Sets the flag, and tells whether this thread was the one that did.
__device__ inline bool claim(int* flag) { return atomicCAS(flag, 0, 1) == 0; }

/// Counts one of `blocks` blocks, and tells whether it is the last, which finds the count at zero
/// again and sees what the others wrote before they came.
__device__ inline bool arrive(unsigned* count, unsigned blocks) {
  __threadfence();
  const bool is_last = atomicInc(count, blocks - 1) == blocks - 1;
  __threadfence();
  return is_last;
}

/// An address that has the alignment of a T.
template <class T, class Other>
__device__ T* aligned(Other* address) {
  return reinterpret_cast<T*>(address);
}

// As a grid constant, a table in `body` can be indexed without a copy for each thread. Four blocks
// are half of the threads that a multiprocessor holds, and leave each 64 registers.
template <class Body>
__global__ void __launch_bounds__(most_threads, 4) run_body(const __grid_constant__ Body body) {
  body();
}

template <class Body>
cudaError_t launch_blocks(int blocks, int threads, cudaStream_t stream, Body body) {
  static_assert(sizeof body <= 4096, "a kernel's arguments are limited to 4 KiB");
  void* arguments[] = {&body};
  return cudaLaunchKernel(run_body<Body>, blocks, threads, arguments, 0, stream);
}

}  // namespace retape::kernel::cuda
