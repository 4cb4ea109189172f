// What an ONNX file holds, apart from its encoding.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "io/file.h"
#include "retape/onnx.h"

namespace retape::onnx {

using Tensors = std::vector<Tensor>;
using Integers = std::vector<int64_t>;
using Reals = std::vector<double>;
using Names = std::vector<std::string>;

inline constexpr int64_t oldest_opset = 11;
inline constexpr int64_t newest_opset = 29;
/// The limit of protocol buffers. Larger weights lie in other files.
inline constexpr int64_t max_file_bytes = (int64_t{1} << 31) - 1;
/// Of nodes, of initializers, and of any other list but a tensor's elements.
inline constexpr int64_t max_list_length = 1'000'000;

/// The first alternative stands for the kinds that no operator of ours takes, such as a graph.
using Attribute =
    std::variant<std::monostate, int64_t, double, std::string, Tensor, Integers, Reals, Names>;
using NamedAttributes = std::map<std::string, Attribute, std::less<>>;

struct Node {
  /// Outside the default domain, "domain::operator".
  std::string op;
  std::string name;
  /// An empty name stands for an absent optional input.
  Names inputs;
  Names outputs;
  NamedAttributes attributes;
};

/// What a tensor was to the model that it came from. ONNX itself has no word for that.
enum class Role { unstated, parameter, buffer };

struct Initializer {
  std::string name;
  Tensor tensor;
  Role role = Role::unstated;
};

struct File {
  std::string producer;
  int64_t opset = 0;
  std::vector<Node> nodes;
  std::vector<Initializer> initializers;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// ONNX's number for a dtype, and the dtype of such a number if we have it.
int64_t code_of(Dtype dtype);
std::optional<Dtype> dtype_with_code(int64_t code);

/// External data is read from the folder of `path`. Without a path, it is refused.
File decode(const io::InputFile& input, const std::string& path);

/// All of the file in one message.
std::string encode(const File& file);
/// The same into a file. If it would be too large, the weights go to "`path`.data".
void write(const File& file, const std::string& path, bool has_external_data);

}  // namespace retape::onnx
