#include "watch.h"

#include <bit>

#include "objects.h"

namespace retape::python {
namespace {

int watches = 0;  // Of all threads. The GIL protects it.
py::handle members;

/// None if it has died.
PyObject* referent(PyObject* weak) { return reinterpret_cast<PyWeakReference*>(weak)->wr_object; }

bool is_equal(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_CheckExact(a)) {
    return std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(a)) ==
           std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(b));
  }
  if (PyObject_CheckBuffer(a)) {  // One of NumPy's scalars.
    return steal(PyBytes_FromObject(a)).equal(steal(PyBytes_FromObject(b)));
  }
  return (PyLong_CheckExact(a) || PyUnicode_CheckExact(a)) &&
         PyObject_RichCompareBool(a, b, Py_EQ) == 1;
}

/// Null if the variable is unset.
PyObject* value_of(PyObject* function, PyObject* place) {
  if (PyUnicode_Check(place)) {
    return PyDict_GetItemWithError(PyFunction_GET_GLOBALS(function), place);
  }
  return PyCell_GET(PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(function), PyLong_AsSsize_t(place)));
}

/// For an entry of `retape._variables.variables`.
bool is_unchanged(PyObject* variable) {
  PyObject* function = referent(PyTuple_GET_ITEM(variable, 0));
  if (function == Py_None) return false;
  PyObject* now = value_of(function, PyTuple_GET_ITEM(variable, 1));
  PyObject* then = PyTuple_GET_ITEM(variable, 2);
  if (!now) return false;
  return PyWeakref_CheckRefExact(then) ? now != Py_None && now == referent(then)
                                       : is_equal(now, then);
}

}  // namespace

ModuleWatch::ModuleWatch() {
  const py::module_ source = py::module_::import("retape.nn._members");
  if (!members) members = py::object(source.attr("Members")).release();
  if (watches == 0) members.attr("__getattribute__") = source.attr("read_and_watch");
  ++watches;
}

ModuleWatch::~ModuleWatch() {
  if (--watches == 0 && PyObject_DelAttrString(members.ptr(), "__getattribute__") != 0) {
    PyErr_Clear();
  }
}

Variables::Variables(PyObject* function)
    : entries_(hold(
          py::module_::import("retape._variables").attr("variables")(py::handle(function)).ptr())) {
}

bool Variables::are_unchanged() const {
  return std::ranges::all_of(items_of(static_cast<PyObject*>(entries_.get())), is_unchanged);
}

bool Variables::have_lost_one() const {
  const auto is_dead = [](PyObject* x) {
    return PyWeakref_CheckRefExact(x) && referent(x) == Py_None;
  };
  return std::ranges::any_of(
      items_of(static_cast<PyObject*>(entries_.get())),
      [&](PyObject* entry) { return std::ranges::any_of(items_of(entry), is_dead); });
}

}  // namespace retape::python
