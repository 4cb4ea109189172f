// Writes into existing tensors.
#pragma once

#include <cstdint>
#include <string_view>

#include "dispatch/node.h"

namespace retape {

/// Gives `target` the values and the history of `result`, which ops made from it since the tape's
/// sequence number was `since`.
void take_result(std::string_view name, const Tensor& target, const Tensor& result,
                 std::uint64_t since);

/// The in-place form of any op: `target` becomes `compute()`, with the right gradient.
template <class Compute>
const Tensor& in_place(std::string_view name, const Tensor& target, const Compute& compute) {
  const std::uint64_t since = Node::next_sequence();
  take_result(name, target, compute(), since);
  return target;
}

/// Throws unless each element of `target` can be written, and the tape can follow the write.
void check_writable(std::string_view name, const Tensor& target, bool is_taped);

/// `source`, or a copy of it if writing `target` element by element would change it midway.
Tensor apart_from(const Tensor& target, const Tensor& source);

/// Throws if `value` overflows `dtype`.
void check_fits(std::string_view name, Scalar value, Dtype dtype);

}  // namespace retape
