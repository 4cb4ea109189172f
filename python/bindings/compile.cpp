// What `retape.compile` returns. A replay goes from the call to the plan without a Python frame.
#include <Python.h>
#include <structmember.h>

#include "dispatch/context.h"
#include "python_call.h"
#include "table.h"

namespace retape::python {
namespace {

struct CompiledObject {
  PyObject head;
  vectorcallfunc vectorcall;
  PyObject* attributes;
  PyObject* weak_references;
  PyObject* function;
  /// For a method: a dict from the address of each live object to that object's own copy of this.
  PyObject* copies;
  /// None if the function is said to be pure.
  PyObject* prover;
  detail::Gearbox* gearbox;
};

CompiledObject& fields(PyObject* object) { return *reinterpret_cast<CompiledObject*>(object); }

PyObject* call(PyObject* self, PyObject* const* values, std::size_t count, PyObject* keywords) {
  const CompiledObject& compiled = fields(self);
  // Inside another compiled function, or under infer, its ops are the caller's.
  if (context.recorder || context.queue || context.inferring) {
    return PyObject_Vectorcall(compiled.function, values, count, keywords);
  }
  return guarded([&] {
    PythonCall call(compiled.function, compiled.prover, {values, count, keywords});
    return call.result(compiled.gearbox->run(call));
  });
}

py::object create(PyTypeObject* type, PyObject* function, const CompileOptions& options) {
  py::object prover =
      options.pure ? py::none() : py::module_::import("retape._purity").attr("Prover")();
  py::object self = steal(type->tp_alloc(type, 0));
  CompiledObject& compiled = fields(self.ptr());
  compiled.vectorcall = call;
  compiled.function = Py_NewRef(function);
  compiled.copies = py::dict().release().ptr();
  compiled.prover = prover.release().ptr();
  compiled.gearbox = new detail::Gearbox(options);
  return self;
}

PyObject* construct(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* function = nullptr;
  int check = 0;
  int pure = 0;
  int fullgraph = 0;
  if (PyArg_ParseTuple(arguments, "O|ppp", &function, &check, &pure, &fullgraph) == 0)
    return nullptr;
  const CompileOptions options{check != 0, pure != 0, fullgraph != 0};
  return guarded([&] { return create(type, function, options).release().ptr(); });
}

/// Each object has plans of its own, which are freed with it.
py::object copy_for(PyObject* self, PyObject* instance) {
  const CompiledObject& compiled = fields(self);
  const py::object address = steal(PyLong_FromVoidPtr(instance));
  if (PyObject* known = PyDict_GetItem(compiled.copies, address.ptr())) return borrow(known);

  py::object copy = create(Py_TYPE(self), compiled.function, compiled.gearbox->options());
  copy.attr("__dict__") = py::handle(self).attr("__dict__");
  const py::handle copies = compiled.copies;
  py::module_::import("weakref").attr("finalize")(py::handle(instance), copies.attr("pop"), address,
                                                  py::none());
  copies[address] = copy;
  return copy;
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  if (!instance || !PyFunction_Check(fields(self).function)) return Py_NewRef(self);
  if (!PyType_SUPPORTS_WEAKREFS(Py_TYPE(instance))) return PyMethod_New(self, instance);
  return guarded([&] { return PyMethod_New(copy_for(self, instance).ptr(), instance); });
}

// There is no tp_clear, so `function` is never null: a cycle through it has a dict or a cell too.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(fields(self).attributes);
  Py_VISIT(fields(self).function);
  Py_VISIT(fields(self).copies);
  return 0;
}

void deallocate(PyObject* self) {
  PyObject_GC_UnTrack(self);
  CompiledObject& compiled = fields(self);
  if (compiled.weak_references) PyObject_ClearWeakRefs(self);
  Py_XDECREF(compiled.attributes);
  Py_XDECREF(compiled.function);
  Py_XDECREF(compiled.copies);
  Py_XDECREF(compiled.prover);
  delete compiled.gearbox;
  free_instance(self);
}

PyObject* explain(PyObject* self, PyObject* /*unused*/) {
  return guarded([&] { return Convert<std::string>::to(fields(self).gearbox->explain()); });
}

PyObject* plans_made(PyObject* self, PyObject* /*unused*/) {
  return PyLong_FromLongLong(fields(self).gearbox->plans_made());
}

/// A copy starts without plans.
PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  const auto [check, pure, fullgraph] = fields(self).gearbox->options();
  return Py_BuildValue("O(Oiii)", Py_TYPE(self), fields(self).function, int{check}, int{pure},
                       int{fullgraph});
}

PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(CompiledObject, vectorcall), READONLY, nullptr},
    {"__dictoffset__", T_PYSSIZET, offsetof(CompiledObject, attributes), READONLY, nullptr},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(CompiledObject, weak_references), READONLY,
     nullptr},
    {"_function", T_OBJECT, offsetof(CompiledObject, function), READONLY, nullptr},
    {},
};

PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr},
    {},
};

PyMethodDef methods[] = {
    {"explain", explain, METH_NOARGS,
     "explain($self)\n--\n\n"
     "How the latest call ran, what prevents a faster way, and the kernels of its plans."},
    {"_plans_made", plans_made, METH_NOARGS, "How many plans the function has made."},
    {"__reduce__", reduce, METH_NOARGS, nullptr},
    {"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, nullptr},
    {},
};

const Area area([](Table& table) {
  py::handle(table.module()).attr("Compiled") = class_object(
      create_type("retape._C.Compiled", sizeof(CompiledObject),
                  Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
                  {slot(Py_tp_new, construct), slot(Py_tp_call, PyVectorcall_Call),
                   slot(Py_tp_descr_get, bind_to_instance), slot(Py_tp_traverse, traverse),
                   slot(Py_tp_dealloc, deallocate), slot(Py_tp_members, members),
                   slot(Py_tp_getset, properties), slot(Py_tp_methods, methods)}));
});

}  // namespace
}  // namespace retape::python
