// An IDX file is two zero bytes, a type code, the rank, a 32-bit size for each axis, and then the
// elements in row-major order. All numbers are big-endian.
#include "retape/data/idx.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <memory>
#include <system_error>

#include "core/fail.h"
#include "core/layout.h"
#include "dispatch/context.h"
#include "retape/creation.h"

namespace retape::data {
namespace {

using Bytes = std::vector<unsigned char>;

/// A file that zlib unpacks if it is gzipped, and passes through if not.
class File {
 public:
  explicit File(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) refuse("cannot be opened: ", std::generic_category().message(errno));
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail<FileError>("read_idx: '", path_, "' ", parts...);
  }

  /// Memory grows with what the file holds, not with `count`, which a damaged header may have set.
  Bytes read(int64_t count, std::string_view what) {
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

  /// Reaching the end is also what makes zlib compare the checksum.
  void expect_end() {
    unsigned char extra = 0;
    if (read_some(&extra, 1) != 0) refuse("has trailing bytes after the elements that it declares");
    if (status() == Z_BUF_ERROR) refuse("is truncated: it ends before its gzip checksum");
  }

 private:
  int64_t read_some(unsigned char* target, int64_t count) {
    const int got = gzread(file_.get(), target, static_cast<unsigned>(count));
    if (status() == Z_ERRNO) refuse("cannot be read: ", std::generic_category().message(errno));
    if (got < 0 || status() == Z_DATA_ERROR) {
      refuse("is damaged: its gzip data is invalid, or fails the checksum");
    }
    return got;
  }

  int status() const {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    return code;
  }

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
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
  const Bytes sizes = file.read(4 * rank, "its sizes");
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(from_big_endian<std::uint32_t>(&sizes[4 * axis]));
  }
  int64_t bytes = sizeof(double);
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      file.refuse("is damaged: the size of its shape ", shape, " overflows 64 bits");
    }
  }
  return shape;
}

template <class Stored, class Element = Stored>
Tensor read_tensor(File& file, int64_t rank) {
  const Shape shape = read_shape(file, rank);
  const int64_t count = product(shape);
  const Bytes bytes = file.read(count * int64_t{sizeof(Stored)}, message("its shape ", shape));
  file.expect_end();

  const Unrecorded unrecorded;
  Tensor tensor = empty(shape, {.dtype = dtype_of<Element>});
  auto* elements = tensor.data<Element>();
  for (int64_t i = 0; i < count; ++i) {
    elements[i] = from_big_endian<Stored>(&bytes[i * sizeof(Stored)]);
  }
  return tensor;
}

}  // namespace

Tensor read_idx(const std::string& path) {
  File file(path);
  const Bytes header = file.read(4, "its header");
  if (header[0] != 0 || header[1] != 0) {
    file.refuse("is not an IDX file: it doesn't begin with two zero bytes");
  }
  const int type = header[2];
  const int rank = header[3];
  switch (type) {
    case 0x08: return read_tensor<std::uint8_t>(file, rank);
    case 0x09: return read_tensor<std::int8_t>(file, rank);
    case 0x0B: return read_tensor<std::int16_t, std::int32_t>(file, rank);
    case 0x0C: return read_tensor<std::int32_t>(file, rank);
    case 0x0D: return read_tensor<float>(file, rank);
    case 0x0E: return read_tensor<double>(file, rank);
    default: file.refuse("is not an IDX file: it has the unknown type code ", type);
  }
}

}  // namespace retape::data
