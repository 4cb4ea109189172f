// Tensors as files store them.
#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "io/file.h"
#include "retape/tensor.h"

namespace retape::io {

static_assert(std::endian::native == std::endian::little, "files are read and written as they lie");

struct StoredType {
  std::string_view safetensors_name;
  std::string_view numpy_name;  ///< Without the byte order.
  int64_t bytes;
  Dtype dtype;  ///< It holds each value exactly.
  /// Null where the bytes are the dtype's own.
  void (*convert)(const std::byte* stored, int64_t count, void* elements);
};

/// The first entry for a dtype is the one that it is written as.
std::span<const StoredType> stored_types();

/// nullopt if the sizes overflow 64 bits.
std::optional<int64_t> stored_bytes(const StoredType& type, const Shape& shape);

/// The row-major elements from `offset` on.
Tensor read_tensor(const InputFile& file, int64_t offset, const StoredType& type,
                   const Shape& shape, std::endian order = std::endian::little);

}  // namespace retape::io
