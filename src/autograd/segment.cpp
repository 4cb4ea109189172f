#include "autograd/segment.h"

#include <set>

#include "dispatch/history.h"

namespace retape::autograd {

Segment::Segment(std::span<const Tensor> outputs, std::uint64_t since) {
  std::set<std::pair<const Node*, std::uint32_t>> seen;
  const auto follow = [&](const Edge& edge) {
    if (!edge) return;
    const bool is_exit = edge.node->is_leaf() || edge.node->sequence < since;
    if (!seen.emplace(edge.node.get(), is_exit ? edge.output : 0).second) return;
    if (is_exit) {
      exits.push_back(edge);
    } else {
      nodes.push_back(edge.node.get());
    }
  };
  for (const Tensor& output : outputs) follow(edge_of(output));
  for (std::size_t next = 0; next < nodes.size();
       ++next) {  // NOLINT(modernize-loop-convert): it grows.
    for (const Edge& input : nodes[next]->inputs) follow(input);
  }
}

}  // namespace retape::autograd
