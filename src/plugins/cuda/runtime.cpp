// The plugin's entry point: the GPU, its stream and its graphs.
#include "plugins/cuda/runtime.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/dtypes.h"
#include "core/fail.h"
#include "plugins/cuda/allocator.h"
#include "plugins/cuda/backend.h"

namespace retape::kernel::cuda {
namespace {

// Enough launches for a step to reach the `item()` at which its program expects the error.
constexpr int most_held_back = 100;

using Blocks = std::vector<std::shared_ptr<void>>;

Runtime the_runtime;

std::shared_ptr<void> shared_block(int64_t bytes) {
  return {card().allocate(bytes), [bytes](void* block) { card().free(block, bytes); }};
}

std::recursive_mutex& stream_mutex() {
  static auto& mutex = *new std::recursive_mutex;  // Tensors are freed until the process ends.
  return mutex;
}

[[noreturn]] void raise(const Fault& fault) {
  if (fault.rule.empty()) {
    fail<IndexError>(fault.opening, ' ', fault.integer, " is out of range for an axis of size ",
                     fault.entries);
  }
  const Scalar value = with_computing_type(fault.dtype, [&]<class T>(T) {
    return Scalar(std::is_floating_point_v<T> ? static_cast<T>(fault.real)
                                              : static_cast<T>(fault.integer));
  });
  fail<ValueError>(fault.opening, ": ", fault.rule, ", but one is ", value);
}

class Graph final : public Kernel {
 public:
  Graph(cudaGraph_t graph, Blocks tables) : tables_(std::move(tables)) {
    const cudaError_t status = cudaGraphInstantiateWithFlags(&graph_, graph, 0);
    check(cudaGraphDestroy(graph));
    check(status);
  }
  Graph(const Graph&) = delete;
  ~Graph() override {
    in_turn_if_possible([&] { check(cudaGraphExecDestroy(graph_)); });
  }

  void run(Pointers /*pointers*/) const override {
    const Turn turn;
    check(cudaGraphLaunch(graph_, the_runtime.stream));
    note_guarded_writes();
  }
  std::string strategy() const override { return "graph"; }

 private:
  cudaGraphExec_t graph_ = nullptr;
  Blocks tables_;
};

// For its scope, a thread that is capturing may allocate and wait, and gives work to `stream`.
class BesideCapture {
 public:
  explicit BesideCapture(cudaStream_t stream) {
    check(cudaThreadExchangeStreamCaptureMode(&mode_));
    captured_ = std::exchange(the_runtime.stream, stream);
  }
  BesideCapture(const BesideCapture&) = delete;
  ~BesideCapture() {
    the_runtime.stream = captured_;
    static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_));
  }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  cudaStream_t captured_;
};

// A program that exits with a fault still unreported must not look like a success.
void exit_on_unreported_fault() {
  try {
    in_turn_if_possible([] { card().synchronize(); });
  } catch (const Error& error) {
    std::fprintf(stderr, "retape: a check on the GPU has failed: %s\n", error.what());
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

class Card final : public Gpu {
 public:
  Card() {
    const Turn turn;
    Runtime& own = the_runtime;
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaStreamCreateWithFlags(&capture_stream_, cudaStreamNonBlocking));
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    own.arrivals = zeros<unsigned>(Runtime::arrival_counters);
    own.alarm.is_raised = zeros<int>(1);
    check(cudaHostAlloc(reinterpret_cast<void**>(&own.alarm.fault), sizeof(Fault),
                        cudaHostAllocMapped));
    *own.alarm.fault = {};

    check(cudaMalloc(&own.blas_workspace, Runtime::blas_workspace_bytes));
    check(cublasCreate(&own.blas));
    check(cublasLtCreate(&own.blas_lt));
    launch_on(stream_);
    check(cublasSetMathMode(own.blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));

    // It runs before CUDA's own handler. A child of a fork can't use the card.
    static const pid_t owner = getpid();
    constexpr auto at_exit = [](int status, void* /*argument*/) {
      if (status == 0 && getpid() == owner) exit_on_unreported_fault();
    };
    on_exit(at_exit, nullptr);
  }

  const Backend& backend() const override { return cuda::backend; }
  void* stream() const override { return stream_; }
  std::string name() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, gpu_index()));
    return properties.name;
  }

  void* allocate(int64_t bytes) override { return allocator_.allocate(bytes); }
  void free(void* block, int64_t bytes) noexcept override { allocator_.free(block, bytes); }
  MemoryUse memory_use() const override { return allocator_.use(); }
  void empty_cache() override { allocator_.empty_cache(); }

  void synchronize() override {
    const Turn turn;
    const Runtime& own = the_runtime;
    check(cudaStreamSynchronize(own.stream));
    if (!has_fault()) return;
    check(cudaMemsetAsync(own.alarm.is_raised, 0, sizeof(int), own.stream));
    held_back_ = 0;
    raise(std::exchange(*own.alarm.fault, {}));
  }

  void drain() noexcept override {
    in_turn_if_possible([] { check(cudaDeviceSynchronize()); });
  }

  // The other library knows nothing of our checks, so one that is known to have failed throws here.
  void lead(void* other) override {
    const Turn turn;
    if (has_fault()) synchronize();
    check(cudaEventRecord(event_, the_runtime.stream));
    check(cudaStreamWaitEvent(static_cast<cudaStream_t>(other), event_, 0));
  }

  Ref<Kernel> capture(const std::function<void()>& launches) override {
    const Turn turn;
    cudaGraph_t graph = nullptr;
    const auto end = [&] {
      const cudaError_t status = cudaStreamEndCapture(capture_stream_, &graph);
      launch_on(stream_);
      return status;
    };
    tables_.clear();
    try {
      launch_on(capture_stream_);
      check(cudaStreamBeginCapture(capture_stream_, cudaStreamCaptureModeThreadLocal));
      launches();
    } catch (...) {
      if (end() == cudaSuccess) check(cudaGraphDestroy(graph));
      throw;
    }
    check(end());
    return Ref<Graph>::make(graph, std::exchange(tables_, {}));
  }

  std::shared_ptr<void> upload_table(std::span<void* const> entries) {
    const auto uploaded = [&] {
      const auto bytes = static_cast<int64_t>(entries.size_bytes());
      std::shared_ptr<void> table = shared_block(bytes);
      upload(table.get(), entries.data(), bytes);
      return table;
    };
    if (!is_capturing()) return uploaded();
    const BesideCapture beside(stream_);
    return tables_.emplace_back(uploaded());
  }

  void note_guarded_writes() {
    if (!is_capturing() && has_fault() && ++held_back_ >= most_held_back) synchronize();
  }

 private:
  static bool has_fault() {
    return static_cast<const volatile int&>(the_runtime.alarm.fault->is_found) != 0;
  }
  bool is_capturing() const { return the_runtime.stream != stream_; }

  template <class T>
  T* zeros(int64_t count) const {
    void* block = nullptr;
    check(cudaMalloc(&block, count * sizeof(T)));
    check(cudaMemsetAsync(block, 0, count * sizeof(T), stream_));
    return static_cast<T*>(block);
  }

  static void launch_on(cudaStream_t stream) {
    Runtime& own = the_runtime;
    own.stream = stream;
    check(cublasSetStream(own.blas, stream));  // This resets the workspace.
    check(cublasSetWorkspace(own.blas, own.blas_workspace, Runtime::blas_workspace_bytes));
  }

  cudaStream_t stream_ = nullptr;
  // NCCL and other libraries wait on the first without taking a turn, which would spoil a capture.
  cudaStream_t capture_stream_ = nullptr;
  Blocks tables_;  // Of the graph that is being captured.
  int held_back_ = 0;
  Allocator allocator_;
  cudaEvent_t event_ = nullptr;
};

Card& the_card() {
  static Card& opened = *new Card;  // Never destroyed, since the driver may shut down first.
  return opened;
}

int count_devices() {
  int version = 0;
  check(cudaDriverGetVersion(&version));
  if (version == 0) fail<DeviceError>("cuda: there is no NVIDIA driver on this machine");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) fail<DeviceError>("cuda: the driver finds no GPU");
  check(status);
  return count;
}

Gpu& open(const std::atomic<bool>& allows_tf32) {
  the_runtime.allows_tf32 = &allows_tf32;
  return card();
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // So that no other library takes it for its own.
  if (status == cudaErrorMemoryAllocation) fail<OutOfMemoryError>("cuda: the GPU is out of memory");
  if (status == cudaErrorNoKernelImageForDevice) {
    fail<DeviceError>("cuda: the plugin has no code for the ", card().name(),
                      ". Build it with that card in CMAKE_CUDA_ARCHITECTURES.");
  }
  fail<DeviceError>("cuda: ", cudaGetErrorString(status));
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) fail<DeviceError>("cuBLAS: ", cublasGetStatusString(status));
}

const Runtime& runtime() { return the_runtime; }

Gpu& card() { return the_card(); }

std::shared_ptr<void> upload_table(std::span<void* const> entries) {
  return the_card().upload_table(entries);
}

void note_guarded_writes() { the_card().note_guarded_writes(); }

Turn::Turn() : lock_(stream_mutex()), device_(gpu_index(), check) {}

// A kernel keeps the block that it was prepared with, since a graph may hold its address.
Workspace::Workspace(int64_t bytes, Of owner) {
  struct Latest {
    std::weak_ptr<void> block;
    int64_t bytes = 0;
  };
  static auto* const blocks = new Latest[2];
  if (bytes == 0) return;
  const Turn turn;
  Latest& latest = blocks[static_cast<int>(owner)];
  if (latest.bytes >= bytes && (block_ = latest.block.lock())) return;
  block_ = shared_block(bytes);
  latest = {block_, bytes};
}

}  // namespace retape::kernel::cuda

extern "C" const void* retape_cuda_entry() {
  namespace cuda = retape::kernel::cuda;
  static const retape::kernel::CudaPlugin plugin{cuda::count_devices, cuda::open};
  return &plugin;
}
