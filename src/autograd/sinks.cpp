#include "autograd/sinks.h"

#include <algorithm>
#include <unordered_set>

namespace retape::autograd {

Sinks::Sinks(std::span<const Flow> seeds, bool create_graph) {
  std::vector<std::vector<const Node*>> leaves;  // Of each sink.
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending;
  for (const Flow& seed : seeds) pending.push_back(seed.edge.node.get());
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (auto sink = node->extras ? node->extras->sink.lock() : nullptr) {
      if (awaited_[node].edges++ > 0) continue;
      const auto place = std::ranges::find(sinks_, sink) - sinks_.begin();
      if (place == std::ssize(sinks_)) sinks_.push_back(std::move(sink));
      leaves.resize(sinks_.size());
      leaves[place].push_back(node);
    } else if (seen.insert(node).second) {
      for (const Edge& input : node->inputs) {
        if (input) pending.push_back(input.node.get());
      }
    }
  }
  for (std::size_t place = 0; place < sinks_.size(); ++place) {
    std::unique_ptr<GradientSink::Round> round = sinks_[place]->begin(leaves[place], create_graph);
    if (!round) continue;
    for (const Node* leaf : leaves[place]) awaited_[leaf].round = round.get();
    rounds_.push_back(std::move(round));
  }
}

GradientSink::Round* Sinks::count_off(const Node& node) {
  const auto found = awaited_.find(&node);
  return found != awaited_.end() && --found->second.edges == 0 ? found->second.round : nullptr;
}

void Sinks::finish() const {
  for (const auto& round : rounds_) round->finish();
}

}  // namespace retape::autograd
