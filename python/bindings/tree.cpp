#include "tree.h"

#include "core/fail.h"

namespace retape::python {
namespace {

bool is_named_tuple(PyObject* object) {
  return PyTuple_Check(object) && !PyTuple_CheckExact(object) && py::hasattr(object, "_make");
}

bool is_dict(PyObject* object) { return PyDict_CheckExact(object) || PyODict_CheckExact(object); }

/// Other subclasses may hold more than their items, and so can't be rebuilt.
bool is_container(PyObject* object) {
  return PyTuple_CheckExact(object) || PyList_CheckExact(object) || is_dict(object) ||
         Py_IS_TYPE(object, classes.size) || is_named_tuple(object);
}

/// A list that holds itself raises a RecursionError.
struct Nesting {
  Nesting() {
    if (Py_EnterRecursiveCall(" in the arguments or result of a compiled function"))
      throw_pending();
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { Py_LeaveRecursiveCall(); }
};

}  // namespace

template <class T>
void Flattener::note(char tag, T value) {
  key_.push_back(tag);
  key_.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void Flattener::note_text(char tag, py::handle text) {
  const std::string bytes = text_of(text);
  note(tag, bytes.size());
  key_.append(bytes);
}

void Flattener::note_identity(PyObject* object) {
  anchors_.push_back(steal(PyWeakref_NewRef(object, nullptr)));
  note('@', reinterpret_cast<std::uintptr_t>(anchors_.back().ptr()));
}

bool Flattener::add_value(PyObject* value) {
  if (value == Py_None || PyBool_Check(value) || Convert<Dtype>::accepts(value)) {
    note('c', reinterpret_cast<std::uintptr_t>(value));  // These live as long as the process.
  } else if (PyFloat_CheckExact(value)) {
    note('f', PyFloat_AS_DOUBLE(value));
  } else if (PyLong_CheckExact(value)) {
    int overflow = 0;
    note('i', PyLong_AsLongLongAndOverflow(value, &overflow));
    if (overflow != 0) note_text('+', value);
  } else if (PyUnicode_CheckExact(value)) {
    note_text('s', value);
  } else if (is_instance(value, classes.device)) {
    note_text('d', value);
  } else if (is_number(value) || PyUnicode_Check(value)) {  // NumPy's scalars, and enums.
    note_identity(class_object(Py_TYPE(value)).ptr());
    note_text('r', py::repr(py::hasattr(value, "tobytes") ? py::handle(value).attr("tobytes")()
                                                          : borrow(value)));
  } else if (is_instance(value, classes.stateful)) {
    note_identity(value);
  } else {
    return false;
  }
  return true;
}

void Flattener::add_container(PyObject* container) {
  const Nesting nesting;
  if (is_named_tuple(container)) {
    note_identity(class_object(Py_TYPE(container)).ptr());
  } else {
    note('(', reinterpret_cast<std::uintptr_t>(Py_TYPE(container)));
  }
  if (is_dict(container)) {
    for (const py::handle name : py::handle(container)) {
      const std::size_t before = tensors_.size();
      add(name.ptr());
      if (tensors_.size() > before) {
        throw_python(PyExc_TypeError, message("compile: ", role_, " has a tensor as a dict's key"));
      }
      add(steal(PyObject_GetItem(container, name.ptr())).ptr());
    }
  } else {
    for (const py::handle item : py::handle(container)) add(item.ptr());
  }
  key_.push_back(')');
}

void Flattener::add(PyObject* tree) {
  if (is_tensor(tree)) {
    key_.push_back('T');
    tensors_.push_back(unwrap(tree));
  } else if (is_container(tree)) {
    add_container(tree);
  } else if (!add_value(tree)) {
    throw_python(PyExc_TypeError,
                 message("compile: ", role_, " has the type ", type_name(tree), ". ",
                         is_instance(tree, classes.numpy_array)
                             ? "Make it a tensor with retape.from_numpy."
                             : "A compiled function takes and returns tensors, numbers, strings, "
                               "None, dtypes, devices, modules, optimizers, and tuples, lists or "
                               "dicts of them."));
  }
}

py::object map_leaves(PyObject* tree, const std::function<py::object(PyObject*)>& replace) {
  if (!is_container(tree)) return replace(tree);
  const py::handle container = tree;
  const py::handle type = class_object(Py_TYPE(tree));
  if (is_dict(tree)) {
    py::object copy = type();
    for (const py::handle name : container) {
      copy[name] = map_leaves(py::object(container[name]).ptr(), replace);
    }
    return copy;
  }
  py::list items;
  for (const py::handle item : container) items.append(map_leaves(item.ptr(), replace));
  if (PyList_CheckExact(tree)) return items;
  if (PyTuple_CheckExact(tree)) return py::tuple(items);
  return is_named_tuple(tree) ? type.attr("_make")(items) : type(items);
}

}  // namespace retape::python
