// Layers, with PyTorch's defaults, initialisation and `state_dict` keys.
#pragma once

#include <optional>

#include "retape/nn/activations.h"
#include "retape/nn/functional.h"
#include "retape/nn/module.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/reduction.h"
#include "retape/ops/shape.h"

namespace retape::nn {

struct LinearOptions {
  bool bias = true;
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
};

/// `dense(x, weight, bias)`: (..., in_features) to (..., out_features).
struct Linear : Module {
  Parameter weight;  ///< (out_features, in_features)
  Parameter bias;    ///< (out_features), or undefined

  Linear(int64_t in_features, int64_t out_features, const LinearOptions& options = {});

  /// Draws weight and bias uniformly within 1 / sqrt(in_features).
  void reset_parameters() const;
  Tensor operator()(const Tensor& x) const;
  void members(Visitor& visit) override;
};

/// `bilinear(a, b, weight, bias)`.
struct Bilinear : Module {
  Parameter weight;  ///< (out_features, in1_features, in2_features)
  Parameter bias;    ///< (out_features), or undefined

  Bilinear(int64_t in1_features, int64_t in2_features, int64_t out_features,
           const LinearOptions& options = {});

  /// Draws weight and bias uniformly within 1 / sqrt(in1_features).
  void reset_parameters() const;
  Tensor operator()(const Tensor& a, const Tensor& b) const { return bilinear(a, b, weight, bias); }
  void members(Visitor& visit) override;
};

/// `dropout` while the module is training.
struct Dropout : Module {
  Cell<double> p;

  explicit Dropout(double p = 0.5);

  Tensor operator()(const Tensor& x) const { return dropout(x, {.p = p, .training = training()}); }
};

/// A layer that applies another kind of dropout, `drop`, while it is training.
template <Tensor (*drop)(const Tensor&, const DropoutOptions&)>
struct Dropping : Module {
  Cell<double> p;

  explicit Dropping(double p = 0.5) : p(Dropout(p).p) {}

  Tensor operator()(const Tensor& x) const { return drop(x, {.p = p, .training = training()}); }
};

using Dropout1d = Dropping<dropout1d>;
using Dropout2d = Dropping<dropout2d>;
using Dropout3d = Dropping<dropout3d>;
using AlphaDropout = Dropping<alpha_dropout>;

/// A layer that returns its input.
struct Identity : Module {
  Tensor operator()(const Tensor& x) const { return x; }
};

/// The layer of `relu`.
class ReLU : public Module {
 public:
  ReLU() = default;
  explicit ReLU(const InplaceOptions& options) : inplace_(options.inplace) {}
  Tensor operator()(const Tensor& x) const { return inplace_ ? x.relu_() : relu(x); }

 private:
  bool inplace_ = false;
};

/// The layer of `tanh`.
struct Tanh : Module {
  Tensor operator()(const Tensor& x) const { return tanh(x); }
};

/// The layer of `sigmoid`.
struct Sigmoid : Module {
  Tensor operator()(const Tensor& x) const { return sigmoid(x); }
};

/// The layer of `softmax`.
class Softmax : public Module {
 public:
  explicit Softmax(int64_t dim) : dim_(dim) {}
  Tensor operator()(const Tensor& x) const { return softmax(x, dim_); }

 private:
  int64_t dim_;
};

/// The layer of `log_softmax`.
class LogSoftmax : public Module {
 public:
  explicit LogSoftmax(int64_t dim) : dim_(dim) {}
  Tensor operator()(const Tensor& x) const { return log_softmax(x, dim_); }

 private:
  int64_t dim_;
};

/// The layer of `flatten`, which by default keeps the batch axis.
class Flatten : public Module {
 public:
  explicit Flatten(int64_t start_dim = 1, int64_t end_dim = -1)
      : start_dim_(start_dim), end_dim_(end_dim) {}
  Tensor operator()(const Tensor& x) const { return flatten(x, start_dim_, end_dim_); }

 private:
  int64_t start_dim_;
  int64_t end_dim_;
};

/// The layer of `unflatten`.
class Unflatten : public Module {
 public:
  Unflatten(int64_t dim, const Shape& sizes) : dim_(dim), sizes_(sizes) {}
  Tensor operator()(const Tensor& x) const { return unflatten(x, dim_, sizes_); }

 private:
  int64_t dim_;
  Shape sizes_;
};

}  // namespace retape::nn
