// What the embedding language does for us: show warnings, and let its other threads run.
#pragma once

#include <mutex>
#include <string>

namespace retape {

struct Host {
  /// May throw, as Python does when warnings are errors.
  void (*warn)(const std::string& text);
  /// Called around long work that touches nothing but tensor data.
  void* (*leave)();
  void (*enter)(void* token);
  /// The line of the user's program that is running, as "file:line", or nothing.
  std::string (*caller)();
  /// Throws if the user has asked the program to stop, as with Ctrl-C.
  void (*check_interrupt)();
};

/// By default, warnings go to standard error.
Host& host();

inline void warn(const std::string& text) { host().warn(text); }

/// Lets the host's other threads run for its lifetime, if the work is long enough to be worth it.
class OutsideHost {
 public:
  explicit OutsideHost(bool worth_it) : token_(worth_it ? host().leave() : nullptr) {}
  OutsideHost(const OutsideHost&) = delete;
  OutsideHost& operator=(const OutsideHost&) = delete;
  ~OutsideHost() {
    if (token_) host().enter(token_);
  }

 private:
  void* token_;
};

/// Locks the mutex, and releases the host's lock (Python's GIL) while it waits. The mutex's owner
/// may need that lock, so waiting with it could deadlock.
inline std::unique_lock<std::mutex> lock_outside_host(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) {
    const OutsideHost outside(true);
    lock.lock();
  }
  return lock;
}

}  // namespace retape
