// One type for functions of any number of tensors. Not part of the API.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "retape/tensor.h"

namespace retape::detail {

using TensorFunction = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

/// Borrows `function`, which takes a vector of tensors or else `count` separate ones, and returns a
/// tensor or a vector of them.
template <std::size_t count, class Function>
TensorFunction over_vectors(Function& function) {
  return [&function](const std::vector<Tensor>& inputs) -> std::vector<Tensor> {
    return [&]<std::size_t... i>(std::index_sequence<i...>)->std::vector<Tensor> {
      if constexpr (std::is_invocable_v<Function&, decltype(inputs[i])...>) {
        return {function(inputs[i]...)};
      } else {
        return {function(inputs)};
      }
    }
    (std::make_index_sequence<count>());
  };
}

}  // namespace retape::detail
