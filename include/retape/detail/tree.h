// Walking nested arguments and results. Not part of the API.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <type_traits>

#include "retape/tensor.h"

namespace retape::detail {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

/// Calls `on_tensor` with each tensor in `tree`, and `on_value` with each number and each length.
template <class Tree, class OnTensor, class OnValue>
void walk(Tree& tree, const OnTensor& on_tensor, const OnValue& on_value) {
  using T = std::remove_const_t<Tree>;
  if constexpr (std::is_base_of_v<Tensor, T>) {
    on_tensor(tree);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    on_value(tree);
  } else if constexpr (is_optional<T>) {
    on_value(tree.has_value());
    if (tree) walk(*tree, on_tensor, on_value);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](auto&... parts) { (walk(parts, on_tensor, on_value), ...); }, tree);
  } else if constexpr (requires { tree.size(), tree.begin(); }) {
    on_value(tree.size());
    for (auto&& part : tree) walk(part, on_tensor, on_value);
  } else {
    static_assert(sizeof(T) == 0,
                  "a compiled function takes and returns tensors, numbers, strings, and tuples, "
                  "vectors, maps or optionals of them; let it capture anything else");
  }
}

template <class Tree, class OnTensor>
void for_each_tensor(Tree& tree, const OnTensor& on_tensor) {
  walk(tree, on_tensor, [](auto /*value*/) {});
}

}  // namespace retape::detail
