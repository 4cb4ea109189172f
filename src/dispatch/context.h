// The modes of the calling thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "retape/device.h"
#include "retape/dtype.h"

namespace retape {

class Interpreter;
class Profiler;
class Queue;
class Recorder;

/// The dtype of products, for each kind of device on which autocast is on.
struct AutocastModes {
  std::optional<Dtype> on_host;
  std::optional<Dtype> on_gpu;

  std::optional<Dtype>& of(Device device) {
    return device == cpu || device == meta ? on_host : on_gpu;
  }
  bool operator==(const AutocastModes&) const = default;
};

/// What `compile` learns from a call that runs the function's own code.
struct Observation {
  /// Why the call can't be replayed, or empty if it can.
  std::string_view obstacle;
  bool forbids_reads = false;
};

struct Context {
  bool grad_enabled = true;
  AutocastModes autocast = {};
  /// The innermost active transform.
  Interpreter* interpreter = nullptr;
  /// Only shape rules run: new tensors are on the meta device, and nothing is written.
  bool inferring = false;
  /// Each op's results are searched for NaN.
  bool detects_anomalies = false;
  /// While a step is recorded, kernels go here and don't run.
  Recorder* recorder = nullptr;
  /// In a deferred call of a compiled function, kernels are queued here.
  Queue* queue = nullptr;
  Observation* observation = nullptr;
  /// A checkpoint is recomputing its forward pass.
  bool recomputing = false;
  /// Roughly the nanoseconds that this thread's kernels have cost, dispatch included.
  std::int64_t work = 0;
  Profiler* profiler = nullptr;
};

extern constinit thread_local Context context;

/// Sets a variable, and restores it at the end of the scope.
template <class T>
class [[nodiscard]] Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

/// Turns autocast off for a scope.
struct [[nodiscard]] WithoutAutocast {
  Scoped<AutocastModes> modes{context.autocast, {}};
};

/// For one-time work, such as creating an optimizer's moments: ops in this scope run for real, and
/// are not recorded, traced or transformed.
struct [[nodiscard]] Unrecorded {
  Scoped<Recorder*> recorder{context.recorder, nullptr};
  Scoped<Observation*> observation{context.observation, nullptr};
  Scoped<bool> inferring{context.inferring, false};
  Scoped<Interpreter*> interpreter{context.interpreter, nullptr};
};

/// Declares a side effect that a replay would skip, so that the compiled function keeps running its
/// own code. `reason` is a literal such as "it saves a file". During a recording this throws a
/// CompileError, which `compile` catches.
void block_replay(std::string_view reason);

}  // namespace retape
