// A C++ class as a Python class, whose methods never run without their object.
#pragma once

#include "objects.h"

namespace retape::python {

/// A plain `py::class_` would run a method on raw memory after `__new__` without `__init__`, and a
/// member function on a null pointer for `Class.method(None)`.
template <class T, class... Holder>
class Class : private py::class_<T, Holder...> {
  using Base = py::class_<T, Holder...>;

 public:
  template <class... Documentation>
  Class(py::handle module, const char* name, Documentation... documentation)
      : Base(module, name, documentation...) {
    // pybind11 calls this only to get that raw memory.
    py::detail::get_type_info(typeid(T))->operator_new = [](std::size_t /*bytes*/) -> void* {
      throw_python(PyExc_TypeError, text_of(py::type::of<T>().attr("__name__")) +
                                        ": the object was made without a call of __init__");
    };
  }

  template <class Function, class... Names>
  Class& def(const char* name, Function function, const Names&... names) {
    Base::def(name, on_reference(function), names...);
    return *this;
  }

  /// For `py::init` and `py::pickle`.
  template <class Maker, class... Names>
  Class& make(Maker maker, const Names&... names) {
    Base::def(std::move(maker), names...);
    return *this;
  }

 private:
  template <class Function>
  static Function on_reference(Function function) {
    return function;
  }
  template <class Result, class Owner, class... Arguments>
  static auto on_reference(Result (Owner::*member)(Arguments...)) {
    return [member](T& self, Arguments... rest) -> Result { return (self.*member)(rest...); };
  }
  template <class Result, class Owner, class... Arguments>
  static auto on_reference(Result (Owner::*member)(Arguments...) const) {
    return [member](const T& self, Arguments... rest) -> Result { return (self.*member)(rest...); };
  }
};

}  // namespace retape::python
