// How a step hands its loss and its metrics to the loop.
#pragma once

#include <functional>
#include <vector>

#include "retape/tensor.h"

namespace retape::train {

/// A mean, and how much it counts among others.
struct Mean {
  double value = 0;
  double weight = 0;
};

/// A step measures its loss here before it updates anything. It only writes tensors, so a compiled
/// step does so on every call.
class LossWatch {
 public:
  LossWatch(Device device, int64_t metrics);

  /// Calls `function`, and keeps and returns its result. Place 0 is the loss, which must be finite,
  /// and the metrics follow.
  Tensor operator()(int64_t place, const std::function<Tensor()>& function) const;

  /// The latest loss, finite or not.
  double loss() const { return values_[0].item<double>(); }
  /// The latest loss and metrics. The weight is the divisor of the mean if one of our losses took
  /// it, and otherwise the size of the target.
  std::vector<Mean> means(const Tensor& target) const;

 private:
  std::vector<Tensor> values_;
  std::vector<Tensor> divisors_;
};

}  // namespace retape::train
