// One type for functions of any number of tensors. Not part of the API.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "retape/tensor.h"

namespace retape::detail {

using TensorFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

template <class Function, std::size_t... i>
std::vector<Tensor> call_on(Function& function, const std::vector<Tensor>& inputs,
                            std::index_sequence<i...> /*positions*/) {
  if constexpr (std::is_invocable_v<Function&, decltype(inputs[i])...>) {
    return {function(inputs[i]...)};
  } else {
    return {function(inputs)};
  }
}

/// Borrows `function`, which takes a vector of tensors or else `count` separate ones, and returns a
/// tensor or a vector of them.
template <std::size_t count, class Function>
TensorFunction over_vectors(Function& function) {
  return [&function](const std::vector<Tensor>& inputs) {
    return call_on(function, inputs, std::make_index_sequence<count>());
  };
}

}  // namespace retape::detail
