// Exchange with NumPy, without a copy.
#include <pybind11/numpy.h>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "dispatch/context.h"
#include "dispatch/host_reads.h"
#include "dispatch/launch.h"
#include "exchange.h"
#include "objects.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "table.h"

namespace retape::python {
namespace {

py::dtype numpy_dtype(Dtype dtype) {
  if (dtype == bfloat16) {
    fail<DtypeError>("numpy: NumPy has no bfloat16. Use tensor.float().numpy().");
  }
  return py::dtype(std::string(to_string(dtype)));
}

char numpy_kind(Dtype dtype) {
  if (dtype == bfloat16) return '\0';
  if (is_floating_point(dtype)) return 'f';
  if (is_complex(dtype)) return 'c';
  if (dtype == bool_) return 'b';
  return dtype == uint8 || dtype == uint16 ? 'u' : 'i';
}

/// Why kernels can't read the array's elements where they lie, or null if they can.
const char* obstacle(const py::array& array) {
  if (!array.dtype().attr("isnative").cast<bool>()) return "has its bytes swapped";
  const int64_t item = array.itemsize();
  bool aligned = reinterpret_cast<std::intptr_t>(array.data()) % item == 0;
  for (int64_t axis = 0; axis < array.ndim(); ++axis) {
    aligned &= array.shape(axis) == 1 || array.strides(axis) % item == 0;
  }
  return aligned || array.size() == 0 ? nullptr : "is not aligned to the size of its elements";
}

bool is_numeric(const py::array& array) {
  return std::string_view("iuf").find(array.dtype().kind()) != std::string_view::npos;
}

py::array copy_as_array(py::handle object) {
  const py::module_ numpy = py::module_::import("numpy");
  const py::array array = numpy.attr("asarray")(object);
  // A frame with columns of bools and of numbers gives objects, for which NumPy can find a dtype.
  return array.dtype().kind() == 'O' ? numpy.attr("array")(array.attr("tolist")())
                                     : array.attr("copy")();
}

py::array to_numpy(const Tensor& tensor) {
  if (is_gpu(tensor.device())) return to_numpy(tensor.detach().to(cpu));
  const void* first = access_values("numpy", tensor);
  std::vector<py::ssize_t> strides;
  for (const int64_t stride : tensor.strides())
    strides.push_back(stride * itemsize(tensor.dtype()));
  // The array holds the storage and not the tensor, which may get other data.
  const py::capsule owner(new Export(impl(tensor).storage),
                          [](void* held) { delete static_cast<Export*>(held); });
  py::array array(numpy_dtype(tensor.dtype()), tensor.shape(), std::move(strides), first, owner);
  if (impl(tensor).storage->read_only) array.attr("setflags")(py::arg("write") = false);
  return array;
}

}  // namespace

template <>
struct Convert<py::array> {
  static std::string name() { return "NDArray[Any]"; }
  static PyObject* to(py::array array) { return array.release().ptr(); }
};

std::optional<Dtype> dtype_of_numpy(PyObject* object) {
  const py::dtype given = py::handle(object).attr("dtype");
  for (const Dtype dtype : all_dtypes) {
    if (given.kind() == numpy_kind(dtype) && given.itemsize() == itemsize(dtype)) return dtype;
  }
  return std::nullopt;
}

Tensor from_numpy(PyObject* object) {
  if (!is_instance(object, classes.numpy_array)) {
    throw_python(PyExc_TypeError, "from_numpy: expected a NumPy array, not " + type_name(object));
  }
  const auto array = py::reinterpret_borrow<py::array>(object);
  const std::optional<Dtype> dtype = dtype_of_numpy(object);
  if (!dtype) {
    throw_python(PyExc_TypeError,
                 message("from_numpy: retape has no dtype for ", text_of(array.dtype()),
                         is_numeric(array)
                             ? ". Convert the array with astype, or name a dtype in retape.tensor."
                             : ". Fill in what is missing, and convert the values with astype."));
  }
  if (const char* reason = obstacle(array)) {
    fail<ValueError>("from_numpy: the array ", reason, ". retape.tensor(array) makes a copy.");
  }
  const Shape shape(array.shape(), array.shape() + array.ndim());
  Strides strides(array.strides(), array.strides() + array.ndim());
  for (int64_t& stride : strides) stride /= array.itemsize();
  return from_blob(const_cast<void*>(array.data()), *dtype, shape,
                   {.strides = strides, .owner = hold(object), .read_only = !array.writeable()});
}

bool is_array(PyObject* object) {
  if (is_instance(object, classes.numpy_array)) return true;
  if (is_list_or_tuple(object) || is_number(object) || is_tensor(object)) return false;
  const py::handle type = class_object(Py_TYPE(object));
  return py::hasattr(type, "__array__") || py::hasattr(type, "__array_interface__");
}

Tensor borrow_or_copy(PyObject* object, std::optional<Dtype> wanted) {
  if (!is_instance(object, classes.numpy_array)) {
    return borrow_or_copy(copy_as_array(object).ptr(), wanted);
  }
  const auto array = py::reinterpret_borrow<py::array>(object);
  std::optional<Dtype> dtype = dtype_of_numpy(object);
  if (dtype && !obstacle(array)) return from_numpy(object);
  if (!dtype && array.dtype().kind() == 'u' && array.itemsize() == 4) dtype = int64;
  if (!dtype && wanted && is_numeric(array)) dtype = *wanted == bfloat16 ? float64 : *wanted;
  return from_numpy(dtype ? array.attr("astype")(numpy_dtype(*dtype)).ptr() : object);
}

namespace {

const Area area([](Table& table) {
  table.function(
      "from_numpy(ndarray): A tensor that shares the memory, shape and dtype of a NumPy array.",
      from_numpy);
  table.method(
      "numpy(self, *, force=False): A NumPy array that shares this tensor's memory. Unless `force` "
      "is true, the tensor must be on the CPU and, while gradients are recorded, must not require "
      "one.",
      [](const Tensor& self, bool force) {
        if (!force && self.requires_grad() && is_grad_enabled()) {
          fail<AutogradError>("numpy: the tensor requires grad. Use tensor.detach().numpy().");
        }
        if (!force && is_gpu(self.device())) {
          throw_python(PyExc_TypeError, message("numpy: the tensor is on ", self.device(),
                                                ". Use tensor.cpu().numpy()."));
        }
        return to_numpy(self);
      });
  table.method(
      "tolist(self): The elements as nested lists of Python numbers, or as one number for a "
      "scalar.",
      [](const Tensor& self) {
        host_has_read |= self.requires_grad();
        const Scoped as_for_item(host_has_read, host_has_read);
        return to_numpy(is_half(self.dtype()) ? self.to(float32) : self)
            .attr("tolist")()
            .release()
            .ptr();
      });
});

}  // namespace
}  // namespace retape::python
