// An IDX file is two zero bytes, a type code, the rank, a 32-bit size for each axis, and then the
// elements in row-major order. All numbers are big-endian.
#include "retape/data/idx.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "core/layout.h"
#include "dispatch/context.h"
#include "io/gzip.h"
#include "retape/creation.h"

namespace retape::data {
namespace {

using Bytes = std::vector<unsigned char>;

/// The contents of a file, unpacked if it is gzipped.
class File : public io::InputFile {
 public:
  explicit File(const std::string& path) : InputFile("read_idx", path) {
    if (io::is_gzipped(*this)) gzip_.emplace(*this);
  }

  /// Memory grows with what the file holds, not with `count`, which a damaged header may have set.
  Bytes next(int64_t count, std::string_view what) {
    constexpr int64_t chunk = int64_t{1} << 20;
    Bytes bytes;
    for (int64_t done = 0; done < count;) {
      const int64_t wanted = std::min(chunk, count - done);
      bytes.resize(done + wanted);
      const int64_t got = read_some(bytes.data() + done, wanted);
      done += got;
      if (got < wanted)
        refuse("is truncated: it has ", done, " of the ", count, " bytes of ", what);
    }
    return bytes;
  }

  /// Reaching the end is also what compares gzip's checksum.
  void expect_end() {
    unsigned char extra = 0;
    if (read_some(&extra, 1) != 0) refuse("has trailing bytes after the elements that it declares");
  }

 private:
  int64_t read_some(unsigned char* target, int64_t count) {
    if (gzip_) return gzip_->read(target, count);
    count = std::min(count, size() - offset_);
    read(std::exchange(offset_, offset_ + count), count, target);
    return count;
  }

  std::optional<io::GzipReader> gzip_;
  int64_t offset_ = 0;
};

template <class T>
T from_big_endian(const unsigned char* first) {
  std::array<unsigned char, sizeof(T)> bytes{};
  std::copy_n(first, sizeof(T), bytes.begin());
  if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

Shape read_shape(File& file, int64_t rank) {
  if (rank > max_rank) file.refuse("has ", rank, " axes, but a tensor has at most ", max_rank);
  const Bytes sizes = file.next(4 * rank, "its sizes");
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(from_big_endian<std::uint32_t>(&sizes[4 * axis]));
  }
  if (size_overflows(shape)) {
    file.refuse("is damaged: the size of its shape ", shape, " overflows 64 bits");
  }
  return shape;
}

template <class T>
Tensor read_tensor(File& file, int64_t rank) {
  const Shape shape = read_shape(file, rank);
  const int64_t count = product(shape);
  const Bytes bytes = file.next(count * int64_t{sizeof(T)}, message("its shape ", shape));
  file.expect_end();

  const Unrecorded unrecorded;
  Tensor tensor = empty(shape, {.dtype = dtype_of<T>});
  auto* elements = tensor.data<T>();
  for (int64_t i = 0; i < count; ++i) {
    elements[i] = from_big_endian<T>(&bytes[i * sizeof(T)]);
  }
  return tensor;
}

}  // namespace

Tensor read_idx(const std::string& path) {
  File file(path);
  const Bytes header = file.next(4, "its header");
  if (header[0] != 0 || header[1] != 0) {
    file.refuse("is not an IDX file: it doesn't begin with two zero bytes");
  }
  const int type = header[2];
  const int rank = header[3];
  switch (type) {
    case 0x08: return read_tensor<std::uint8_t>(file, rank);
    case 0x09: return read_tensor<std::int8_t>(file, rank);
    case 0x0B: return read_tensor<std::int16_t>(file, rank);
    case 0x0C: return read_tensor<std::int32_t>(file, rank);
    case 0x0D: return read_tensor<float>(file, rank);
    case 0x0E: return read_tensor<double>(file, rank);
    default: file.refuse("is not an IDX file: it has the unknown type code ", type);
  }
}

}  // namespace retape::data
