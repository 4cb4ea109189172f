// Trading time for memory in the backward pass.
#pragma once

#include <concepts>
#include <type_traits>
#include <vector>

#include "retape/detail/tensor_function.h"

namespace retape {
namespace detail {
std::vector<Tensor> checkpoint(TensorFunction function, const std::vector<Tensor>& inputs);
}

namespace utils {

/// `function(inputs...)`, a tensor or a vector of them, with the same gradients, those of the
/// parameters that it captures included. It keeps only the inputs and a copy of `function`, which
/// runs again in the backward pass, with the default generator's same random numbers.
template <class Function, std::derived_from<Tensor>... Inputs>
auto checkpoint(Function function, const Inputs&... inputs) {
  const auto kept = [function = std::move(function)](const std::vector<Tensor>& given) mutable {
    return detail::over_vectors<sizeof...(Inputs)>(function)(given);
  };
  std::vector<Tensor> outputs = detail::checkpoint(kept, {inputs...});
  if constexpr (std::is_same_v<std::invoke_result_t<Function&, const Inputs&...>, Tensor>) {
    return outputs[0];
  } else {
    return outputs;
  }
}

}  // namespace utils
}  // namespace retape
