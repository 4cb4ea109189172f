// Exchanges for retape's own use. `purpose` appears in the error for ranks that are out of step.
#pragma once

#include <string>
#include <vector>

#include "retape/distributed.h"
#include "retape/state_tree.h"

namespace retape::distributed {

void all_reduce(std::string_view purpose, const Tensor& tensor, ReduceOp op);
void broadcast(std::string_view purpose, const Tensor& tensor, int src);

/// The trees may differ in any way. Their tensors arrive on the CPU.
std::vector<StateTree> all_gather(std::string_view purpose, const StateTree& tree);
/// Rank 0's tree.
StateTree broadcast(std::string_view purpose, const StateTree& tree);

}  // namespace retape::distributed
