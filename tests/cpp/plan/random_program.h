// Programs drawn from a seed, with views, writes in place, shared inputs and gradients.
#pragma once

#include <cstdint>
#include <vector>

#include "retape/tensor.h"

namespace retape::test {

using Tensors = std::vector<Tensor>;

/// All that a random program can change. Two worlds of one seed are equal, and share nothing.
class World {
 public:
  explicit World(std::uint32_t seed);

  /// The arguments of the next call. They may repeat, overlap, or be tensors that are captured too.
  Tensors next_arguments();

  /// The program of this world's seed. It captures the buffers and the parameters.
  Tensors run(const Tensors& arguments) const;

  /// The buffers, the parameters and their gradients.
  Tensors state() const;

 private:
  std::uint32_t seed_;
  std::uint32_t calls_ = 0;
  Shape shape_;
  Tensors buffers_;
  Tensors parameters_;
};

}  // namespace retape::test
