#include "interpreter.h"

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

#include "core/host.h"
#include "dispatch/context.h"
#include "retape/error.h"
#include "retape/io.h"

namespace py = pybind11;

namespace retape::python {
namespace {

/// The name of the class in `retape.errors`.
const char* class_name(const Error& error) {
  if (dynamic_cast<const ShapeError*>(&error)) return "ShapeError";
  if (dynamic_cast<const DtypeError*>(&error)) return "DtypeError";
  if (dynamic_cast<const IndexError*>(&error)) return "IndexError";
  if (dynamic_cast<const ValueError*>(&error)) return "ValueError";
  if (dynamic_cast<const AutogradError*>(&error)) return "AutogradError";
  if (dynamic_cast<const GradcheckError*>(&error)) return "GradcheckError";
  if (dynamic_cast<const CompileError*>(&error)) return "CompileError";
  if (dynamic_cast<const OutOfMemoryError*>(&error)) return "OutOfMemoryError";
  if (dynamic_cast<const DeviceError*>(&error)) return "DeviceError";
  if (dynamic_cast<const DistributedError*>(&error)) return "DistributedError";
  if (dynamic_cast<const FileError*>(&error)) return "FileError";
  return "Error";
}

py::handle errors_module;

/// Unlike PyErr_SetString, this takes text that isn't UTF-8, such as a file's name.
void set_error(PyObject* type, const char* text) { PyErr_Format(type, "%s", text); }

PyTypeObject* import_class(const char* module, const char* name) {
  py::object found = py::module_::import(module).attr(name);
  return reinterpret_cast<PyTypeObject*>(found.release().ptr());
}

void warn_through_python(const std::string& text) {
  block_replay("an op gives a warning");
  const py::gil_scoped_acquire gil;
  if (PyErr_WarnEx(PyExc_UserWarning, text.c_str(), 1) < 0) throw_pending();
}

/// The innermost line that is not the package's own.
std::string line_of_user() {
  py::object frame =
      py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame && !frame.is_none(); frame = frame.attr("f_back")) {
    const std::string module = py::str(frame.attr("f_globals").attr("get")("__name__"));
    if (module.starts_with("retape.")) continue;
    return py::str("{}:{}").format(frame.attr("f_code").attr("co_filename"),
                                   frame.attr("f_lineno"));
  }
  return {};
}

// The last exchange between ranks comes after the interpreter has ended.
bool holds_gil() {
  if (!Py_IsInitialized()) return false;
    // PyGILState_Check says yes on any thread, once a subinterpreter has existed.
#if PY_VERSION_HEX < 0x030D0000
  const PyThreadState* current = _PyThreadState_UncheckedGet();
#else
  const PyThreadState* current = PyThreadState_GetUnchecked();
#endif
  return current && current == PyGILState_GetThisThreadState();
}

void* release_gil() { return holds_gil() ? PyEval_SaveThread() : nullptr; }

void run_signal_handlers() {
  if (holds_gil() && PyErr_CheckSignals() < 0) throw_pending();
}

void retake_gil(void* thread) {
  try {
    PyEval_RestoreThread(static_cast<PyThreadState*>(thread));
  } catch (...) {
    // At exit, Python ends a daemon thread here by unwinding it, which our caller, a destructor,
    // would turn into an abort. The thread waits for the process to end instead.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

}  // namespace

Classes classes;

void throw_pending() { throw py::error_already_set(); }

void throw_python(PyObject* type, const std::string& text) {
  set_error(type, text.c_str());
  throw_pending();
}

void set_pending(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const SystemFileError& error) {
    const auto text = py::bytes(error.what());
    const py::object made = errors_module.attr("_of_errno")(error.code.value(), text);
    PyErr_SetObject(py::type::of(made).ptr(), made.ptr());
  } catch (const Error& error) {
    set_error(py::object(errors_module.attr(class_name(error))).ptr(), error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::length_error&) {
    PyErr_NoMemory();  // A container was asked for more than any memory holds.
  } catch (const std::exception& error) {
    set_error(PyExc_RuntimeError, error.what());
  }
}

std::shared_ptr<void> hold(PyObject* object) {
  return {Py_NewRef(object), [](PyObject* held) {
            if (!Py_IsInitialized()) return;
            const PyGILState_STATE state = PyGILState_Ensure();
            Py_DECREF(held);
            PyGILState_Release(state);
          }};
}

PyTypeObject* create_type(const char* name, int bytes, unsigned flags,
                          std::vector<PyType_Slot> slots) {
  slots.push_back({});
  PyType_Spec spec{name, bytes, 0, static_cast<unsigned>(Py_TPFLAGS_DEFAULT | flags), slots.data()};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)));
}

void free_instance(PyObject* instance) {
  PyTypeObject* type = Py_TYPE(instance);
  type->tp_free(instance);
  Py_DECREF(type);
}

void attach_to_interpreter() {
  errors_module = py::module_::import("retape.errors").release();
  classes = {
      .dtype = import_class("retape._types", "dtype"),
      .device = import_class("retape._types", "device"),
      .memory_format = import_class("retape._types", "memory_format"),
      .size = import_class("retape._types", "Size"),
      .unknown_size = import_class("retape._types", "UnknownSize"),
      .stateful = import_class("retape._types", "Stateful"),
      .numpy_array = import_class("numpy", "ndarray"),
      .numpy_bool = import_class("numpy", "bool_"),
      .numpy_integer = import_class("numpy", "integer"),
      .numpy_floating = import_class("numpy", "floating"),
      .numpy_complex = import_class("numpy", "complexfloating"),
  };
  host() = {.warn = warn_through_python,
            .leave = release_gil,
            .enter = retake_gil,
            .caller = line_of_user,
            .check_interrupt = run_signal_handlers};
}

}  // namespace retape::python
