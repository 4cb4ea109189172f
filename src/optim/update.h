// Shared code for the optimizers that are written with ops, which a plan fuses.
#pragma once

#include "retape/optim.h"

namespace retape::optim {

/// Where the weight decay goes: into the gradient, or straight to the parameter.
enum class Decay { none, coupled, decoupled };

/// One step of parameters of one dtype and device. float16 and bfloat16 are computed in float32,
/// complex numbers as pairs of real ones, and on a GPU nothing changes after a check on data has
/// failed.
class Update {
 public:
  Update(const ParamGroup& group, const std::vector<Tensor>& parameters,
         Decay decay = Decay::coupled);

  /// In the dtype of the step.
  Tensor rounded(const Tensor& x) const { return x.to(dtype_); }
  Tensor setting(std::string_view name) const;
  /// 1 - setting. It subtracts before it rounds, or 1 - 0.9999 would lose most of its digits.
  Tensor one_minus(std::string_view name) const;

  /// The gradient to descend along, with a coupled weight decay in it.
  Tensor gradient_of(const Tensor& parameter) const;
  /// Subtracts the change, and a decoupled weight decay.
  void descend(const Tensor& parameter, Tensor change) const;

  // These return the new value.
  const Tensor& count(const Tensor& step) const;
  Tensor store(const Tensor& state, Tensor value) const;
  /// Also flushes subnormals to zero: a moment that decays into them would slow every later step.
  Tensor store_moment(const Tensor& moment, const Tensor& value) const;
  /// Moves an exponential moving average toward `value` by `rate`, and stores it as a moment.
  Tensor average(const Tensor& moment, const Tensor& value, const Tensor& rate) const;

 private:
  const ParamGroup& group_;
  Dtype dtype_;
  Decay decay_;
  Tensor decay_factor_;
  Tensor checks_passed_;
};

/// The group, if none of its settings is negative and its betas are below 1.
ParamGroup checked(std::string_view optimizer, ParamGroup group);

}  // namespace retape::optim
