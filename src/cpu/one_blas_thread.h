// BLAS and LAPACK run inside our team of threads, and never start one of their own.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <mutex>
#include <thread>

namespace retape::kernel::cpu {

/// What CBLAS doesn't define is looked up at run time, so that any library links.
template <class Function>
Function* find_in_blas(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// Makes a fork wait for its end, since the child would inherit locks that nobody releases. A
/// thread may have only one at a time.
class NoFork {
 public:
  NoFork() {
    const std::lock_guard lock(gate);
    ++count;
  }
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork() { --count; }

 private:
  static void close() {
    gate.lock();
    while (count > 0) std::this_thread::yield();
  }
  static void open() { gate.unlock(); }

  static inline std::mutex gate;
  static inline std::atomic<int> count = 0;
  static inline const int fork_handler = pthread_atfork(close, open, open);
};

/// Holds OpenBLAS or MKL to the calling thread, and then gives its other users their setting back.
class OneBlasThread {
 public:
  OneBlasThread() {
    if (!control().set) return;
    const std::lock_guard lock(mutex);
    Hold& hold = this_hold();
    if (hold.holders++ > 0) return;
    hold.threads_before = control().get();
    control().set(1);
  }
  OneBlasThread(const OneBlasThread&) = delete;
  OneBlasThread& operator=(const OneBlasThread&) = delete;
  ~OneBlasThread() {
    if (!control().set) return;
    const std::lock_guard lock(mutex);
    Hold& hold = this_hold();
    if (--hold.holders == 0) control().set(hold.threads_before);
  }

 private:
  struct Control {
    int (*get)();
    void (*set)(int threads);
    bool is_per_thread;
  };
  struct Hold {
    int holders;
    int threads_before;
  };

  // An OpenMP build of OpenBLAS obeys the calling thread's OpenMP setting, and others a global one.
  static const Control& control() {
    static const Control found = []() -> Control {
      constexpr int openmp = 2;
      const auto threading = find_in_blas<int()>("openblas_get_parallel");
      if (threading && threading() == openmp) {
        return {find_in_blas<int()>("omp_get_max_threads"),
                find_in_blas<void(int)>("omp_set_num_threads"), true};
      }
      if (!threading) {
        return {find_in_blas<int()>("MKL_Get_Max_Threads"),
                find_in_blas<void(int)>("MKL_Set_Num_Threads"), false};
      }
      return {find_in_blas<int()>("openblas_get_num_threads"),
              find_in_blas<void(int)>("openblas_set_num_threads"), false};
    }();
    return found;
  }

  static Hold& this_hold() {
    static Hold of_process;
    thread_local Hold of_thread;
    return control().is_per_thread ? of_thread : of_process;
  }

  static inline std::mutex mutex;
  NoFork no_fork_;
};

}  // namespace retape::kernel::cpu
