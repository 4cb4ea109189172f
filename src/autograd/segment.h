// The part of the tape that some code has just made.
#pragma once

#include <span>
#include <vector>

#include "dispatch/node.h"

namespace retape::autograd {

struct Segment {
  /// The nodes behind `outputs` whose sequence number is `since` or more, leaves aside.
  Segment(std::span<const Tensor> outputs, std::uint64_t since);

  std::vector<const Node*> nodes;
  /// The distinct edges by which gradients leave the segment.
  std::vector<Edge> exits;
};

}  // namespace retape::autograd
