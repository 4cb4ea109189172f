// The layers of the functions in `retape/ops/activations.h`.
#pragma once

#include <optional>

#include "retape/nn/module.h"
#include "retape/ops/activations.h"

namespace retape::nn {

/// A layer that calls `function` with the options that it was given.
template <class Options, Tensor (*function)(const Tensor&, const Options&)>
class Activation : public Module {
 public:
  Activation() = default;
  explicit Activation(const Options& options) : options_(options) {}
  Tensor operator()(const Tensor& x) const { return function(x, options_); }

 private:
  Options options_;
};

/// The layer of `leaky_relu`.
struct LeakyReLU : Activation<LeakyReluOptions, leaky_relu> {
  using Activation::Activation;
};

/// The layer of `elu`.
struct ELU : Activation<EluOptions, elu> {
  using Activation::Activation;
};

/// The layer of `gelu`.
struct GELU : Activation<GeluOptions, gelu> {
  using Activation::Activation;
};

/// The layer of `silu`.
struct SiLU : Activation<InplaceOptions, silu> {
  using Activation::Activation;
};

/// The layer of `softplus`.
struct Softplus : Activation<SoftplusOptions, softplus> {
  using Activation::Activation;
};

/// The layer of `hardtanh`.
struct Hardtanh : Activation<HardtanhOptions, hardtanh> {
  using Activation::Activation;
};

/// The layer of `relu6`.
struct ReLU6 : Activation<InplaceOptions, relu6> {
  using Activation::Activation;
};

/// The layer of `logsigmoid`.
struct LogSigmoid : Module {
  Tensor operator()(const Tensor& x) const { return logsigmoid(x); }
};

/// The layer of `celu`.
struct CELU : Activation<EluOptions, celu> {
  using Activation::Activation;
};

/// The layer of `selu`.
struct SELU : Activation<InplaceOptions, selu> {
  using Activation::Activation;
};

/// The layer of `mish`.
struct Mish : Activation<InplaceOptions, mish> {
  using Activation::Activation;
};

/// The layer of `hardsigmoid`.
struct Hardsigmoid : Activation<InplaceOptions, hardsigmoid> {
  using Activation::Activation;
};

/// The layer of `hardswish`.
struct Hardswish : Activation<InplaceOptions, hardswish> {
  using Activation::Activation;
};

/// The layer of `hardshrink`.
struct Hardshrink : Activation<ShrinkOptions, hardshrink> {
  using Activation::Activation;
};

/// The layer of `softshrink`.
struct Softshrink : Activation<ShrinkOptions, softshrink> {
  using Activation::Activation;
};

/// The layer of `glu`.
struct GLU : Activation<GluOptions, glu> {
  using Activation::Activation;
};

/// The layer of `softsign`.
struct Softsign : Module {
  Tensor operator()(const Tensor& x) const { return softsign(x); }
};

/// The layer of `tanhshrink`.
struct Tanhshrink : Module {
  Tensor operator()(const Tensor& x) const { return tanhshrink(x); }
};

/// The layer of `softmin`.
class Softmin : public Module {
 public:
  explicit Softmin(int64_t dim) : dim_(dim) {}
  Tensor operator()(const Tensor& x) const { return softmin(x, dim_); }

 private:
  int64_t dim_;
};

/// The layer of `threshold`.
class Threshold : public Module {
 public:
  Threshold(Scalar threshold, Scalar value, const InplaceOptions& options = {})
      : threshold_(threshold), value_(value), options_(options) {}
  Tensor operator()(const Tensor& x) const { return threshold(x, threshold_, value_, options_); }

 private:
  Scalar threshold_;
  Scalar value_;
  InplaceOptions options_;
};

struct PReLUOptions {
  double init = 0.25;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// `prelu` with slopes that start at `init`.
class PReLU : public Module {
 public:
  Parameter weight;

  explicit PReLU(int64_t num_parameters = 1, const PReLUOptions& options = {});

  void reset_parameters() const { weight.detach().fill_(init_); }
  Tensor operator()(const Tensor& x) const { return prelu(x, weight); }
  void members(Visitor& visit) override { visit("weight", weight); }

 private:
  double init_;
};

}  // namespace retape::nn
