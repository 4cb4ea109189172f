#include "onnx/tensor_reader.h"

#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "core/dtypes.h"
#include "dispatch/allocate.h"
#include "onnx/schema.h"

namespace retape::onnx {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "raw data is copied as it lies");

constexpr std::pair<Dtype, int64_t> dtype_codes[] = {
    {float32, 1}, {uint8, 2}, {int8, 3},     {uint16, 4},   {int16, 5},    {int32, 6},
    {int64, 7},   {bool_, 9}, {float16, 10}, {float64, 11}, {bfloat16, 16}};

template <class... Parts>
[[noreturn]] void refuse_tensor(const Message& stored, const Parts&... parts) {
  stored.input().refuse("has a tensor '", stored.text(TensorField::name), "' ", parts...);
}

Shape stored_shape(const Message& stored) {
  const Integers sizes = stored.numbers<int64_t>(TensorField::sizes);
  if (sizes.size() > max_rank) refuse_tensor(stored, "with more than ", max_rank, " axes");
  Shape shape;
  for (const int64_t size : sizes) {
    shape.push_back(size);
    if (size < 0 || size_overflows(shape)) {
      refuse_tensor(stored, "with a size that is negative or too large: ", size);
    }
  }
  return shape;
}

// float16 and bfloat16 values are listed as their bit patterns.
template <class Listed>
Tensor read_listed(const Message& stored, int field, Dtype dtype, const Shape& shape) {
  int64_t count = 0;
  stored.for_each_number<Listed>(field, [&](Listed /*number*/) { ++count; });
  if (count != product(shape)) refuse_tensor(stored, shape, " with ", count, " elements");
  Tensor tensor = allocate("onnx.load", {dtype, shape});
  with_computing_type(is_half(dtype) ? uint16 : dtype, [&]<class T>(T) {
    T* next = reinterpret_cast<T*>(impl(tensor).first_element());
    stored.for_each_number<Listed>(field, [&](Listed number) { *next++ = static_cast<T>(number); });
  });
  return tensor;
}

int64_t whole_number(const Message& stored, const std::string& text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) {
    refuse_tensor(stored, "whose external data has '", text, "' for an offset or a length");
  }
  return number;
}

bool lies_within(const fs::path& file, const fs::path& folder) {
  const fs::path rest = file.lexically_relative(folder);
  return !folder.empty() && !rest.empty() && *rest.begin() != "..";
}

}  // namespace

int64_t code_of(Dtype dtype) {
  if (is_complex(dtype)) fail<ValueError>("onnx.export: there is no ONNX form for ", dtype);
  return std::ranges::find(dtype_codes, dtype, &std::pair<Dtype, int64_t>::first)->second;
}

std::optional<Dtype> dtype_with_code(int64_t code) {
  const auto* found = std::ranges::find(dtype_codes, code, &std::pair<Dtype, int64_t>::second);
  return found == std::end(dtype_codes) ? std::nullopt : std::optional(found->first);
}

Tensor TensorReader::read(const Message& stored) {
  const int64_t code = stored.integer(TensorField::dtype);
  const std::optional<Dtype> dtype = dtype_with_code(code);
  if (!dtype) refuse_tensor(stored, "of ONNX's type ", code, ", for which retape has no dtype");
  const Shape shape = stored_shape(stored);
  if (stored.integer(TensorField::is_external) != 0) return read_external(stored, *dtype, shape);
  if (!stored.has(TensorField::raw)) {
    if (dtype == float32) return read_listed<float>(stored, TensorField::floats, *dtype, shape);
    if (dtype == float64) return read_listed<double>(stored, TensorField::doubles, *dtype, shape);
    const int field = dtype == int64 ? TensorField::int64s : TensorField::int32s;
    return read_listed<int64_t>(stored, field, *dtype, shape);
  }
  const std::string_view raw = stored.child(TensorField::raw).bytes();
  if (std::ssize(raw) != product(shape) * itemsize(*dtype)) {
    refuse_tensor(stored, shape, " of ", *dtype, " with ", raw.size(), " bytes");
  }
  Tensor tensor = allocate("onnx.load", {*dtype, shape});
  if (!raw.empty()) std::memcpy(impl(tensor).first_element(), raw.data(), raw.size());
  return tensor;
}

Tensor TensorReader::read_external(const Message& stored, Dtype dtype, const Shape& shape) {
  const int64_t bytes = product(shape) * itemsize(dtype);
  std::string location;
  int64_t offset = 0;
  for (const Message& entry : stored.children(TensorField::external)) {
    const std::string key = entry.text(EntryField::key);
    const std::string value = entry.text(EntryField::value);
    if (key == "location") location = value;
    if (key == "offset") offset = whole_number(stored, value);
    if (key == "length" && whole_number(stored, value) != bytes) {
      refuse_tensor(stored, shape, " of ", dtype, " with ", value, " bytes");
    }
  }
  const std::string path = find_in_folder(stored, location);
  const io::InputFile data("onnx.load", path);
  data.expect(offset, bytes, message("the tensor '", stored.text(TensorField::name), "'"));
  if ((bytes_taken_[path] += bytes) > data.size()) {
    refuse_tensor(stored, "that shares its external data with others");
  }
  Tensor tensor = allocate("onnx.load", {dtype, shape});
  data.read(offset, bytes, impl(tensor).first_element());
  return tensor;
}

// A model that is a link, as in the cache of a hub, also has the folder that it leads to.
std::string TensorReader::find_in_folder(const Message& stored, const std::string& location) const {
  std::error_code error;  // A path that can't be resolved is empty, and so within no folder.
  const fs::path folder = fs::canonical(fs::absolute(path_, error).parent_path(), error);
  const fs::path named = (folder / location).lexically_normal();
  const bool is_plain = !path_.empty() && location.find('\0') == std::string::npos &&
                        fs::path(location).is_relative() && lies_within(named, folder);
  const fs::path file = is_plain ? fs::weakly_canonical(named, error) : fs::path();
  if (!lies_within(file, folder) && !lies_within(file, fs::canonical(path_, error).parent_path())) {
    refuse_tensor(stored, "whose external data '", location.c_str(),
                  "' is not in the model's folder");
  }
  return file;
}

}  // namespace retape::onnx
