#include "snapshot.h"

#include <bit>

#include "class.h"
#include "core/fail.h"
#include "core/internals.h"
#include "dispatch/history.h"
#include "dispatch/tracked.h"
#include "table.h"

namespace retape::python {
namespace {

bool is_plain_tuple(PyObject* value) {
  return PyTuple_CheckExact(value) || Py_IS_TYPE(value, classes.size);
}

// A value that can't change, and that refers to nothing that could.
bool is_plain(PyObject* value, int depth = 0) {
  if (is_plain_tuple(value)) {
    return depth < 4 && std::ranges::all_of(items_of(value),
                                            [&](PyObject* x) { return is_plain(x, depth + 1); });
  }
  return value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
         PyFloat_CheckExact(value) || PyComplex_CheckExact(value) || PyUnicode_CheckExact(value) ||
         PyBytes_CheckExact(value) || PyCode_Check(value);
}

bool is_equal(PyObject* plain, PyObject* other) {
  if (plain == other) return true;
  if (Py_TYPE(plain) != Py_TYPE(other)) return false;
  if (PyFloat_CheckExact(plain)) {
    return std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(plain)) ==
           std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(other));
  }
  if (is_plain_tuple(plain)) return std::ranges::equal(items_of(plain), items_of(other), is_equal);
  return (PyLong_CheckExact(plain) || PyUnicode_CheckExact(plain)) &&
         PyObject_RichCompareBool(plain, other, Py_EQ) == 1;
}

// Calls `visit` with each referent until that returns false. Returns whether all passed.
template <class Visit>
bool all_referents(PyObject* object, Visit visit) {
  const auto step = [](PyObject* referent, void* callback) {
    return (*static_cast<Visit*>(callback))(referent) ? 0 : 1;
  };
  return !PyObject_IS_GC(object) || Py_TYPE(object)->tp_traverse(object, step, &visit) == 0;
}

// The bytes that hold all the object's referents, or none if they lie elsewhere.
std::string_view fields_of(PyObject* object) {
  std::size_t end = sizeof(PyObject);
  if (PyFunction_Check(object)) {
    end = offsetof(PyFunctionObject, func_weakreflist);
  } else if (PyCell_Check(object) || PyMethod_Check(object) || PyModule_CheckExact(object)) {
    end = Py_TYPE(object)->tp_basicsize;
  } else if (PyTuple_CheckExact(object)) {
    end = offsetof(PyTupleObject, ob_item) + PyTuple_GET_SIZE(object) * sizeof(PyObject*);
  }
  return {reinterpret_cast<const char*>(object + 1), end - sizeof(PyObject)};
}

std::string layout_text(const Tensor& tensor) {
  return message(tensor.dtype(), tensor.device(), tensor.shape(), tensor.strides());
}

PyTypeObject* as_type(PyObject* type) { return reinterpret_cast<PyTypeObject*>(type); }

}  // namespace

bool Snapshot::Slot::matches(PyObject* now) const {
  return now == value || !is_watched || (is_plain && now && is_equal(value, now));
}

void Snapshot::begin(Kind kind, py::handle object) {
  checks_.push_back({kind, object.ptr(), Py_TYPE(object.ptr()), slots_.size()});
  if (PyList_Check(object.ptr()) || PyDict_Check(object.ptr())) note_reached(object.ptr());
}

void Snapshot::note_reached(const void* address) {
  reached_.insert(std::ranges::lower_bound(reached_, address), address);
}

void Snapshot::add_slot(PyObject* key, PyObject* value, bool is_watched) {
  const bool keeps_value = is_watched && value && is_plain(value);
  if (keeps_value) keep(value);
  // Any other key is an object that is watched in its turn.
  if (key && is_plain(key)) keep(key);
  slots_.push_back({key, value, is_watched, keeps_value});
  ++checks_.back().slot_count;
}

void Snapshot::watch_referents(py::handle object) {
  begin(Kind::referents, object);
  checks_.back().fields = fields_of(object.ptr());
  all_referents(object.ptr(), [&](PyObject* referent) {
    add_slot(nullptr, referent);
    return true;
  });
}

void Snapshot::watch_items(py::handle dict) {
  begin(Kind::items, dict);
  for (const auto [key, value] : dict.cast<py::dict>()) add_slot(key.ptr(), value.ptr());
}

py::object Snapshot::watch_attributes(py::handle object, py::handle names) {
  const py::dict attributes = steal(PyObject_GenericGetDict(object.ptr(), nullptr));
  begin(Kind::attributes, object);
  for (const auto [name, value] : attributes) {
    add_slot(name.ptr(), value.ptr(), names.is_none() || names.contains(name));
  }
  return attributes;
}

void Snapshot::watch_keys(py::handle dict, const py::list& keys) {
  begin(Kind::keys, dict);
  for (const py::handle key : keys) add_slot(key.ptr(), PyDict_GetItem(dict.ptr(), key.ptr()));
}

void Snapshot::watch_class(py::handle type) {
  if (!PyType_Check(type.ptr())) throw_python(PyExc_TypeError, "watch_class: expected a class");
  // A lookup gives the class a version, which the next change to it or to a base takes away.
  _PyType_Lookup(as_type(type.ptr()), py::str("__class__").ptr());
  begin(Kind::version, type);
  checks_.back().version = as_type(type.ptr())->tp_version_tag;
}

void Snapshot::watch_identity(py::handle object) {
  const py::object reference = steal(PyWeakref_NewRef(object.ptr(), nullptr));
  keep(reference);
  begin(Kind::identity, object);
  add_slot(nullptr, reference.ptr());
  if (!is_tensor(object.ptr())) return;
  const Tensor& tensor = unwrap(object.ptr());
  checks_.back().version = tracked(tensor).revision;
  checks_.back().tensor_layout = layout_text(tensor);
  note_reached(&Internals::head(tensor));
}

void Snapshot::watch_result(py::handle function) {
  keep(function);
  begin(Kind::result, function);
  add_slot(nullptr, function().ptr());
}

bool Snapshot::reaches(const Tensor& tensor) const {
  return std::ranges::binary_search(reached_, static_cast<const void*>(&Internals::head(tensor)));
}

bool Snapshot::reaches(PyObject* container) const {
  return std::ranges::binary_search(reached_, static_cast<const void*>(container));
}

bool Snapshot::reaches_a_gradient(std::span<const Tensor> arguments) const {
  if (!reads_gradients_) return false;
  const auto has_one = [&](const Tensor& tensor) {
    const Leaf* leaf = find_leaf(tensor);
    return leaf && leaf->stored_grad.defined() && reaches(leaf->stored_grad);
  };
  return std::ranges::any_of(arguments, has_one) ||
         std::ranges::any_of(checks_, [&](const Check& check) {
           return !check.tensor_layout.empty() && has_one(unwrap(check.object));
         });
}

bool Snapshot::has_layout(const Check& check) {
  const Tensor& tensor = unwrap(check.object);
  if (tracked(tensor).revision == check.version) return true;
  if (layout_text(tensor) != check.tensor_layout) return false;
  check.version = tracked(tensor).revision;
  return true;
}

bool Snapshot::has_items(PyObject* dict, std::span<const Slot> slots, const Slot*& culprit) {
  if (!PyDict_Check(dict) || PyDict_GET_SIZE(dict) != std::ssize(slots)) return false;
  Py_ssize_t position = 0;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (const Slot& slot : slots) {
    PyDict_Next(dict, &position, &key, &value);
    if (key != slot.key) return false;
    if (slot.matches(value)) continue;
    culprit = &slot;
    return false;
  }
  return true;
}

bool Snapshot::has_referents(PyObject* object, std::span<const Slot> slots) {
  auto next = slots.begin();
  const auto is_next = [&](PyObject* now) { return next != slots.end() && (next++)->matches(now); };
  return all_referents(object, is_next) && next == slots.end();
}

bool Snapshot::is_untouched(const Check& check) {
  switch (check.kind) {
    case Kind::referents: return !check.fields.empty() && fields_of(check.object) == check.fields;
    case Kind::items:
    case Kind::keys: return check.dict_version.is_that_of(check.object);
    case Kind::attributes:
      return check.own_dict && *check.own_dict && check.dict_version.is_that_of(*check.own_dict);
    default: return false;
  }
}

bool Snapshot::passes(const Check& check, std::span<const Slot> slots, const Slot*& culprit) {
  PyObject* object = check.object;
  switch (check.kind) {
    case Kind::referents: return has_referents(object, slots);
    case Kind::items:
      if (!has_items(object, slots, culprit)) return false;
      check.dict_version.note(object);
      return true;
    case Kind::attributes: {
      const auto dict = py::reinterpret_steal<py::object>(PyObject_GenericGetDict(object, nullptr));
      if (!dict) PyErr_Clear();
      if (!dict || !has_items(dict.ptr(), slots, culprit)) return false;
      // An object with items has its dict behind them, at a place that depends on their number.
      if (check.type->tp_itemsize == 0) check.own_dict = _PyObject_GetDictPtr(object);
      check.dict_version.note(dict.ptr());
      return true;
    }
    case Kind::keys: {
      const auto changed = std::ranges::find_if(slots, [&](const Slot& slot) {
        return !slot.matches(PyDict_GetItemWithError(object, slot.key));
      });
      if (changed != slots.end()) {
        culprit = &*changed;
        return false;
      }
      check.dict_version.note(object);
      return true;
    }
    case Kind::version:
      return PyType_Check(object) && check.version != 0 &&
             as_type(object)->tp_version_tag == check.version;
    case Kind::identity:
      return reinterpret_cast<PyWeakReference*>(slots[0].value)->wr_object == object &&
             (check.tensor_layout.empty() || has_layout(check));
    case Kind::result: return slots[0].matches(py::handle(object)().ptr());
  }
  return false;
}

std::optional<Snapshot::Change> Snapshot::first_change() const {
  for (const Check& check : checks_) {
    if (Py_TYPE(check.object) != check.type) return Change{check.object, nullptr};
    if (is_untouched(check)) continue;
    const Slot* culprit = nullptr;
    if (!passes(check, {slots_.data() + check.first_slot, check.slot_count}, culprit)) {
      return Change{check.object, culprit ? culprit->key : nullptr};
    }
  }
  return std::nullopt;
}

py::object Snapshot::change() const {
  const std::optional<Change> found = first_change();
  if (!found) return py::none();
  return py::make_tuple(reinterpret_cast<std::uintptr_t>(found->object),
                        found->key ? borrow(found->key) : py::none());
}

py::list Snapshot::watched() const {
  py::list found;
  if (!holds()) return found;
  std::vector<py::object> objects;  // All are held before an allocation can collect one.
  for (const Check& check : checks_) objects.push_back(borrow(check.object));
  for (const Check& check : checks_) {
    if (check.kind == Kind::identity || check.kind == Kind::result) continue;
    py::list keys;
    for (std::size_t i = 0; check.kind == Kind::keys && i < check.slot_count; ++i) {
      keys.append(slots_[check.first_slot + i].key);
    }
    found.append(py::make_tuple(check.kind == Kind::attributes
                                    ? steal(PyObject_GenericGetDict(check.object, nullptr))
                                    : borrow(check.object),
                                check.kind == Kind::keys ? py::object(keys) : py::none()));
  }
  return found;
}

namespace {

const Area area([](Table& table) {
  Class<Snapshot>(table.module(), "Snapshot")
      .make(py::init())
      .def("watch_referents", &Snapshot::watch_referents)
      .def("watch_items", &Snapshot::watch_items)
      .def("watch_attributes", &Snapshot::watch_attributes)
      .def("watch_keys", &Snapshot::watch_keys)
      .def("watch_class", &Snapshot::watch_class)
      .def("watch_identity", &Snapshot::watch_identity)
      .def("watch_result", &Snapshot::watch_result)
      .def("note_reads_of_gradients", &Snapshot::note_reads_of_gradients)
      .def("keep", &Snapshot::keep)
      .def("watched", &Snapshot::watched)
      .def("change", &Snapshot::change)
      .def("__len__", &Snapshot::size);
});

}  // namespace
}  // namespace retape::python
