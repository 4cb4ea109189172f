// The double's card. Its memory can't be touched except while its stream runs, and the stream runs
// as late as it may: when someone waits for it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

namespace cuda_double {

/// Whether the bytes lie within one allocation.
bool is_on_device(const void* first, std::size_t bytes);
bool is_capturing();
/// To the stream, or to the graph that it is capturing.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

void run_grid(int blocks, int threads, const std::function<void()>& body);

/// What has been handed to the stream, outside of captures.
struct Counts {
  std::int64_t launches;
  std::int64_t graph_launches;
  std::int64_t waits;
  std::int64_t allocations;
};

}  // namespace cuda_double

extern "C" cuda_double::Counts cuda_double_counts;
