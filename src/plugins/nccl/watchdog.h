// A limit on exchanges that have begun, which NCCL itself would wait for without end.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "plugins/cuda/current_device.h"
#include "retape/error.h"

namespace retape::kernel::nccl {

/// It ends the process when an exchange is overdue. To abort only the exchange would let the
/// kernels behind it go on with its unfinished result. It is never destroyed.
class Watchdog {
 public:
  Watchdog(int device, cuda::CurrentDevice::Check check) : device_(device), check_(check) {
    std::thread([this] { watch(); }).detach();
  }

  /// Both `call` and the work that it gives to `stream` must end within `patience`.
  template <class Call>
  void guard(std::chrono::milliseconds patience, cudaStream_t stream, const Call& call) {
    const Limit limit{Clock::now(), patience};
    set_call(limit);
    try {
      call();
    } catch (...) {
      set_call({});
      throw;
    }
    set_call({});
    cudaEvent_t end = nullptr;
    check_(cudaEventCreateWithFlags(&end, cudaEventDisableTiming));
    check_(cudaEventRecord(end, stream));
    const std::lock_guard lock(mutex_);
    running_.push_back({limit, end});
  }

  /// After this it makes no call to CUDA, which may then shut down.
  void forget_all() {
    const std::lock_guard lock(mutex_);
    running_.clear();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Limit {
    Clock::time_point start;
    std::chrono::milliseconds patience;
  };
  struct Running {
    Limit limit;
    cudaEvent_t end;
  };

  void set_call(std::optional<Limit> limit) {
    const std::lock_guard lock(mutex_);
    call_ = limit;
  }

  static void enforce(const Limit& limit) {
    if (duration_cast<std::chrono::milliseconds>(Clock::now() - limit.start) <= limit.patience)
      return;
    std::fprintf(stderr, "retape: an exchange over NCCL has not ended in %g s, so the job ends\n",
                 std::chrono::duration<double>(limit.patience).count());
    std::_Exit(EXIT_FAILURE);
  }

  void drop_finished() {
    try {
      const cuda::CurrentDevice current(device_, check_);
      while (!running_.empty() && cudaEventQuery(running_.front().end) != cudaErrorNotReady) {
        check_(cudaEventDestroy(running_.front().end));
        running_.pop_front();
      }
    } catch (const DeviceError&) {  // The program's next call fails likewise.
      running_.clear();
    }
  }

  [[noreturn]] void watch() {
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      const std::lock_guard lock(mutex_);
      if (!running_.empty()) drop_finished();
      if (!running_.empty()) enforce(running_.front().limit);
      if (call_) enforce(*call_);
    }
  }

  int device_;
  cuda::CurrentDevice::Check check_;
  std::mutex mutex_;
  std::optional<Limit> call_;
  std::deque<Running> running_;
};

}  // namespace retape::kernel::nccl
