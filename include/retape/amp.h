// Mixed precision: float32 weights, with products in float16 or bfloat16.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "retape/optim.h"

namespace retape {

struct AutocastOptions {
  std::optional<Dtype> dtype = {};  ///< By default bfloat16 on the CPU, and float16 on a GPU.
  bool enabled = true;
};

/// For its lifetime, on this thread, products of float32 tensors on that kind of device run in
/// float16 or bfloat16, while sums, losses and normalisation of 16-bit tensors give float32. Put
/// the forward pass and the loss under it. The backward pass uses the same dtypes, wherever it is
/// called.
class [[nodiscard]] Autocast {
 public:
  explicit Autocast(Device device_type, const AutocastOptions& options = {});
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  Device device_;
  std::optional<Dtype> before_;
};

/// The dtype of products on that kind of device, or nothing where autocast is off.
std::optional<Dtype> autocast_dtype(Device device_type);

namespace amp {

struct GradScalerOptions {
  double init_scale = 65536;
  double growth_factor = 2;
  double backoff_factor = 0.5;
  int64_t growth_interval = 2000;  ///< The scale grows after so many good steps in a row.
  bool enabled = true;
};

/// Scales a loss up, so that its gradients don't underflow in float16. A copy shares the state.
///
///     scaler.scale(loss).backward();
///     scaler.step(optimizer);
///     scaler.update();
///
/// All of it can be compiled. A call that is out of this order throws an AutogradError.
class GradScaler {
 public:
  explicit GradScaler(Device device = cpu, const GradScalerOptions& options = {});

  /// The loss times the current scale.
  Tensor scale(const Tensor& loss) const;
  /// Divides the gradients by the scale before `step` would, as clipping needs.
  void unscale_(const optim::Optimizer& optimizer) const;
  /// Takes the optimizer's step, unless a gradient holds an infinity or a NaN.
  void step(optim::Optimizer& optimizer) const;
  /// Lowers the scale if a step was skipped since the last call, and raises it after
  /// `growth_interval` good steps.
  void update() const;
  /// Sets the scale to `new_scale`.
  void update(double new_scale) const;

  double get_scale() const;
  bool is_enabled() const;

  /// "scale", the three settings of its growth, and "_growth_tracker" for the good steps so far. It
  /// is empty if the scaler is disabled.
  StateTree state_dict() const;
  /// Takes the settings too. If the state doesn't fit, it throws and changes nothing.
  void load_state_dict(const StateTree& state) const;

 private:
  friend detail::Internals;

  // For an optimizer of either language, known by its address.
  void unscale_(const void* optimizer, const std::vector<Tensor>& parameters) const;
  /// Gives whether the step must be skipped.
  Tensor begin_step(const void* optimizer, const std::vector<Tensor>& parameters) const;

  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace amp
}  // namespace retape
