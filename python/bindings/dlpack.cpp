// Exchange with other engines through DLPack's capsules, without a copy.
#include <dlpack/dlpack.h>

#include <mutex>
#include <vector>

#include "core/fail.h"
#include "core/host.h"
#include "core/tensor_impl.h"
#include "dispatch/gpu.h"
#include "dispatch/launch.h"
#include "objects.h"
#include "retape/creation.h"
#include "table.h"

namespace retape::python {
namespace {

struct Legacy {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  DLTensor tensor;
  void* context;
  void (*deleter)(Legacy*);
};

// DLManagedTensorVersioned, which the header of Debian 12 predates.
struct Versioned {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t is_copied = 2;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor tensor;
};

// When memory on the GPU is released, kernels of either side may still use it, on streams that the
// other knows nothing of. Only a wait for the whole device is safe, so releases are batched.
class Releases {
 public:
  void add(const DLTensor& tensor, std::function<void()> release) {
    if (tensor.device.device_type != kDLCUDA) return release();
    std::unique_lock lock(mutex_);
    waiting_.push_back(std::move(release));
    bytes_ += product({tensor.shape, tensor.shape + tensor.ndim}) * tensor.dtype.bits / 8;
    if (waiting_.size() < most_waiting && bytes_ < most_bytes) return;
    lock.unlock();
    flush();
  }

  void flush() {
    std::unique_lock lock(mutex_);
    const auto due = std::exchange(waiting_, {});
    bytes_ = 0;
    lock.unlock();
    if (!due.empty()) gpu().drain();
    for (const auto& release : due) release();
  }

 private:
  static constexpr std::size_t most_waiting = 64;
  static constexpr int64_t most_bytes = int64_t{256} << 20;

  std::mutex mutex_;
  std::vector<std::function<void()>> waiting_;
  int64_t bytes_ = 0;
};

// Only those of imports need Python. Both outlive the last tensor.
Releases& of_exports = *new Releases;
Releases& of_imports = *new Releases;

DLDataType dlpack_type(Dtype dtype) {
  constexpr std::uint8_t bool_code = 6;
  const std::uint8_t code = dtype == bool_                      ? bool_code
                            : dtype == bfloat16                 ? std::uint8_t{kDLBfloat}
                            : is_complex(dtype)                 ? std::uint8_t{kDLComplex}
                            : is_floating_point(dtype)          ? std::uint8_t{kDLFloat}
                            : dtype == uint8 || dtype == uint16 ? std::uint8_t{kDLUInt}
                                                                : std::uint8_t{kDLInt};
  return {code, static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

Dtype dtype_from(DLDataType type) {
  for (const Dtype dtype : all_dtypes) {
    const DLDataType own = dlpack_type(dtype);
    if (own.code == type.code && own.bits == type.bits && type.lanes == 1) return dtype;
  }
  throw_python(PyExc_TypeError, message("from_dlpack: retape has no dtype for ", int{type.bits},
                                        " bits of DLPack's type ", int{type.code}));
}

template <class Managed>
PyObject* capsule_of(const Tensor& tensor, bool is_copy) {
  struct Held {
    Managed managed;
    Export storage;
    Layout layout;
  };
  void* const data = access_values("__dlpack__", tensor);
  auto* const held = new Held{{}, Export(impl(tensor).storage), layout_of(tensor)};
  Managed& managed = held->managed;
  managed.tensor = {data,
                    is_gpu(tensor.device()) ? DLDevice{kDLCUDA, gpu_index()} : DLDevice{kDLCPU, 0},
                    static_cast<int>(tensor.dim()),
                    dlpack_type(tensor.dtype()),
                    held->layout.shape.begin(),
                    held->layout.strides.begin(),
                    0};
  managed.context = held;
  managed.deleter = [](Managed* self) {
    of_exports.add(self->tensor, [self] { delete static_cast<Held*>(self->context); });
  };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.flags = (impl(tensor).storage->read_only ? Versioned::read_only : 0) |
                    (is_copy ? Versioned::is_copied : 0);
  }
  return checked(PyCapsule_New(&managed, Managed::name, [](PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, Managed::name)) return;  // A consumer has taken it over.
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::name));
    unused->deleter(unused);
  }));
}

PyObject* to_capsule(const Tensor& tensor, bool versioned, bool is_copy) {
  if (versioned) return capsule_of<Versioned>(tensor, is_copy);
  if (impl(tensor).storage->read_only) {
    throw_python(PyExc_BufferError, "__dlpack__: only DLPack 1.0 can tell of a read-only tensor");
  }
  return capsule_of<Legacy>(tensor, is_copy);
}

template <class Managed>
Tensor adopt(PyObject* capsule) {
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::name));
  BlobOptions options;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) {
      throw_python(PyExc_BufferError, message("from_dlpack: version ", managed->major, " is new"));
    }
    options.read_only = (managed->flags & Versioned::read_only) != 0;
  }
  const DLTensor& given = managed->tensor;
  if (given.device.device_type == kDLCUDA) {
    options.device = std::string_view(message("cuda:", given.device.device_id));
    gpu();
  } else if (given.device.device_type != kDLCPU) {
    throw_python(PyExc_BufferError, message("from_dlpack: retape has no device of DLPack's type ",
                                            int{given.device.device_type}));
  }
  const Dtype dtype = dtype_from(given.dtype);
  const Shape shape(given.shape, given.shape + given.ndim);
  if (given.strides) options.strides = Strides(given.strides, given.strides + given.ndim);

  // A deleter may need Python, so a capsule of our own calls it.
  const py::capsule owner(managed, [](void* pointer) {
    auto* const self = static_cast<Managed*>(pointer);
    if (self->deleter) of_imports.add(self->tensor, [self] { self->deleter(self); });
  });
  PyCapsule_SetName(capsule, Managed::used_name);
  options.owner = hold(owner.ptr());
  return from_blob(static_cast<std::byte*>(given.data) + given.byte_offset, dtype, shape, options);
}

Tensor from_capsule(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Versioned::name)) return adopt<Versioned>(capsule);
  if (PyCapsule_IsValid(capsule, Legacy::name)) return adopt<Legacy>(capsule);
  throw_python(PyExc_TypeError,
               "from_dlpack: expected an array with __dlpack__ or a capsule that "
               "has not been used, not " +
                   type_name(capsule));
}

const Area area([](Table& table) {
  table.function_in("internal", "to_capsule(tensor, versioned, is_copy)", to_capsule);
  table.function_in("internal", "from_capsule(capsule)", from_capsule);
  table.function_in("cuda", "drain()", [] {
    kernel::Gpu& card = gpu();
    const OutsideHost outside(true);
    card.drain();
  });
  table.function_in("cuda", "release_shared()", [] {
    of_imports.flush();  // One of these may be all that holds an export.
    of_exports.flush();
  });
});

}  // namespace
}  // namespace retape::python
