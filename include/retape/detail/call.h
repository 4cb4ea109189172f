// One call of a compiled function, apart from the types of its language. Not part of the API.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include "retape/tensor.h"

namespace retape::detail {

/// The calling thread's cache of free blocks.
std::pmr::memory_resource* pooled_memory();

class Call {
  // Most calls fit in here, and allocate nothing.
  alignas(std::max_align_t) std::byte buffer_[1024];
  std::pmr::monotonic_buffer_resource memory_{buffer_, sizeof(buffer_), pooled_memory()};

 public:
  Call() {}  // NOLINT(modernize-use-equals-default): it leaves the buffer unset.
  virtual ~Call() = default;

  /// Runs the function with `tensors` in place of `arguments`, and sets `results` and `structure`.
  /// It must keep no other reference on any tensor.
  virtual void invoke(std::span<const Tensor> tensors) = 0;

  std::pmr::memory_resource* memory() { return &memory_; }

  /// The tensors among the arguments.
  std::pmr::vector<Tensor> arguments{&memory_};
  /// Everything else about the arguments, as bytes. Another key takes another plan.
  std::pmr::string key{&memory_};

  /// The tensors in the result.
  std::pmr::vector<Tensor> results{&memory_};
  /// Everything else about the result. A replay hands back what `invoke` set while recording.
  std::shared_ptr<const void> structure;
};

/// The plans of one function. Threads may call it at once.
class PlanCache {
 public:
  explicit PlanCache(bool check);
  ~PlanCache();

  /// Fills the call's results from a plan that fits, which it records first if there is none.
  void run(Call& call);

  std::string explain() const;
  /// How often the function has been recorded.
  int64_t recordings() const;

  struct State;
  State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace retape::detail
