// The stream that all kernels go to, and what goes wrong on it.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <mutex>
#include <string_view>

#include "kernel/gpu.h"
#include "plugins/cuda/current_device.h"
#include "retape/error.h"

namespace retape::kernel::cuda {

using std::int64_t;

/// These throw a DeviceError.
void check(cudaError_t status);
void check(cublasStatus_t status);

/// What a check on data has found, for `synchronize` to throw.
struct Fault {
  int is_found;
  std::string_view opening;  ///< Text of the host, which the device only passes on.
  std::string_view rule;     ///< Empty for an index out of range.
  int64_t entries;
  int64_t integer;
  double real;
  Dtype dtype;
};

struct Alarm {
  int* is_raised =
      nullptr;             ///< On the device. While it is set, some kernels hold their writes back.
  Fault* fault = nullptr;  ///< In pinned memory, where the host sees it without waiting.
};

struct Runtime {
  /// What NVIDIA recommends for Hopper. With it, cuBLAS allocates nothing during a capture.
  static constexpr std::size_t blas_workspace_bytes = std::size_t{32} << 20;
  static constexpr int64_t arrival_counters = 1024;

  cudaStream_t stream = nullptr;  ///< During a capture, the capture stream.
  cublasHandle_t blas = nullptr;
  cublasLtHandle_t blas_lt = nullptr;
  void* blas_workspace = nullptr;
  unsigned* arrivals = nullptr;  ///< For `is_last_block`. Between kernels, all are zero.
  Alarm alarm;
  const std::atomic<bool>* allows_tf32 = nullptr;
};

const Runtime& runtime();
Gpu& card();

// These three must be called while holding a `Turn`.

/// The host may change its memory as soon as this returns.
void upload(void* to, const void* from, int64_t bytes);
/// A copy on the card, for the next launch to read. A capture uploads it once, and its graph keeps
/// it.
std::shared_ptr<void> upload_table(std::span<void* const> entries);
/// Follows a launch that holds its writes back while the alarm is raised. If that has gone on for
/// long, it throws the fault, since the program may never ask.
void note_guarded_writes();

/// A lock that is held while work is given to the stream. So a kernel's launches follow each other,
/// which lets all kernels share a workspace, and a capture gets no other thread's work.
class Turn {
 public:
  Turn();

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  CurrentDevice device_;
};

/// For work that can't throw a DeviceError. Such an error means that the driver has gone, or that
/// the next call fails likewise.
template <class Work>
void in_turn_if_possible(const Work& work) {
  try {
    const Turn turn;
    work();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// Scratch memory, which holds nothing from one kernel to the next.
class Workspace {
 public:
  /// A product has its own, since other kernels call it.
  enum class Of { kernel, product };

  Workspace() = default;
  explicit Workspace(int64_t bytes, Of owner = Of::kernel);

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(block_.get());
  }

 private:
  std::shared_ptr<void> block_;
};

}  // namespace retape::kernel::cuda
