// CUDA's runtime, with one card. All streams share one queue.
#include <setjmp.h>
#include <signal.h>
#include <simt.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "device.h"

cuda_mock::Counts cuda_mock_counts;

using Work = std::vector<std::function<void()>>;

struct CUstream_st {
  std::unique_ptr<Work> captured;
};
struct CUevent_st {
  std::size_t position = 0;  // In all the work that has been queued.
};
struct CUgraph_st {
  Work work;
};
struct CUgraphExec_st {
  std::shared_ptr<const Work> work;
};

namespace cuda_mock {
namespace {

constexpr std::size_t capacity = std::size_t{1} << 30;
constexpr std::size_t alignment = 256;

struct Card {
  std::byte* memory = static_cast<std::byte*>(
      mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::map<std::byte*, std::size_t> blocks;
  std::deque<CUstream_st> streams;
  std::deque<std::function<void()>> pending;
  std::atomic<std::size_t> done = 0;
  std::atomic<cudaError_t> crash = cudaSuccess;
  sigjmp_buf after_crash;
};

Card& card() {
  static Card& only = *new Card;
  return only;
}

thread_local bool thread_captures = false;
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeThreadLocal;

// For a call that allocates or waits.
cudaError_t readiness_to_block() {
  if (thread_captures && thread_mode != cudaStreamCaptureModeRelaxed)
    return cudaErrorStreamCaptureUnsupported;
  return readiness();
}

bool is_known(cudaStream_t stream) {
  return std::ranges::any_of(card().streams, [&](const auto& own) { return &own == stream; });
}

std::size_t end_of_queue() { return card().done + card().pending.size(); }

void run_until(std::size_t position) {
  if (card().done >= position) return;
  const auto& [last, size] = *card().blocks.rbegin();
  const std::size_t used = last + size - card().memory;
  struct sigaction ours {};
  struct sigaction before {};
  ours.sa_handler = [](int /*signal*/) { crash(cudaErrorIllegalAddress); };
  ours.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &ours, &before);
  mprotect(card().memory, used, PROT_READ | PROT_WRITE);
  if (sigsetjmp(card().after_crash, 0) == 0) {
    for (; card().done < position; ++card().done) {
      card().pending.front()();
      card().pending.pop_front();
    }
  }
  mprotect(card().memory, used, PROT_NONE);
  sigaction(SIGSEGV, &before, nullptr);
}

cudaError_t wait_until(std::size_t position) {
  if (const cudaError_t status = readiness_to_block()) return status;
  ++cuda_mock_counts.waits;
  run_until(position);
  return readiness();
}

cudaError_t wait() { return wait_until(end_of_queue()); }

}  // namespace

bool lacks(std::string_view part) {
  const char* lacking = std::getenv("CUDA_MOCK_LACKS");
  return lacking && lacking == part;
}

cudaError_t readiness() {
  return cuda_mock_contexts() == 0 ? cudaErrorDeviceUninitialized : card().crash.load();
}

void crash(cudaError_t error) {
  card().crash = error;
  siglongjmp(card().after_crash, 1);
}

bool is_capturing(cudaStream_t stream) { return stream->captured != nullptr; }

bool is_on_device(const void* first, std::size_t bytes) {
  auto* const start = static_cast<std::byte*>(const_cast<void*>(first));
  const auto next = card().blocks.upper_bound(start);
  return next != card().blocks.begin() &&
         start + bytes <= std::prev(next)->first + std::prev(next)->second;
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (const cudaError_t status = readiness()) return status;
  if (!is_known(stream)) return cudaErrorInvalidValue;
  if (is_capturing(stream)) {
    stream->captured->push_back(std::move(work));
    return cudaSuccess;
  }
  ++cuda_mock_counts.launches;
  card().pending.push_back(std::move(work));
  if (card().pending.size() > 1000) run_until(end_of_queue());
  return cudaSuccess;
}

cudaError_t launch(int blocks, int threads, cudaStream_t stream, std::function<void()> body) {
  if (blocks < 1 || threads < 1 || threads > retape::kernel::cuda::most_threads)
    return cudaErrorInvalidConfiguration;
  return enqueue(stream, [=] { run_grid(blocks, threads, body); });
}

}  // namespace cuda_mock

using namespace cuda_mock;  // NOLINT(google-build-using-namespace)

cudaError_t cudaDriverGetVersion(int* version) {
  *version = lacks("driver") ? 0 : 13000;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = lacks("gpu") ? 0 : 1;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {"a mock of a GPU", "the only one"};
  return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceSynchronize() {
  return thread_captures ? cudaErrorStreamCaptureUnsupported : wait();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return is_capturing(stream) ? cudaErrorStreamCaptureUnsupported : wait();
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorIllegalAddress) return "an illegal memory access was encountered";
  static char text[32];
  std::snprintf(text, sizeof text, "the mock's error %d", error);
  return text;
}

// Fresh memory reads as NaN.
cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  if (const cudaError_t status = readiness_to_block()) return status;
  std::byte* start = card().memory;
  for (const auto& [other, size] : card().blocks) {
    if (static_cast<std::size_t>(other - start) >= bytes) break;
    start = other + (size + alignment - 1) / alignment * alignment;
  }
  if (static_cast<std::size_t>(card().memory + capacity - start) < bytes)
    return cudaErrorMemoryAllocation;
  ++cuda_mock_counts.allocations;
  card().blocks[start] = bytes;
  card().pending.emplace_back(
      [=] { std::memset(start, 0xFF, std::min<std::size_t>(bytes, 1 << 20)); });
  *block = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* block) {
  if (const cudaError_t status = cudaDeviceSynchronize()) return status;
  const auto freed = card().blocks.extract(static_cast<std::byte*>(block));
  if (!freed) return cudaErrorInvalidValue;
  // Protecting the memory takes time for each page that is in use.
  const std::size_t page = getpagesize();
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(block) % page;
  if (freed.mapped() > lead)
    madvise(freed.key() + lead, (freed.mapped() - lead) / page * page, MADV_DONTNEED);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** block, std::size_t bytes, unsigned /*flags*/) {
  if (const cudaError_t status = readiness_to_block()) return status;
  *block = std::malloc(bytes);
  return cudaSuccess;
}

// Like a copy of pinned memory, it touches the host's side only when the stream gets to it.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (is_capturing(stream)) return cudaErrorStreamCaptureUnsupported;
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
  *stream = &card().streams.emplace_back();
  return readiness();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return readiness();
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return readiness();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (is_capturing(stream)) return cudaErrorStreamCaptureUnsupported;
  const cudaError_t status = enqueue(stream, [] {});
  event->position = end_of_queue();
  return status;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (const cudaError_t status = readiness_to_block()) return status;
  return card().done >= event->position ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  return status == cudaErrorNotReady ? wait_until(event->position) : status;
}

// The only other streams are the two default ones, 1 and 2, which do nothing here.
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t /*event*/, unsigned /*flags*/) {
  const auto number = reinterpret_cast<std::uintptr_t>(stream);
  return is_known(stream) || number == 1 || number == 2 ? readiness() : cudaErrorInvalidValue;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  if (is_capturing(stream)) return cudaErrorIllegalState;
  stream->captured = std::make_unique<Work>();
  thread_captures = true;
  return readiness();
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!is_capturing(stream)) return cudaErrorIllegalState;
  *graph = new CUgraph_st{std::move(*std::exchange(stream->captured, nullptr))};
  thread_captures = false;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{std::make_shared<Work>(graph->work)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  ++cuda_mock_counts.graph_launches;
  cuda_mock_counts.graph_nodes += std::ssize(*executable->work);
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
