// The modes of the calling thread.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "retape/device.h"
#include "retape/dtype.h"

namespace retape {

class Recorder;
class Profiler;

/// The dtype of products, for each kind of device on which autocast is on.
struct AutocastModes {
  std::optional<Dtype> on_host;
  std::optional<Dtype> on_gpu;

  std::optional<Dtype>& of(Device device) {
    return device == cpu || device == meta ? on_host : on_gpu;
  }
  bool operator==(const AutocastModes&) const = default;
};

struct Context {
  bool grad_enabled = true;
  AutocastModes autocast = {};
  /// Only shape rules run: new tensors are on the meta device, and nothing is written.
  bool inferring = false;
  /// Each op's results are searched for NaN.
  bool detects_anomalies = false;
  /// While a step is recorded, kernels go here and don't run.
  Recorder* recorder = nullptr;
  Profiler* profiler = nullptr;
};

extern constinit thread_local Context context;

/// Gives a variable another value for its lifetime.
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

/// For what happens once, such as an optimizer's first moments: it runs now, and no plan has it.
struct [[nodiscard]] Unrecorded {
  Scoped<Recorder*> recorder{context.recorder, nullptr};
  Scoped<bool> inferring{context.inferring, false};
};

/// Throws a CompileError if a step is being recorded: "`what` can't be replayed. `way_out`".
void refuse_to_record(std::string_view what, std::string_view way_out);

}  // namespace retape
