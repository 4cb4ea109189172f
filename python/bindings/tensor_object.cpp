#include "tensor_object.h"

#include <structmember.h>

#include "core/tensor_impl.h"
#include "dispatch/tracked.h"
#include "interpreter.h"

namespace retape::python {
namespace {

TensorObject& fields(PyObject* object) { return *reinterpret_cast<TensorObject*>(object); }

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(fields(self).attributes);
  return 0;
}

int clear(PyObject* self) {
  Py_CLEAR(fields(self).attributes);
  return 0;
}

void deallocate(PyObject* self) {
  PyObject_GC_UnTrack(self);
  if (void*& object = tracked(unwrap(self)).host_object; object == self) object = nullptr;
  if (fields(self).weak_references) PyObject_ClearWeakRefs(self);
  clear(self);
  std::destroy_at(&fields(self).tensor);
  free_instance(self);
}

PyMemberDef members[] = {
    {"__dictoffset__", T_PYSSIZET, offsetof(TensorObject, attributes), READONLY, nullptr},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(TensorObject, weak_references), READONLY, nullptr},
    {},
};

PyGetSetDef properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr},
    {},
};

char documentation[] = R"(Tensor(*data_or_sizes)
--

An n-dimensional array, which records the ops applied to it if it requires a gradient.

Make tensors with `retape.tensor`, `retape.zeros` and the like. The constructor gives the default
dtype: `Tensor(2, 3)` has unset values, and `Tensor([2, 3])` holds the numbers.)";

}  // namespace

PyTypeObject* tensor_type = nullptr;

PyObject* wrap(Tensor tensor, PyTypeObject* type) {
  if (!tensor.defined()) return Py_NewRef(Py_None);
  void*& known = tracked(tensor).host_object;
  // An instance of a subclass can run callbacks after its count is zero and before `deallocate`.
  if (auto* object = static_cast<PyObject*>(known); object && Py_REFCNT(object) > 0) {
    return Py_NewRef(object);
  }
  PyObject* object = checked(type->tp_alloc(type, 0));
  known = object;
  std::construct_at(&fields(object).tensor, std::move(tensor));
  return object;
}

void create_tensor_type() {
  std::vector<PyType_Slot> slots = {
      slot(Py_tp_dealloc, deallocate), slot(Py_tp_traverse, traverse),
      slot(Py_tp_clear, clear),        slot(Py_tp_members, members),
      slot(Py_tp_getset, properties),  slot(Py_tp_hash, PyBaseObject_Type.tp_hash),
      slot(Py_tp_doc, documentation),
  };
  for (const auto& more : {operator_slots(), subscript_slots(), constructor_slots()}) {
    slots.insert(slots.end(), more.begin(), more.end());
  }
  tensor_type = create_type("retape.Tensor", sizeof(TensorObject),
                            Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, std::move(slots));
}

}  // namespace retape::python
