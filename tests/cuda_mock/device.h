// The mock's card. Its memory can't be touched except while its stream runs, and the stream runs
// as late as it may: when someone waits for it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace cuda_mock {

/// Whether the bytes lie within one allocation.
bool is_on_device(const void* first, std::size_t bytes);
bool is_capturing(cudaStream_t stream);
/// Whether `CUDA_MOCK_LACKS` names the part: "driver", "gpu", "network" or "epilogues".
bool lacks(std::string_view part);
/// The error that any call on the card gives: the thread has no context, or a kernel has crashed.
cudaError_t readiness();
/// To the stream, or to the graph that it is capturing.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

void run_grid(int blocks, int threads, const std::function<void()>& body);

/// What has been handed to the stream, outside of captures.
struct Counts {
  std::int64_t launches;
  std::int64_t graph_launches;
  std::int64_t waits;
  std::int64_t allocations;
  std::int64_t graph_nodes;  ///< The launches within the graphs that have been launched.
};

}  // namespace cuda_mock

extern "C" cuda_mock::Counts cuda_mock_counts;
/// How many contexts the thread has pushed.
extern "C" int cuda_mock_contexts();
