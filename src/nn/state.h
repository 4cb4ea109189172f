// What modules of both languages do with their tensors.
#pragma once

#include <vector>

#include "retape/nn/module.h"

namespace retape::nn {

/// How a state doesn't fit a module.
struct Mismatches : IncompatibleKeys {
  std::vector<std::string> faults = {};  ///< These are errors even without `strict`.

  /// Throws a ShapeError that lists them all, if there is an error among them.
  void refuse(const LoadOptions& options) const;
};

/// Copies `given` into the tensors of `own`, as `Module::load_state_dict` describes. Those that
/// are `unshaped`, the weights of lazy layers, take the size of their last axis from it. The caller
/// may have found `mismatches` of its own.
IncompatibleKeys load_state(const StateDict& own, const StateDict& given,
                            const LoadOptions& options, const std::vector<Tensor>& unshaped,
                            Mismatches mismatches = {});

/// The same for one module of several: it copies if there is no fault, and throws nothing.
Mismatches load_part(const StateDict& own, const StateDict& given,
                     const std::vector<Tensor>& unshaped);

/// The values of some tensors at one moment. Any may be undefined.
class Snapshot {
 public:
  /// Copies only the tensors that have changed since the last call.
  void take(const std::vector<Tensor>& tensors);
  /// Writes only to the tensors that have changed since.
  void restore() const;
  std::vector<Tensor> tensors() const;

 private:
  struct Kept {
    Tensor tensor;
    Tensor data;  // The original storage, in case `set_data` replaces it.
    Tensor values;
    std::uint64_t version = 0;

    bool is_in_place() const;
    bool is_current() const;
  };

  std::vector<Kept> kept_;
};

/// All of a tensor's storage, as a vector that is off the tape.
Tensor whole_storage(const Tensor& tensor);

/// `dense`, after giving a weight (units, 0) the input's width, and drawing it and the bias.
Tensor lazy_linear(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// Converts a floating tensor and its gradient, in place.
void convert(const Tensor& tensor, Dtype dtype);

/// Moves a tensor and its gradient, in place.
void move(const Tensor& tensor, Device device);

/// Tells compiled steps that `tensor`, which may be undefined, has lost its place in a module.
void note_replaced(const Tensor& tensor);

}  // namespace retape::nn
