// `x[...]`, to read and to assign: integers, slices, None, Ellipsis, and one tensor of integers.
#include "core/fail.h"
#include "core/sizes.h"
#include "exchange.h"
#include "retape/ops/elementwise.h"

namespace retape::python {
namespace {

/// What a subscript names: a view, and perhaps indices along one of its axes.
struct Selection {
  Tensor view;
  Tensor indices = {};
  int64_t axis = 0;
};

bool is_index_array(PyObject* entry) {
  return is_tensor(entry) || is_list_or_tuple(entry) || PyRange_Check(entry) ||
         is_instance(entry, classes.numpy_array);
}

Tensor indices_from(PyObject* entry) {
  const bool is_empty = is_list_or_tuple(entry) && items_of(entry).empty();
  Tensor indices = as_tensor(entry, is_empty ? std::optional(int64) : std::nullopt, std::nullopt);
  if (indices.dtype() != int64 && indices.dtype() != int32) {
    fail<IndexError>("index: a tensor of indices must be int64 or int32, not ", indices.dtype());
  }
  return indices;
}

std::optional<int64_t> bound_from(PyObject* bound) {
  if (bound == Py_None) return std::nullopt;
  if (Py_IS_TYPE(bound, classes.unknown_size)) return Convert<int64_t>::from(bound);
  const int64_t clipped = PyNumber_AsSsize_t(bound, nullptr);
  if (clipped == -1 && PyErr_Occurred()) throw_pending();
  return std::max(clipped, first_symbol + 1);  // Any lower, it would read as an unknown size.
}

Tensor apply_slice(const Tensor& x, int64_t axis, PyObject* entry) {
  const auto& slice = *reinterpret_cast<PySliceObject*>(entry);
  if (slice.start == Py_None && slice.stop == Py_None && slice.step == Py_None) return x;
  return x.slice(axis, bound_from(slice.start), bound_from(slice.stop),
                 bound_from(slice.step).value_or(1));
}

/// The number of axes that an Ellipsis stands for.
int64_t unnamed_axes(const Tensor& x, std::span<PyObject* const> entries) {
  const int64_t ellipses = std::ranges::count(entries, Py_Ellipsis);
  const int64_t named = std::ssize(entries) - ellipses - std::ranges::count(entries, Py_None);
  if (ellipses > 1) fail<IndexError>("index: it can have only one ellipsis");
  if (named > x.dim()) fail<IndexError>("index: ", named, " indices for the shape ", x.shape());
  return x.dim() - named;
}

Selection select_by(const Tensor& x, PyObject* subscript) {
  const std::span<PyObject* const> entries =
      PyTuple_Check(subscript) ? items_of(subscript) : std::span(&subscript, 1);
  const int64_t unnamed = unnamed_axes(x, entries);
  Selection selection{x};
  Tensor& view = selection.view;
  int64_t axis = 0;
  for (PyObject* entry : entries) {
    if (entry == Py_Ellipsis) {
      axis += unnamed;
    } else if (entry == Py_None) {
      view = view.unsqueeze(axis++);
    } else if (PySlice_Check(entry)) {
      view = apply_slice(view, axis++, entry);
    } else if (is_index_array(entry)) {
      if (selection.indices.defined())
        fail<IndexError>("index: it can have only one tensor or list");
      selection.indices = indices_from(entry);
      selection.axis = axis++;
    } else if (Convert<int64_t>::accepts(entry)) {
      view = view.select(axis, Convert<int64_t>::from(entry));
    } else {
      fail<IndexError>(
          "index: expected an integer, a slice, None, an ellipsis or a tensor of "
          "integers, not ",
          type_name(entry));
    }
  }
  return selection;
}

Tensor take(const Selection& selection) {
  const auto& [view, indices, axis] = selection;
  const int64_t size = resolve(view.shape()[axis]);
  Tensor flat = indices.flatten();
  if (!is_unknown(size)) flat = where(flat < 0, flat + size, flat);
  Shape shape = view.shape();
  shape.erase(axis);
  for (int64_t i = 0; i < indices.dim(); ++i) shape.insert(axis + i, indices.shape()[i]);
  const Tensor taken = view.index_select(axis, flat);
  return indices.dim() == 1 ? taken : taken.reshape(shape);
}

PyObject* get_item(PyObject* self, PyObject* subscript) {
  return guarded([&] {
    const Tensor& x = unwrap(self);
    Selection selection = select_by(x, subscript);
    if (selection.indices.defined()) return wrap(take(selection));
    return wrap(selection.view.is_same(x) ? x.expand(x.shape()) : std::move(selection.view));
  });
}

void assign(const Tensor& target, const Operand& value) {
  if (!value.tensor()) {
    target.fill_(value.number());
    return;
  }
  Tensor source = *value.tensor();
  while (source.dim() > target.dim() && source.shape()[0] == 1) source = source.select(0, 0);
  target.copy_(source);
}

int set_item(PyObject* self, PyObject* subscript, PyObject* value) {
  return guarded([&] {
    if (!value) throw_python(PyExc_TypeError, "index: a tensor's elements can't be deleted");
    auto [view, indices, axis] = select_by(unwrap(self), subscript);
    if (indices.defined()) {
      if (indices.dim() > 0) fail<IndexError>("index: an assignment takes no tensor or list");
      view = view.select(axis, indices.item<int64_t>());
    }
    assign(view, expect<Operand>(value, "index: the value to assign"));
    return 0;
  });
}

}  // namespace

std::vector<PyType_Slot> subscript_slots() {
  return {slot(Py_mp_subscript, get_item), slot(Py_mp_ass_subscript, set_item)};
}

}  // namespace retape::python
