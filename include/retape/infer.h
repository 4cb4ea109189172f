// Shapes and dtypes without data, where sizes may be unknown.
#pragma once

#include <concepts>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "retape/detail/tensor_function.h"

namespace retape {

/// A number, a name that stands for the same unknown size wherever it appears, or `std::nullopt`.
struct SpecSize {
  std::optional<int64_t> value;
  std::string name;

  template <std::integral Integer>
  SpecSize(Integer size) : value(size) {}
  SpecSize(std::string name) : name(std::move(name)) {}
  SpecSize(const char* name) : name(name) {}
  SpecSize(std::nullopt_t /*unknown*/) {}

  bool operator==(const SpecSize&) const = default;
};

/// What is known about a tensor: `Spec({"batch", 784})`. `Spec(std::nullopt)` leaves the rank open.
struct Spec {
  std::optional<std::vector<SpecSize>> shape;
  Dtype dtype;

  Spec(std::initializer_list<SpecSize> shape, Dtype dtype = float32) : shape(shape), dtype(dtype) {}
  explicit Spec(std::optional<std::vector<SpecSize>> shape, Dtype dtype = float32)
      : shape(std::move(shape)), dtype(dtype) {}

  bool operator==(const Spec&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const Spec& spec);

struct Inferred {
  std::vector<Spec> inputs;  ///< As given, and refined by what the ops require of them.
  std::vector<Spec> outputs;
};

namespace detail {
Inferred infer(const TensorFunction& function, const std::vector<Spec>& specs);
}  // namespace detail

/// Runs the shape rules of `function` alone: no kernel runs, and no tensor changes. The function
/// can pass an unknown size on as `x.shape()[dim]`, where `x.size(dim)` would throw.
template <class Function, std::same_as<Spec>... Specs>
Inferred infer(Function&& function, const Specs&... specs) {
  return detail::infer(detail::over_vectors<sizeof...(Specs)>(function), {specs...});
}

}  // namespace retape
