#include "table.h"

#include <structmember.h>

#include "core/fail.h"
#include "ops/in_place.h"
#include "signature.h"

namespace retape::python {
namespace {

struct Overload {
  Signature signature;
  Callable callable;
  bool writes_back;  ///< The result goes into the first argument.
};

/// A name and what is bound to it. It lives as long as the process does.
struct Binding {
  std::string name;
  std::vector<Overload> overloads;
  std::string note = {};
};

struct BindingObject {
  PyObject head;
  vectorcallfunc vectorcall;
  PyObject* attributes;
  Binding* binding;
};

Binding& binding_of(PyObject* object) { return *reinterpret_cast<BindingObject*>(object)->binding; }

PyObject* call_in_place(const std::string& name, const Callable& callable, const Matched& matched) {
  PyObject* self = matched.values[0];
  in_place(name, expect<Tensor>(self, "the target of an in-place op"),
           [&]() -> Tensor { return unwrap(steal(callable(matched.values.data())).ptr()); });
  return Py_NewRef(self);
}

[[noreturn]] void reject(const Binding& binding, const Arguments& arguments) {
  const bool several = binding.overloads.size() > 1;
  std::string text = binding.name + (several ? ": the arguments fit none of its forms:" : ": ");
  for (const Overload& overload : binding.overloads) {
    Matched matched;
    std::string complaint;
    overload.signature.match(arguments, matched, &complaint);
    if (several) text += message("\n  ", binding.name, overload.signature.annotated(), "\n    ");
    text += complaint;
  }
  throw_python(PyExc_TypeError, text);
}

PyObject* call(PyObject* self, PyObject* const* values, std::size_t count, PyObject* keywords) {
  return guarded([&] {
    const Binding& binding = binding_of(self);
    const Arguments arguments(values, count, keywords);
    Matched matched;
    for (const Overload& overload : binding.overloads) {
      if (!overload.signature.match(arguments, matched, nullptr)) continue;
      return overload.writes_back ? call_in_place(binding.name, overload.callable, matched)
                                  : overload.callable(matched.values.data());
    }
    reject(binding, arguments);
  });
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  return instance ? PyMethod_New(self, instance) : Py_NewRef(self);
}

/// `inspect` and `help` take an object for a routine only if it has a `__get__`.
PyObject* stay_unbound(PyObject* self, PyObject* /*instance*/, PyObject* /*owner*/) {
  return Py_NewRef(self);
}

PyObject* represent(PyObject* self) {
  return PyUnicode_FromFormat("<built-in function %s>", binding_of(self).name.c_str());
}

/// Each overload with its annotations: "(input: Tensor, dim: int = 0) -> Tensor".
PyObject* get_forms(PyObject* self, void* /*closure*/) {
  return guarded([&] {
    py::list forms;
    for (const Overload& overload : binding_of(self).overloads) {
      forms.append(overload.signature.annotated());
    }
    return forms.release().ptr();
  });
}

PyObject* get_note(PyObject* self, void* /*closure*/) {
  return PyUnicode_FromString(binding_of(self).note.c_str());
}

/// Calls the function of that name in `retape._help`, which is imported only now.
PyObject* ask_help(PyObject* self, void* name) {
  return guarded([&] {
    const py::module_ help = py::module_::import("retape._help");
    return help.attr(static_cast<const char*>(name))(py::handle(self)).release().ptr();
  });
}

/// A binding is pickled and copied by name.
PyObject* reduce(PyObject* self, PyObject* /*unused*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(BindingObject, vectorcall), READONLY, nullptr},
    {"__dictoffset__", T_PYSSIZET, offsetof(BindingObject, attributes), READONLY, nullptr},
    {},
};
PyGetSetDef properties[] = {
    {"_forms", get_forms, nullptr, nullptr, nullptr},
    {"_note", get_note, nullptr, nullptr, nullptr},
    {"__doc__", ask_help, nullptr, nullptr, const_cast<char*>("docstring")},
    {"__signature__", ask_help, nullptr, nullptr, const_cast<char*>("signature")},
    {},
};
PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};

/// A function that a class holds doesn't bind to an instance, like a built-in. A method does.
PyTypeObject* create_binding_type(bool is_method) {
  std::vector slots = {slot(Py_tp_call, PyVectorcall_Call),
                       slot(Py_tp_repr, represent),
                       slot(Py_tp_members, members),
                       slot(Py_tp_getset, properties),
                       slot(Py_tp_methods, methods),
                       slot(Py_tp_descr_get, is_method ? bind_to_instance : stay_unbound)};
  unsigned flags =
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  if (is_method) flags |= Py_TPFLAGS_METHOD_DESCRIPTOR;
  return create_type(is_method ? "retape._C.method" : "retape._C.function", sizeof(BindingObject),
                     flags, std::move(slots));
}

PyTypeObject* function_type = nullptr;
PyTypeObject* method_type = nullptr;

/// A function of a module, or a method of a class, that has no overloads yet.
py::object create_binding(py::handle scope, const std::string& name) {
  const bool is_method = PyType_Check(scope.ptr());
  py::object object = steal(PyType_GenericAlloc(is_method ? method_type : function_type, 0));
  auto& fields = *reinterpret_cast<BindingObject*>(object.ptr());
  fields.vectorcall = call;
  fields.binding = new Binding{name, {}};
  object.attr("__name__") = name;
  object.attr("__qualname__") = is_method ? text_of(scope.attr("__name__")) + "." + name : name;
  object.attr("__module__") = scope.attr(is_method ? "__module__" : "__name__");
  return object;
}

std::string name_in(std::string_view signature) {
  return std::string(signature.substr(0, signature.find('(')));
}

std::string_view without_note(std::string_view signature) {
  const std::size_t end = signature.find("): ");
  return end == signature.npos ? signature : signature.substr(0, end + 1);
}

void add_overload(py::handle scope, const std::string& name, std::string_view signature,
                  const Callable& callable, bool writes_back = false) {
  py::object object = py::getattr(scope, name.c_str(), py::none());
  if (!Py_IS_TYPE(object.ptr(), function_type) && !Py_IS_TYPE(object.ptr(), method_type)) {
    object = create_binding(scope, name);
    scope.attr(name.c_str()) = object;
  }
  Binding& binding = binding_of(object.ptr());
  const std::string_view plain = without_note(signature);
  if (plain.size() < signature.size()) binding.note = signature.substr(plain.size() + 2);
  binding.overloads.push_back({{plain, callable}, callable, writes_back});
}

/// `text` is "name: description". Without a setter, the property is read-only.
void add_property(std::string_view text, const Callable& getter, const Callable* setter) {
  const std::string name(text.substr(0, text.find(": ")));
  const auto accessor = [&](std::string_view parameters, const Callable& callable) {
    py::object object = create_binding(class_object(tensor_type), name);
    binding_of(object.ptr()).overloads.push_back({{parameters, callable}, callable, false});
    return object;
  };
  const py::object set = setter ? accessor("(self, value)", *setter) : py::object(py::none());
  const py::str description(text.substr(std::min(name.size() + 2, text.size())));
  class_object(tensor_type).attr(name.c_str()) =
      class_object(&PyProperty_Type)(accessor("(self)", getter), set, py::none(), description);
}

}  // namespace

Table::Table(PyObject* module) : module_(module) {
  function_type = create_binding_type(false);
  method_type = create_binding_type(true);
}

void Table::function_in(std::string_view submodule, std::string_view signature,
                        const Callable& callable) {
  const py::module_ scope =
      py::reinterpret_borrow<py::module_>(module_).def_submodule(std::string(submodule).c_str());
  add_overload(scope, name_in(signature), signature, callable);
}

void Table::function(std::string_view signature, const Callable& callable) {
  function_in("functions", signature, callable);
}

void Table::functional(std::string_view signature, const Callable& callable) {
  function_in("functional", signature, callable);
}

void Table::method(std::string_view signature, const Callable& callable) {
  add_overload(class_object(tensor_type), name_in(signature), signature, callable);
}

void Table::method_of(PyObject* type, std::string_view signature, const Callable& callable) {
  add_overload(type, name_in(signature), signature, callable);
}

void Table::op(std::string_view signature, const Callable& callable) {
  function(signature, callable);
  method(signature, callable);
}

void Table::elementwise(std::string_view signature, const Callable& callable) {
  op(signature, callable);
  add_overload(class_object(tensor_type), name_in(signature) + "_", without_note(signature),
               callable, true);
}

void Table::elementwise(std::string_view signature, const Callable& callable,
                        const Callable& in_place) {
  op(signature, callable);
  add_overload(class_object(tensor_type), name_in(signature) + "_", without_note(signature),
               in_place);
}

void Table::property(std::string_view text, const Callable& getter) {
  add_property(text, getter, nullptr);
}

void Table::property(std::string_view text, const Callable& getter, const Callable& setter) {
  add_property(text, getter, &setter);
}

}  // namespace retape::python
