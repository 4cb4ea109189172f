// CUDA's runtime, with one card. `CUDA_DOUBLE_LACKS` may be "driver" or "gpu".
#include <simt.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "device.h"

cuda_double::Counts cuda_double_counts;

using Work = std::vector<std::function<void()>>;

struct CUstream_st {
  Work pending;
  std::unique_ptr<Work> captured;
};
struct CUevent_st {};
struct CUgraph_st {
  Work work;
};
struct CUgraphExec_st {
  std::shared_ptr<const Work> work;
};

namespace cuda_double {
namespace {

constexpr std::size_t capacity = std::size_t{1} << 30;
constexpr std::size_t alignment = 256;

struct Card {
  std::byte* memory = static_cast<std::byte*>(
      mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::map<std::byte*, std::size_t> blocks;
  CUstream_st stream;
};

Card& card() {
  static Card& only = *new Card;
  return only;
}

bool lacks(std::string_view part) {
  const char* lacking = std::getenv("CUDA_DOUBLE_LACKS");
  return lacking && lacking == part;
}

void drain() {
  if (card().stream.pending.empty()) return;
  const auto& [last, size] = *card().blocks.rbegin();
  const std::size_t used = last + size - card().memory;
  mprotect(card().memory, used, PROT_READ | PROT_WRITE);
  for (const auto& work : std::exchange(card().stream.pending, {})) work();
  mprotect(card().memory, used, PROT_NONE);
}

cudaError_t wait() {
  if (is_capturing()) return cudaErrorStreamCaptureUnsupported;
  ++cuda_double_counts.waits;
  drain();
  return cudaSuccess;
}

}  // namespace

bool is_capturing() { return card().stream.captured != nullptr; }

bool is_on_device(const void* first, std::size_t bytes) {
  auto* const start = static_cast<std::byte*>(const_cast<void*>(first));
  const auto next = card().blocks.upper_bound(start);
  return next != card().blocks.begin() &&
         start + bytes <= std::prev(next)->first + std::prev(next)->second;
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (stream != &card().stream) return cudaErrorInvalidValue;
  cuda_double_counts.launches += !is_capturing();
  (is_capturing() ? *stream->captured : stream->pending).push_back(std::move(work));
  if (stream->pending.size() > 1000) drain();
  return cudaSuccess;
}

cudaError_t launch(int blocks, int threads, cudaStream_t stream, std::function<void()> body) {
  if (blocks < 1 || threads < 1 || threads > retape::kernel::cuda::most_threads)
    return cudaErrorInvalidConfiguration;
  return enqueue(stream, [=] { run_grid(blocks, threads, body); });
}

}  // namespace cuda_double

using namespace cuda_double;  // NOLINT(google-build-using-namespace)

cudaError_t cudaDriverGetVersion(int* version) {
  *version = lacks("driver") ? 0 : 13000;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = lacks("gpu") ? 0 : 1;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {"the host's double of a GPU"};
  return cudaSetDevice(device);
}

cudaError_t cudaDeviceSynchronize() { return wait(); }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return wait(); }
cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  static char text[32];
  std::snprintf(text, sizeof text, "the double's error %d", error);
  return text;
}

// Fresh memory reads as NaN.
cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  if (is_capturing()) return cudaErrorStreamCaptureUnsupported;
  std::byte* start = card().memory;
  for (const auto& [other, size] : card().blocks) {
    if (static_cast<std::size_t>(other - start) >= bytes) break;
    start = other + (size + alignment - 1) / alignment * alignment;
  }
  if (static_cast<std::size_t>(card().memory + capacity - start) < bytes)
    return cudaErrorMemoryAllocation;
  ++cuda_double_counts.allocations;
  card().blocks[start] = bytes;
  card().stream.pending.emplace_back(
      [=] { std::memset(start, 0xFF, std::min<std::size_t>(bytes, 1 << 20)); });
  *block = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* block) {
  if (const cudaError_t status = wait()) return status;
  const auto freed = card().blocks.extract(static_cast<std::byte*>(block));
  if (!freed) return cudaErrorInvalidValue;
  // Protecting the memory takes time for each page that is in use.
  const std::size_t page = getpagesize();
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(block) % page;
  if (freed.mapped() > lead)
    madvise(freed.key() + lead, (freed.mapped() - lead) / page * page, MADV_DONTNEED);
  return cudaSuccess;
}

// Like a copy of pinned memory, it touches the host's side only when the stream gets to it.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (is_capturing()) return cudaErrorStreamCaptureUnsupported;
  const bool goes_up = kind == cudaMemcpyHostToDevice;
  if (!is_on_device(goes_up ? to : from, bytes) || is_on_device(goes_up ? from : to, 1))
    return cudaErrorInvalidValue;
  return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  if (!is_on_device(to, bytes)) return cudaErrorInvalidValue;
  return enqueue(stream, [=] { std::memset(to, value, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = &card().stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  static CUevent_st only;
  *event = &only;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t /*event*/, cudaStream_t stream) {
  return enqueue(stream, [] {});
}

// The only other streams are the two default ones, 1 and 2, which do nothing here.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t /*event*/, unsigned /*flags*/) {
  const auto number = reinterpret_cast<std::uintptr_t>(stream);
  return stream == &card().stream || number == 1 || number == 2 ? cudaSuccess
                                                                : cudaErrorInvalidValue;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (is_capturing()) return cudaErrorIllegalState;
  stream->captured = std::make_unique<Work>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!is_capturing()) return cudaErrorIllegalState;
  *graph = new CUgraph_st{std::move(*std::exchange(stream->captured, nullptr))};
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{std::make_shared<Work>(graph->work)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  ++cuda_double_counts.graph_launches;
  return enqueue(stream, [all = executable->work] {
    for (const auto& work : *all) work();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
