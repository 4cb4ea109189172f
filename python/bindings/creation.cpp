// New tensors.
#include "retape/creation.h"
#include "exchange.h"
#include "ops/creation.h"
#include "retape/ops/shape.h"
#include "table.h"

namespace retape::python {
namespace {

/// Completes a signature with the parameters of TensorOptions.
std::string with_options(const char* start) {
  return std::string(start) + ", dtype=None, device=None, requires_grad=False, pin_memory=False)";
}

/// The options of `x.new_tensor`.
TensorOptions like(const Tensor& x, const TensorOptions& options) {
  return {options.dtype.value_or(x.dtype()), options.device.value_or(x.device()),
          options.requires_grad};
}

template <int value>
Tensor new_filled(const Tensor& x, const Shape& size, const TensorOptions& options) {
  return filled_beside(value == 0 ? "zeros" : "ones", std::array{&x}, size, value, options);
}

Tensor new_empty(const Tensor& x, const Shape& size, const TensorOptions& options) {
  return filled_beside("empty", std::array{&x}, size, {}, options);
}

/// `Tensor(2, 3)` is empty, and `Tensor([2, 3])` holds the numbers. Both have the default dtype.
PyObject* construct(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    if (keywords && PyDict_Size(keywords) > 0) {
      throw_python(PyExc_TypeError, "Tensor: it takes no keywords. Use retape.tensor.");
    }
    const std::span<PyObject* const> given = items_of(arguments);
    if (given.empty()) return wrap(empty({0}), type);
    PyObject* first = given[0];
    if (given.size() > 1 || is_number(first)) {
      return wrap(empty(expect<Shape>(arguments, "Tensor: the sizes")), type);
    }
    if (is_tensor(first)) return wrap(unwrap(first).expand(unwrap(first).shape()), type);
    if (is_instance(first, classes.size)) return wrap(empty(expect<Shape>(first, "Tensor")), type);
    return wrap(tensor_from(first, {.dtype = get_default_dtype()}), type);
  });
}

using Options = const TensorOptions&;

template <Tensor (*make)(const Tensor&, Options)>
Tensor formatted(const Tensor& x, Format format, Options options) {
  return in_format(make(x, options), format);
}

const Area area([](Table& table) {
  table.function(with_options("tensor(data, *") +
                     ": `data` is a number, nested sequences, a NumPy array or a tensor. An array "
                     "or a tensor keeps its dtype.",
                 tensor_from);
  table.function(
      "as_tensor(data, dtype=None, device=None): Converts `data` to a tensor, and shares its "
      "memory where the dtype and device allow. A tensor stays on the tape.",
      as_tensor);

  table.function(with_options("empty(*size"), empty);
  table.function(with_options("zeros(*size"), zeros);
  table.function(with_options("ones(*size"), ones);
  table.function(with_options("full(size, fill_value, *"), full);
  table.function(with_options("empty_like(input, *, memory_format=None"), formatted<empty_like>);
  table.function(with_options("zeros_like(input, *, memory_format=None"), formatted<zeros_like>);
  table.function(with_options("ones_like(input, *, memory_format=None"), formatted<ones_like>);
  table.function(with_options("full_like(input, fill_value, *, memory_format=None"),
                 [](const Tensor& x, Scalar value, Format format, Options options) {
                   return in_format(full_like(x, value, options), format);
                 });

  table.method(with_options("new_empty(self, *size") +
                   ": A tensor of unset values, by default with this tensor's dtype and device.",
               new_empty);
  table.method(with_options("new_zeros(self, *size") +
                   ": A tensor of zeros, by default with this tensor's dtype and device.",
               new_filled<0>);
  table.method(with_options("new_ones(self, *size") +
                   ": A tensor of ones, by default with this tensor's dtype and device.",
               new_filled<1>);
  table.method(
      with_options("new_full(self, size, fill_value, *") +
          ": A tensor filled with `fill_value`, by default with this tensor's dtype and device.",
      [](const Tensor& x, const Shape& size, Scalar value, Options options) {
        return filled_beside("full", std::array{&x}, size, value, options);
      });
  table.method(with_options("new_tensor(self, data, *") +
                   ": A copy of `data`, by default with this tensor's dtype and device.",
               [](const Tensor& x, PyObject* data, Options options) {
                 return tensor_from(data, like(x, options));
               });

  table.function(with_options("arange(end, *"),
                 [](Scalar end, Options options) { return arange(end, options); });
  table.function(with_options("arange(start, end, step=1, *"),
                 [](Scalar start, Scalar end, Scalar step, Options options) {
                   return arange(start, end, step, options);
                 });
  // Only these take an unknown size.
  table.function(with_options("arange(end, *"),
                 [](int64_t end, Options options) { return arange(end, options); });
  table.function(with_options("arange(start, end, step=1, *"),
                 [](int64_t start, int64_t end, int64_t step, Options options) {
                   return arange(start, end, step, options);
                 });
  table.function(with_options("linspace(start, end, steps, *"), linspace);
  table.function(with_options("logspace(start, end, steps, base=10.0, *"), logspace);
  table.function(with_options("tril_indices(row, col, offset=0, *"), tril_indices);
  table.function(with_options("triu_indices(row, col, offset=0, *"), triu_indices);
  table.function(with_options("eye(n, m=None, *"),
                 [](int64_t n, std::optional<int64_t> m, Options options) {
                   return eye(n, m.value_or(n), options);
                 });
});

}  // namespace

std::vector<PyType_Slot> constructor_slots() { return {slot(Py_tp_new, construct)}; }

}  // namespace retape::python
