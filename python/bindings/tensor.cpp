// A tensor's attributes, its conversions, and its values as Python's numbers.
#include "core/fail.h"
#include "core/host.h"
#include "core/sizes.h"
#include "core/tensor_impl.h"
#include "dispatch/recorder.h"
#include "table.h"

namespace retape::python {
namespace {

using Self = const Tensor&;

AxisSize size_of_axis(Self self, int64_t dim) {
  if (self.dim() == 0) return {self.size(dim)};  // It throws.
  return {self.shape()[wrap_axis("size", dim, self.dim())]};
}

AxisSize count_elements(Self self) { return {element_count(self.shape())}; }

int64_t length(Self self) {
  if (self.dim() == 0) throw_python(PyExc_TypeError, "len: the tensor has no axes");
  return self.size(0);
}

/// A conversion that a program asks for by name may drop the imaginary part, as in PyTorch.
Tensor with_dtype(Self self, Dtype dtype) {
  if (!self.is_complex() || is_complex(dtype) || dtype == bool_) return self.to(dtype);
  warn("Casting complex values to real discards the imaginary part");
  return self.real().clone().to(dtype);
}

Tensor convert(Self self, std::optional<Device> device, std::optional<Dtype> dtype, bool copy,
               Format format) {
  const auto formatted = [&](Self x) { return format ? x.to(*format) : x; };
  const Tensor result =
      formatted(with_dtype(self, dtype.value_or(self.dtype())).to(device.value_or(self.device())));
  return copy && result.is_same(self) ? formatted(self.clone()) : result;
}

template <Dtype dtype>
Tensor cast(Self self, Format format) {
  return format ? with_dtype(self, dtype).to(*format) : with_dtype(self, dtype);
}

Tensor data_of(Self self) {
  Tensor data = self.detach();
  impl(data).spares_saved = true;
  return data;
}

int64_t storage_offset(Self self) {
  note_use(self);
  if (impl(self).storage->is_part()) block_replay("it asks for an argument's storage_offset");
  return self.storage_offset();
}

bool is_set_to(Self self, Self other) {
  note_use(self);
  note_use(other);
  const Ref<Storage>& own = impl(self).storage;
  const Ref<Storage>& others = impl(other).storage;
  if (own != others && (own->is_part() || others->is_part())) {
    block_replay("it asks whether an argument shares its storage");
  }
  return own == others && layout_of(self) == layout_of(other);
}

bool truth(Self self) {
  if (self.numel() != 1) {
    fail<ShapeError>("bool: the truth of a tensor of shape ", self.shape(), " is ambiguous");
  }
  return self.detach().item<bool>();  // A branch has no derivative to lose.
}

/// Python's own conversion knows what to do with NaN, and with reals beyond 64 bits.
PyObject* to_integer(Self self) {
  const Scalar number = self.detach().item();
  return self.is_floating_point() ? checked(PyLong_FromDouble(number.to<double>()))
                                  : Convert<int64_t>::to(number.to<int64_t>());
}

int64_t to_index(Self self) {
  if (is_inexact(self.dtype()) || self.numel() != 1) {
    throw_python(PyExc_TypeError, message("index: expected one integer, but the tensor is ",
                                          self.dtype(), " of shape ", self.shape()));
  }
  return self.item<int64_t>();
}

PyObject* make_subclass(PyObject* type, const Tensor& data, bool requires_grad) {
  auto* subclass = reinterpret_cast<PyTypeObject*>(type);
  if (!PyType_Check(type) || !PyType_IsSubtype(subclass, tensor_type)) {
    throw_python(PyExc_TypeError, "make_subclass: expected a subclass of Tensor");
  }
  return wrap(data.detach().requires_grad_(requires_grad), subclass);
}

void bind_layout(Table& table) {
  table.property("shape: The size of each axis, as a `Size`.", &Tensor::shape);
  table.property("dtype: The type of the elements, such as `retape.float32`.", &Tensor::dtype);
  table.property("device: Where the elements are stored: the CPU, the GPU, or `meta` for no data.",
                 &Tensor::device);
  table.property("ndim: The number of axes.", &Tensor::dim);
  table.method("dim(self)", &Tensor::dim);
  table.method("size(self): Without `dim`, it gives the whole shape.", &Tensor::shape);
  table.method("size(self, dim)", size_of_axis);
  table.method("stride(self): Without `dim`, it gives a tuple for all axes.", [](Self self) {
    return std::vector<int64_t>(self.strides().begin(), self.strides().end());
  });
  table.method("stride(self, dim)", &Tensor::stride);
  table.method("storage_offset(self)", storage_offset);
  table.method("element_size(self): The number of bytes that one element takes.",
               [](Self self) { return itemsize(self.dtype()); });
  table.method("is_contiguous(self, memory_format=None)", [](Self self, Format format) {
    return self.is_contiguous(format.value_or(contiguous_format));
  });
  table.method("contiguous(self, memory_format=None)", [](Self self, Format format) {
    return self.contiguous(format.value_or(contiguous_format));
  });
  table.op("is_floating_point(input)", &Tensor::is_floating_point);
  table.op("numel(input)", count_elements);
  table.method("nelement(self): The number of elements, as `numel` gives it.", count_elements);
  table.method("__len__(self)", length);
}

void bind_conversions(Table& table) {
  table.method(
      "to(self, device=None, dtype=None, non_blocking=False, copy=False, *, memory_format=None)",
      convert);
  table.method("to(self, dtype, non_blocking=False, copy=False, *, memory_format=None)",
               [](Self self, Dtype dtype, bool copy, Format format) {
                 return convert(self, {}, dtype, copy, format);
               });
  table.method("to(self, other, non_blocking=False, copy=False, *, memory_format=None)",
               [](Self self, const Tensor& other, bool copy, Format format) {
                 return convert(self, other.device(), other.dtype(), copy, format);
               });
  table.method("type_as(self, other): This tensor in the dtype and on the device of `other`.",
               [](Self self, const Tensor& other) {
                 return convert(self, other.device(), other.dtype(), false, {});
               });
  table.method("cpu(self): This tensor if it is on the CPU, and otherwise a copy there.",
               [](Self self) { return self.to(cpu); });
  table.method(
      "pin_memory(self): A plain copy, for programs written for PyTorch: retape doesn't pin "
      "memory.",
      [](Self self) { return self.clone(); });
  table.method("bool(self, *, memory_format=None): Converts to bool, as `to` does.", cast<bool_>);
  table.method("byte(self, *, memory_format=None): Converts to uint8, as `to` does.", cast<uint8>);
  table.method("char(self, *, memory_format=None): Converts to int8, as `to` does.", cast<int8>);
  table.method("short(self, *, memory_format=None): Converts to int16, as `to` does.", cast<int16>);
  table.method("int(self, *, memory_format=None): Converts to int32, as `to` does.", cast<int32>);
  table.method("long(self, *, memory_format=None): Converts to int64, as `to` does.", cast<int64>);
  table.method("half(self, *, memory_format=None): Converts to float16, as `to` does.",
               cast<float16>);
  table.method("bfloat16(self, *, memory_format=None): Converts to bfloat16, as `to` does.",
               cast<bfloat16>);
  table.method("float(self, *, memory_format=None): Converts to float32, as `to` does.",
               cast<float32>);
  table.method("double(self, *, memory_format=None): Converts to float64, as `to` does.",
               cast<float64>);
  table.method("cfloat(self, *, memory_format=None): Converts to complex64, as `to` does.",
               cast<complex64>);
  table.method("cdouble(self, *, memory_format=None): Converts to complex128, as `to` does.",
               cast<complex128>);
}

void bind_values(Table& table) {
  table.property("data: The same elements, off the tape. Assigning a tensor replaces them.",
                 data_of, [](Self self, const Tensor& data) { self.set_data(data); });
  table.method("data_ptr(self)", [](Self self) -> int64_t {
    return reinterpret_cast<std::intptr_t>(self.data_ptr());
  });
  table.method(
      "is_set_to(self, tensor): Whether both tensors view the same storage, with the same offset, "
      "shape, strides and dtype.",
      is_set_to);
  table.method("item(self)", [](Self self) { return self.item(); });
  table.method("__bool__(self)", truth);
  table.method("__int__(self)", to_integer);
  table.method("__index__(self)", to_index);
  table.method("__float__(self)", [](Self self) { return self.item<double>(); });
  table.method("__repr__(self)", [](Self self) { return to_string(self); });

  table.method("copy_(self, other, non_blocking=False)", &Tensor::copy_);
  table.method("zero_(self)", &Tensor::zero_);
  table.method("fill_(self, value)", [](Self self, const TensorOrScalar& value) {
    if (!value.tensor()) return self.fill_(value.number());
    if (value.tensor()->dim() > 0) {
      fail<ShapeError>("fill_: the value must be a scalar, not ", value.tensor()->shape());
    }
    return self.copy_(*value.tensor());
  });
}

const Area area([](Table& table) {
  bind_layout(table);
  bind_conversions(table);
  bind_values(table);
  table.function_in("internal", "make_subclass(cls, data, requires_grad)", make_subclass);
  table.function("promote_types(type1, type2)", promote_types);
  table.function("get_default_dtype()", get_default_dtype);
  table.function("set_default_dtype(d)", set_default_dtype);
});

}  // namespace
}  // namespace retape::python
