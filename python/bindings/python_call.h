// One call of a compiled Python function.
#pragma once

#include <span>

#include "retape/detail/call.h"
#include "signature.h"
#include "tree.h"

namespace retape::python {

class PythonCall final : public detail::Call {
 public:
  /// If `has_self`, the first argument is passed on as it is: the plans are that object's own.
  PythonCall(PyObject* function, const Arguments& given, bool has_self);

  void invoke(std::span<const Tensor> tensors) override;

  /// A new reference, once the plans have filled `results`.
  PyObject* result();

 private:
  py::object call_function(const py::list& positional, const py::dict& named) const;
  void keep_result(const py::object& result);

  py::handle function_;
  py::handle self_;
  Arguments given_;
  Flattener flattener_{arguments, key, "an argument"};
};

}  // namespace retape::python
