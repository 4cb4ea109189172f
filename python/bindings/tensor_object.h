// The Python type `Tensor`. It is written against CPython itself, since every op makes one.
#pragma once

#include <Python.h>

#include <vector>

#include "retape/tensor.h"

namespace retape::python {

struct TensorObject {
  PyObject head;
  PyObject* attributes;
  PyObject* weak_references;
  Tensor tensor;
};

extern PyTypeObject* tensor_type;

inline bool is_tensor(PyObject* object) { return PyObject_TypeCheck(object, tensor_type) != 0; }

/// The object must be a tensor.
inline const Tensor& unwrap(PyObject* object) {
  return reinterpret_cast<TensorObject*>(object)->tensor;
}

/// A new reference to the one object that stands for `tensor`, or to None if that is undefined.
/// If there is no such object yet, it is made with the given type.
PyObject* wrap(Tensor tensor, PyTypeObject* type = tensor_type);

/// Sets `tensor_type`, with the slots that the other files define.
void create_tensor_type();
std::vector<PyType_Slot> operator_slots();
std::vector<PyType_Slot> subscript_slots();
std::vector<PyType_Slot> constructor_slots();

template <class Pointee>
PyType_Slot slot(int id, Pointee* pointer) {
  return {id, reinterpret_cast<void*>(pointer)};
}

}  // namespace retape::python
