// The processes that `mpirun` starts, and tensors between them. See `docs/distributed.md`.
//
// Every rank must make the same calls in the same order. Ranks that don't get a DistributedError.
#pragma once

#include <chrono>
#include <vector>

#include "retape/tensor.h"

namespace retape::distributed {

struct GroupOptions {
  /// How long a rank waits for the others to come to a call.
  std::chrono::milliseconds timeout = std::chrono::minutes(30);
};

/// Whether the MPI plugin can be loaded. A single rank doesn't need it.
bool is_available();

/// Joins the other ranks. Without a launcher, there is a single rank. Unless the number of threads
/// has been set, it becomes this rank's share of the host's cores.
void init_process_group(const GroupOptions& options = {});
/// Whether `init_process_group` has been called, and the group not destroyed.
bool is_initialized();
/// Leaves the group of ranks. A program may end without calling this.
void destroy_process_group();

/// The index of this process among all ranks, from 0.
int get_rank();
/// The number of ranks in the group.
int get_world_size();
/// The place of this rank among those of its host.
int get_local_rank();

enum class ReduceOp { sum, avg, product, min, max };

/// Combines the tensors of all ranks by `op`, in place and off the tape.
void all_reduce(const Tensor& tensor, ReduceOp op = ReduceOp::sum);
/// Overwrites the tensor with that of rank `src`, in place and off the tape.
void broadcast(const Tensor& tensor, int src);

/// The tensor of each rank. They must have one shape and dtype.
std::vector<Tensor> all_gather(const Tensor& tensor);

/// Waits until all ranks have reached this call.
void barrier();

}  // namespace retape::distributed
