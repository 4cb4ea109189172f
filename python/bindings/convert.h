// Arguments and results, between Python and C++.
//
// `Convert<T>` has up to four members. `name` is the annotation, `accepts` checks an argument's
// type, `from` converts one that was accepted, and `to` makes a new reference from a result.
// `result_name` stands in for `name` where a result has a narrower type than an argument.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interpreter.h"
#include "retape/random.h"
#include "retape/state_dict.h"
#include "tensor_object.h"

namespace retape::python {

template <class T>
struct Convert;

/// A tensor or None, which is the undefined tensor.
struct OptionalTensor : Tensor {
  OptionalTensor(Tensor tensor = {}) : Tensor(std::move(tensor)) {}
};

/// The size of an axis as a result. Under `infer` it may be unknown.
struct AxisSize {
  int64_t size;
};

/// Any object: a borrowed reference as an argument, and a new reference as a result.
template <>
struct Convert<PyObject*> {
  static std::string name() { return "Any"; }
  static bool accepts(PyObject* /*object*/) { return true; }
  static PyObject* from(PyObject* object) { return object; }
  static PyObject* to(PyObject* object) { return object; }
};

template <>
struct Convert<void> {
  static std::string name() { return "None"; }
};

template <>
struct Convert<Tensor> {
  static std::string name() { return "Tensor"; }
  static bool accepts(PyObject* object) { return is_tensor(object); }
  static const Tensor& from(PyObject* object) { return unwrap(object); }
  static PyObject* to(Tensor tensor) { return wrap(std::move(tensor)); }
};

template <>
struct Convert<OptionalTensor> : Convert<Tensor> {
  static std::string name() { return "Tensor | None"; }
  static bool accepts(PyObject* object) { return object == Py_None || is_tensor(object); }
  static OptionalTensor from(PyObject* object) {
    return object == Py_None ? Tensor() : unwrap(object);
  }
};

template <>
struct Convert<bool> {
  static std::string name() { return "bool"; }
  static bool accepts(PyObject* object);
  static bool from(PyObject* object) { return PyObject_IsTrue(object) == 1; }
  static PyObject* to(bool flag) { return Py_NewRef(flag ? Py_True : Py_False); }
};

/// Also a NumPy integer, an integer tensor with one element, or an unknown size.
template <>
struct Convert<int64_t> {
  static std::string name() { return "int"; }
  static bool accepts(PyObject* object);
  static int64_t from(PyObject* object);
  static PyObject* to(int64_t integer) { return checked(PyLong_FromLongLong(integer)); }
};

template <>
struct Convert<AxisSize> {
  static std::string name() { return "int"; }
  static PyObject* to(AxisSize axis);
};

/// A number of Python or NumPy, or a tensor without axes that is off the tape.
template <>
struct Convert<Scalar> {
  static std::string name() { return "Number"; }
  static std::string result_name() { return "Any"; }
  static bool accepts(PyObject* object);
  static Scalar from(PyObject* object);
  static PyObject* to(Scalar number);
};

template <>
struct Convert<double> {
  static std::string name() { return "float"; }
  static bool accepts(PyObject* object);
  static double from(PyObject* object) { return Convert<Scalar>::from(object).to<double>(); }
  static PyObject* to(double real) { return checked(PyFloat_FromDouble(real)); }
};

template <>
struct Convert<TensorOrScalar> {
  static std::string name() { return "Tensor | Number"; }
  static bool accepts(PyObject* object);
  static TensorOrScalar from(PyObject* object);
};

template <>
struct Convert<std::string> {
  static std::string name() { return "str"; }
  static bool accepts(PyObject* object) { return PyUnicode_Check(object) != 0; }
  static std::string from(PyObject* object);
  static PyObject* to(std::string_view text);
};

template <>
struct Convert<std::string_view> : Convert<std::string> {};

/// Also Python's `bool`, `int`, `float` and `complex`, which stand for its own widths.
template <>
struct Convert<Dtype> {
  static std::string name() { return "dtype"; }
  static bool accepts(PyObject* object);
  static Dtype from(PyObject* object);
  static PyObject* to(Dtype dtype);
};

template <>
struct Convert<Device> {
  static std::string name() { return "device | str"; }
  static std::string result_name() { return "device"; }
  static bool accepts(PyObject* object);
  static Device from(PyObject* object);
  static PyObject* to(Device device);
};

/// None and `preserve_format` ask for no format.
using Format = std::optional<MemoryFormat>;

template <>
struct Convert<Format> {
  static std::string name() { return "memory_format | None"; }
  static bool accepts(PyObject* object) {
    return object == Py_None || Py_IS_TYPE(object, classes.memory_format);
  }
  static Format from(PyObject* object);
};

/// A tensor that has just been made, in that format. A leaf stays a leaf.
Tensor in_format(const Tensor& made, Format format);

template <>
struct Convert<Shape> {
  static std::string name() { return "int | Sequence[int]"; }
  static std::string result_name() { return "Size"; }
  static bool accepts(PyObject* object);
  static Shape from(PyObject* object);
  static PyObject* to(const Shape& shape);
};

/// None means all axes.
template <>
struct Convert<Dims> {
  static std::string name() { return "int | Sequence[int] | None"; }
  static bool accepts(PyObject* object) {
    return object == Py_None || Convert<Shape>::accepts(object);
  }
  static Dims from(PyObject* object) {
    return object == Py_None ? Shape() : Convert<Shape>::from(object);
  }
};

template <>
struct Convert<Generator> {
  static std::string name() { return "Generator"; }
  static bool accepts(PyObject* object);
  static Generator from(PyObject* object);
  static PyObject* to(const Generator& generator);
};

template <>
struct Convert<StateDict> {
  static std::string name() { return "dict[str, Tensor]"; }
  static bool accepts(PyObject* object) { return PyDict_Check(object) != 0; }
  static StateDict from(PyObject* object);
  static PyObject* to(const StateDict& state);
};

template <class T>
std::string result_name() {
  if constexpr (requires { Convert<T>::result_name(); }) {
    return Convert<T>::result_name();
  } else {
    return Convert<T>::name();
  }
}

template <class T>
struct Convert<std::optional<T>> {
  static std::string name() { return Convert<T>::name() + " | None"; }
  static bool accepts(PyObject* object) { return object == Py_None || Convert<T>::accepts(object); }
  static std::optional<T> from(PyObject* object) {
    if (object == Py_None) return std::nullopt;
    return Convert<T>::from(object);
  }
  static PyObject* to(const std::optional<T>& value) {
    return value ? Convert<T>::to(*value) : Py_NewRef(Py_None);
  }
};

inline bool is_list_or_tuple(PyObject* object) {
  return PyList_Check(object) || PyTuple_Check(object);
}

/// The items of a list or a tuple.
inline std::span<PyObject* const> items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence),
          static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence))};
}

/// A list or a tuple as an argument, and a tuple as a result.
template <class T>
struct Convert<std::vector<T>> {
  static std::string name() { return "Sequence[" + Convert<T>::name() + "]"; }
  static std::string result_name() { return "tuple[" + python::result_name<T>() + ", ...]"; }
  static bool accepts(PyObject* object) {
    return is_list_or_tuple(object) && std::ranges::all_of(items_of(object), Convert<T>::accepts);
  }
  static std::vector<T> from(PyObject* object) {
    std::vector<T> values;
    for (PyObject* item : items_of(object)) values.push_back(Convert<T>::from(item));
    return values;
  }
  static PyObject* to(const std::vector<T>& values) {
    PyObject* tuple = checked(PyTuple_New(std::ssize(values)));
    Py_ssize_t position = 0;
    for (const T& value : values) PyTuple_SET_ITEM(tuple, position++, Convert<T>::to(value));
    return tuple;
  }
};

/// Converts an object that no signature has checked. The error opens with `what`.
template <class T>
decltype(auto) expect(PyObject* object, std::string_view what) {
  if (!Convert<T>::accepts(object)) {
    throw_python(PyExc_TypeError, std::string(what) + " must be " + Convert<T>::name() + ", not " +
                                      type_name(object));
  }
  return Convert<T>::from(object);
}

/// The place of a string among `names`.
std::size_t place_among(PyObject* object, std::string_view what,
                        std::initializer_list<std::string_view> names);

/// The same as a member of an enum whose names these are, in its order.
template <class Enum>
Enum one_of(PyObject* object, std::string_view what,
            std::initializer_list<std::string_view> names) {
  return static_cast<Enum>(place_among(object, what, names));
}

/// An instance of the class `type` of `retape.return_types`.
PyObject* named_tuple(const char* type, const std::vector<Tensor>& fields);

/// Whether the object is a bool, an integer or a real number, of Python or of NumPy.
bool is_number(PyObject* object);
/// Whether it is a complex number of either.
bool is_complex_number(PyObject* object);

}  // namespace retape::python
