#include "retape/draw.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "autograd/segment.h"
#include "core/fail.h"
#include "dispatch/history.h"

namespace retape {
namespace {

// Inside a quoted label, Graphviz reads backslashes and HTML's entities.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : text) {
    if (character == '\\' || character == '"') result += '\\';
    result += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
    if (character == '&') result += "amp;";
  }
  return result;
}

class Drawing {
 public:
  explicit Drawing(const StateDict& names) {
    for (const auto& [name, tensor] : names) {
      if (tensor.defined()) names_.emplace(find_leaf(tensor), name);
    }
  }

  void add_op(const Node& op) { add(op, op.name(), numbers_.empty() ? "#c8e6c9" : "#eeeeee"); }

  void add_leaf(const Node& leaf) {
    const auto named = names_.find(&leaf);
    add(leaf, named == names_.end() ? "leaf" : named->second, "#bbdefb");
  }

  // Draws the arrows into an op that has been added, and its leaves.
  void connect(const Node& op) {
    for (const Edge& input : op.inputs) {
      if (!input) continue;
      if (input.node->is_leaf() && !numbers_.contains(input.node.get())) add_leaf(*input.node);
      const auto from = numbers_.find(input.node.get());
      dot_ << "  " << (from == numbers_.end() ? "rest" : std::to_string(from->second)) << " -> "
           << numbers_.at(&op) << ";\n";
    }
  }

  std::string finish(std::size_t left_out) {
    if (left_out != 0) dot_ << "  rest [label=\"" << left_out << " more ops\", style=dashed];\n";
    return "digraph tape {\n  ranksep=0.25;\n"
           "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\", fontsize=10];\n" +
           dot_.str() + "}\n";
  }

 private:
  void add(const Node& node, std::string_view name, std::string_view colour) {
    const std::size_t number = numbers_.size();
    numbers_[&node] = number;
    dot_ << "  " << number << " [label=\"" << escaped(name) << "\\n"
         << escaped(message(node.outputs.at(0).shape)) << "\", fillcolor=\"" << colour << "\"];\n";
  }

  std::map<const Node*, std::string> names_;
  std::map<const Node*, std::size_t> numbers_;
  std::ostringstream dot_;
};

}  // namespace

std::string draw(const Tensor& tensor, const DrawTapeOptions& options) {
  if (!tensor.requires_grad()) {
    fail<AutogradError>(
        "draw: the tensor doesn't require a gradient, so there is no tape behind it");
  }
  if (options.max_ops < 1) {
    fail<ValueError>("draw: max_ops must be positive, but it is ", options.max_ops);
  }
  const autograd::Segment tape(std::span(&tensor, 1), 0);
  const std::span shown(tape.nodes.data(),
                        std::min<std::size_t>(tape.nodes.size(), options.max_ops));
  Drawing drawing(options.names);
  if (shown.empty()) drawing.add_leaf(*tape.exits.at(0).node);
  for (const Node* op : shown) drawing.add_op(*op);
  for (const Node* op : shown) drawing.connect(*op);
  return drawing.finish(tape.nodes.size() - shown.size());
}

}  // namespace retape
