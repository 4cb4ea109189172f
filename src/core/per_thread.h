// State of a thread that ops may still use in any destructor.
#pragma once

#include <pthread.h>

#include <memory>
#include <utility>
#include <vector>

namespace retape {

/// The calling thread's T, made at its first use.
///
/// A `thread_local T` would be destroyed before the user's older thread_locals and before all
/// statics, whose destructors may run ops. The destructors of pthread keys run after those of
/// thread_locals, and not at all at `exit`.
template <class T>
T& thread_own() {
  static constinit thread_local T* own = nullptr;
  if (own) return *own;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* /*value*/) { delete std::exchange(own, nullptr); });
    return made;
  }();
  own = new T;
  pthread_setspecific(key, own);
  return *own;
}

/// Scratch memory owned by a piece of work, such as a frozen model, and not by the thread running
/// it.
class Belongings {
 public:
  /// The scratch that the calling thread uses in place of its own, or null.
  static inline constinit thread_local Belongings* borrowed = nullptr;

  /// The T of this scratch, created on first use.
  template <class T>
  T& get() {
    static constinit char key = 0;
    for (const auto& [known, object] : objects_) {
      if (known == &key) return *static_cast<T*>(object.get());
    }
    return *static_cast<T*>(objects_.emplace_back(&key, std::make_shared<T>()).second.get());
  }

 private:
  std::vector<std::pair<const char*, std::shared_ptr<void>>> objects_;
};

/// A kernel's scratch: the thread's own T, or that of `Belongings::borrowed` if it is set.
template <class T>
T& per_thread() {
  return Belongings::borrowed ? Belongings::borrowed->get<T>() : thread_own<T>();
}

}  // namespace retape
