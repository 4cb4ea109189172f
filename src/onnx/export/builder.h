// The nodes of a graph that is being written.
#pragma once

#include <span>
#include <unordered_map>

#include "onnx/file.h"

namespace retape::onnx {

/// The name of a value in the file.
using Name = std::string;

/// What a form throws if ONNX can't express its op. It counts only if an output needs that op.
struct NoForm {
  std::string reason = {};
};

class Builder {
 public:
  explicit Builder(int64_t opset) : opset(opset) {}

  const int64_t opset;

  /// Adds a node with one output. Without attributes, an equal existing node is reused.
  Name operator()(const std::string& op, const Names& inputs, NamedAttributes attributes = {});
  Names add(const std::string& op, int64_t outputs, const Names& inputs,
            NamedAttributes attributes);
  /// A value that can't be written, and why.
  Name lacking(const std::string& reason);
  /// The node that makes the value, if it is an `op`.
  const Node* maker(const Name& value, std::string_view op) const;

  Name constant(const Tensor& tensor);
  /// A scalar. An integer may be a free size.
  Name number(Scalar number, Dtype dtype);
  /// A vector of int64. Its elements may be free sizes.
  Name list(std::span<const int64_t> sizes);
  Name list(std::initializer_list<int64_t> sizes) { return list({sizes.begin(), sizes.size()}); }
  /// Lets later nodes read free sizes from this value.
  void note_shape(const Name& value, const Shape& shape);

  // Nodes that many forms need.
  Name cast(const Name& x, Dtype dtype) { return (*this)("Cast", {x}, {{"to", code_of(dtype)}}); }
  Name reshape(const Name& x, const Shape& shape);
  Name transpose(const Name& x, const Shape& order);
  Name swap_axes(const Name& x, int64_t rank, int64_t first, int64_t second);
  Name slice(const Name& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  Name reduce(const std::string& op, const Name& x, const Shape& axes, bool keeps_axes);
  Name full(const Shape& shape, Scalar value, Dtype dtype);
  /// 0 to `count`, without `count`.
  Name range(int64_t count);

  /// The nodes that these values need. Throws with all the reasons if any is lacking.
  std::vector<Node> nodes_for(const Names& values) const;

 private:
  /// A vector of one element.
  Name size(int64_t size);
  Name derived_size(int64_t symbol);

  std::vector<Node> nodes_;
  std::unordered_map<Name, std::size_t> makers_;
  std::unordered_map<std::string, Name> known_;  // By the text of what they compute.
  std::unordered_map<Name, std::string> reasons_;
  std::map<int64_t, std::pair<Name, int64_t>> axes_;  // For a free size, an axis that has it.
  std::map<int64_t, Name> sizes_;
};

}  // namespace retape::onnx
