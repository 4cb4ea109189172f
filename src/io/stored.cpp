#include "io/stored.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/layout.h"
#include "dispatch/context.h"
#include "dispatch/launch.h"
#include "retape/creation.h"

namespace retape::io {
namespace {

template <class Stored, class Element>
void convert(const std::byte* stored, int64_t count, void* elements) {
  for (int64_t i = 0; i < count; ++i) {
    Stored value{};
    std::memcpy(&value, stored + i * sizeof(Stored), sizeof(Stored));
    static_cast<Element*>(elements)[i] = static_cast<Element>(value);
  }
}

constexpr StoredType types[] = {
    {"BOOL", "b1", 1, bool_, convert<std::uint8_t, bool>},
    {"U8", "u1", 1, uint8, nullptr},
    {"I8", "i1", 1, int8, nullptr},
    {"U16", "u2", 2, uint16, nullptr},
    {"I16", "i2", 2, int16, nullptr},
    {"I32", "i4", 4, int32, nullptr},
    {"I64", "i8", 8, int64, nullptr},
    {"F32", "f4", 4, float32, nullptr},
    {"F64", "f8", 8, float64, nullptr},
    {"U32", "u4", 4, int64, convert<std::uint32_t, std::int64_t>},
    {"F16", "f2", 2, float16, nullptr},
    {"BF16", "bfloat16", 2, bfloat16, nullptr},
    {"C64", "c8", 8, complex64, nullptr},
    {"C128", "c16", 16, complex128, nullptr},
};

}  // namespace

std::span<const StoredType> stored_types() { return types; }

std::optional<int64_t> stored_bytes(const StoredType& type, const Shape& shape) {
  if (size_overflows(shape, std::max<int64_t>(sizeof(double), type.bytes))) return std::nullopt;
  return product(shape) * type.bytes;
}

Tensor read_tensor(const InputFile& file, int64_t offset, const StoredType& type,
                   const Shape& shape, std::endian order) {
  const Unrecorded now;
  Tensor tensor = empty(shape, {.dtype = type.dtype});
  auto* elements = access_values("load", tensor);

  const int64_t piece = std::min<int64_t>(tensor.numel(), 1 << 20);
  std::vector<std::byte> buffer(type.convert ? piece * type.bytes : 0);
  for (int64_t done = 0; done < tensor.numel(); done += piece) {
    const int64_t count = std::min(piece, tensor.numel() - done);
    std::byte* target = elements + done * itemsize(type.dtype);
    std::byte* stored = type.convert ? buffer.data() : target;
    file.read(offset + done * type.bytes, count * type.bytes, stored);
    const int64_t word = is_complex(type.dtype) ? type.bytes / 2 : type.bytes;
    for (int64_t at = 0; order == std::endian::big && at < count * type.bytes; at += word) {
      std::reverse(stored + at, stored + at + word);
    }
    if (type.convert) type.convert(stored, count, target);
  }
  return tensor;
}

}  // namespace retape::io
