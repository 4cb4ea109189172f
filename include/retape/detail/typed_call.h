// A call of a compiled C++ function. Not part of the API.
#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>

#include "retape/detail/call.h"
#include "retape/detail/tree.h"

namespace retape::detail {

/// `out.copy_(result)`, but it neither broadcasts nor converts.
void copy_result(const Tensor& out, const Tensor& result);

template <class Callee, class... Arguments>
class TypedCall final : public Call {
  using Result = std::decay_t<std::invoke_result_t<Callee&, Arguments&...>>;

 public:
  explicit TypedCall(Callee& callee, const Arguments&... given)
      : callee_(callee), given_(given...) {
    static char instantiation = 0;  // Calls with other types must not share a plan.
    const auto add_to_key = [&](auto value) {
      key.append(reinterpret_cast<const char*>(&value), sizeof(value));
    };
    add_to_key(reinterpret_cast<std::uintptr_t>(&instantiation));
    walk(
        given_, [&](const Tensor& tensor) { arguments.push_back(tensor); }, add_to_key);
  }

  void invoke(std::span<const Tensor> tensors) override {
    std::tuple<Arguments...> inputs = given_;
    const Tensor* next = tensors.data();
    for_each_tensor(inputs, [&](Tensor& tensor) { tensor = *next++; });
    if constexpr (std::is_void_v<Result>) {
      std::apply(callee_, inputs);
    } else {
      auto result = std::make_shared<Result>(std::apply(callee_, inputs));
      for_each_tensor(*result, [&](Tensor& tensor) { results.push_back(std::move(tensor)); });
      structure = std::move(result);
    }
  }

  Result result() {
    if constexpr (!std::is_void_v<Result>) {
      Result result = *static_cast<const Result*>(structure.get());
      Tensor* next = results.data();
      for_each_tensor(result, [&](Tensor& tensor) { tensor = std::move(*next++); });
      return result;
    }
  }

 private:
  Callee& callee_;
  std::tuple<const Arguments&...> given_;
};

}  // namespace retape::detail
