// A C++ function behind one type, which knows how to convert its arguments and its result.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "convert.h"

namespace retape::python {

/// What one parameter takes.
struct ParameterType {
  std::string (*name)();
  bool (*accepts)(PyObject*);
};

/// Spreads an options struct over several Python parameters, one for each of the given members:
///
///     template <> struct Convert<AddOptions> : Fields<&AddOptions::alpha> {};
///
/// Such a struct must be the function's last parameter.
template <auto... members>
struct Fields {
  template <class Options, class Member>
  static Member type_of(Member Options::*member);

  /// A tensor among options may be None.
  template <auto member, class Member = decltype(type_of(member))>
  using Field = Convert<std::conditional_t<std::is_same_v<Member, Tensor>, OptionalTensor, Member>>;

  static constexpr ParameterType fields[sizeof...(members)] = {
      {Field<members>::name, Field<members>::accepts}...};

  template <class Options>
  static Options from_fields(PyObject* const* values) {
    Options options;
    ((options.*members = Field<members>::from(*values++)), ...);
    return options;
  }
};

/// A function, a const method of Tensor, or a lambda without captures. The templates are
/// instantiated once for each list of types, however many ops have it.
class Callable {
 public:
  template <class Result, class... Parameters>
  Callable(Result (*function)(Parameters...)) {
    store<Result, Parameters...>(function, std::index_sequence_for<Parameters...>());
  }
  template <class Result, class... Parameters>
  Callable(Result (Tensor::*method)(Parameters...) const) {
    store<Result, Tensor, Parameters...>(method, std::index_sequence_for<Tensor, Parameters...>());
  }
  template <class Lambda>
  requires std::is_class_v<Lambda> && std::is_empty_v<Lambda> Callable(Lambda lambda)
      : Callable(+lambda) {}

  std::span<const ParameterType> parameters() const { return {parameters_, parameter_count_}; }
  std::string result_name() const { return result_name_(); }

  /// Takes one accepted value for each parameter, and returns a new reference.
  PyObject* operator()(PyObject* const* values) const { return call_(target_, values); }

  static constexpr std::size_t max_parameters = 16;

 private:
  template <class T>
  static constexpr bool has_fields = requires {
    Convert<T>::fields;
  };

  template <class T>
  static decltype(auto) load(PyObject* const* values) {
    if constexpr (has_fields<T>) {
      return Convert<T>::template from_fields<T>(values);
    } else {
      return Convert<T>::from(*values);
    }
  }

  template <class T>
  void add_parameters() {
    if constexpr (has_fields<T>) {
      for (const ParameterType& field : Convert<T>::fields) add_parameter(field);
    } else {
      add_parameter({Convert<T>::name, Convert<T>::accepts});
    }
  }
  void add_parameter(ParameterType type);

  template <class Result, class... Parameters, class Pointer, std::size_t... i>
  [[gnu::noinline]] void store(Pointer pointer, std::index_sequence<i...> /*positions*/) {
    using Value = std::remove_cvref_t<Result>;
    (add_parameters<std::remove_cvref_t<Parameters>>(), ...);
    result_name_ = python::result_name<Value>;
    static_assert(sizeof(Pointer) <= sizeof(target_));
    std::memcpy(target_, &pointer, sizeof(Pointer));
    call_ = [](const std::byte* target, [[maybe_unused]] PyObject* const* values) -> PyObject* {
      Pointer function;
      std::memcpy(&function, target, sizeof(Pointer));
      if constexpr (std::is_void_v<Result>) {
        std::invoke(function, load<std::remove_cvref_t<Parameters>>(values + i)...);
        return Py_NewRef(Py_None);
      } else {
        return Convert<Value>::to(
            std::invoke(function, load<std::remove_cvref_t<Parameters>>(values + i)...));
      }
    };
  }

  std::byte target_[sizeof(&Tensor::dim)];
  PyObject* (*call_)(const std::byte* target, PyObject* const* values);
  std::string (*result_name_)();
  ParameterType parameters_[max_parameters];
  std::size_t parameter_count_ = 0;
};

template <>
struct Convert<TensorOptions>
    : Fields<&TensorOptions::dtype, &TensorOptions::device, &TensorOptions::requires_grad> {};

template <>
struct Convert<ReduceOptions> : Fields<&ReduceOptions::keepdim, &ReduceOptions::dtype> {};

}  // namespace retape::python
