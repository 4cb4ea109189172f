// The tensors of other libraries, which users pass by mistake. PyTorch's is called Tensor too.
#pragma once

#include "objects.h"

namespace retape::python {

inline bool is_foreign_tensor(PyObject* object) {
  return !is_tensor(object) && !is_instance(object, classes.numpy_array) &&
         py::hasattr(class_object(Py_TYPE(object)), "__dlpack__");
}

/// The type of an argument that is refused. For another library's tensor it adds how to convert
/// that.
inline std::string refused_type(PyObject* object) {
  if (!is_foreign_tensor(object)) return type_name(object);
  return text_of(py::module_::import("retape.errors").attr("_type_of")(py::handle(object)));
}

/// The right side of an assignment or of an in-place operator. The error opens with `what`.
inline TensorOrScalar operand_from(PyObject* object, std::string_view what) {
  if (Convert<TensorOrScalar>::accepts(object)) return Convert<TensorOrScalar>::from(object);
  throw_python(PyExc_TypeError, std::string(what) + " must be " + Convert<TensorOrScalar>::name() +
                                    ", not " + refused_type(object));
}

}  // namespace retape::python
