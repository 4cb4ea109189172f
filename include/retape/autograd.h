// The backward pass, and the switch that keeps ops off the tape.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "retape/tensor.h"

namespace retape {

/// Whether ops on this thread are recorded on the tape. Each thread starts with recording on.
bool is_grad_enabled();
/// Turns recording on the tape on or off, for this thread.
void set_grad_enabled(bool enabled);

/// Sets this thread's grad mode for its lifetime.
class [[nodiscard]] GradMode {
 public:
  explicit GradMode(bool enabled) : before_(is_grad_enabled()) { set_grad_enabled(enabled); }
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;
  ~GradMode() { set_grad_enabled(before_); }

 private:
  bool before_;
};

/// For its lifetime, ops on this thread stay off the tape.
struct [[nodiscard]] NoGrad : GradMode {
  NoGrad() : GradMode(false) {}
};

/// For its lifetime, ops on this thread go on the tape, even inside a `NoGrad`.
struct [[nodiscard]] EnableGrad : GradMode {
  EnableGrad() : GradMode(true) {}
};

/// The result of `Tensor::register_hook`. The hook stays until `remove`, even after the handle is
/// destroyed.
class HookHandle {
 public:
  explicit HookHandle(std::weak_ptr<std::function<Tensor(const Tensor&)>> hook)
      : hook_(std::move(hook)) {}

  void remove() const {
    if (const auto hook = hook_.lock()) *hook = nullptr;
  }

 private:
  std::weak_ptr<std::function<Tensor(const Tensor&)>> hook_;
};

/// For `Tensor::backward`.
struct BackwardOptions {
  Tensor gradient = {};  ///< The gradient of the tensor itself. A scalar needs none.
  /// Allow another pass. By default it is `create_graph`.
  std::optional<bool> retain_graph = {};
  bool create_graph = false;        ///< Put the pass on the tape, for higher derivatives.
  std::vector<Tensor> inputs = {};  ///< If any, only these collect a gradient.
};

namespace autograd {

struct BackwardOptions {
  std::vector<Tensor> grad_tensors = {};  ///< One for each tensor. Scalars need none.
  std::optional<bool> retain_graph = {};
  bool create_graph = false;
  std::vector<Tensor> inputs = {};
};

/// `Tensor::backward` for several tensors in one pass. A pass that throws changes no `grad()`.
void backward(const std::vector<Tensor>& tensors, const BackwardOptions& options = {});

struct GradOptions {
  std::vector<Tensor> grad_outputs = {};  ///< One for each output. Scalars need none.
  std::optional<bool> retain_graph = {};
  bool create_graph = false;
  /// An input that no output depends on gets an undefined tensor, not an error.
  bool allow_unused = false;
  bool materialize_grads = false;  ///< Such an input gets zeros.
};

/// The gradient of the outputs' sum for each input. It changes no leaf's `grad()`.
std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                         const GradOptions& options = {});

/// Whether anomaly detection is on for this thread, so that the first op that gives a NaN is an
/// error.
bool is_anomaly_enabled();
/// While this is on for a thread, the first op that gives a NaN, forward or backward, throws an
/// AutogradError that names the op. It is slow, and compiled functions run eagerly under it.
void set_detect_anomaly(bool enabled);

/// Turns anomaly detection on for its lifetime.
class [[nodiscard]] DetectAnomaly {
 public:
  DetectAnomaly() { set_detect_anomaly(true); }
  DetectAnomaly(const DetectAnomaly&) = delete;
  DetectAnomaly& operator=(const DetectAnomaly&) = delete;
  ~DetectAnomaly() { set_detect_anomaly(before_); }

 private:
  bool before_ = is_anomaly_enabled();
};

}  // namespace autograd
}  // namespace retape
