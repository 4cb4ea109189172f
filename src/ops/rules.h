// What the batch rules and the forward rules of ops share.
#pragma once

#include "dispatch/apply.h"

namespace retape {

namespace func {
enum class Randomness;
}

/// What a batch rule sees: an op's inputs for all examples. It gives results with the batch axis
/// first. Undefined inputs stay so in all of these forms.
struct Batch {
  int64_t size;
  func::Randomness randomness;
  /// With the batch axis first, or else shared by all examples.
  Tensors inputs;
  std::vector<bool> is_batched;

  const Tensor& operator[](int input) const { return inputs[input]; }
  /// The rank of one example.
  int64_t rank(int input) const { return inputs[input].dim() - (is_batched[input] ? 1 : 0); }

  /// With the batch axis, which a shared input gets by broadcasting.
  Tensor full(int input) const;
  Tensors all_full() const;
  /// For broadcasting: a batched input's examples get leading axes of size 1, up to `rank`.
  Tensor aligned(int input, int64_t rank) const;
  /// With the batch axis merged into an axis of the examples, as its outer part.
  Tensor folded(int input, int64_t axis = 0) const;
  /// Undoes that, for a result whose examples have the size `each` on that axis.
  Tensor unfolded(const Tensor& result, int64_t axis, int64_t each) const;

  /// The shape of all examples, from that of one.
  Shape of_all(Shape shape) const {
    shape.insert(0, size);
    return shape;
  }
};

/// The sum of two terms, of which an undefined one is zero.
Tensor plus(const Tensor& a, const Tensor& b);

/// An input's tangent, or zeros.
Tensor tangent_or_zeros(const Forward& forward, int input);

}  // namespace retape
