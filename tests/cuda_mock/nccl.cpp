// NCCL for a world of one rank, in which each collective is a copy.
#include <nccl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "device.h"

struct ncclComm {
  bool is_aborted = false;
};

namespace {

// An abort frees the communicator.
void require_alive(ncclComm_t world) {
  if (!world || world->is_aborted) std::abort();
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclSystemError ? "unhandled system error" : "invalid usage";
}

const char* ncclGetLastError(ncclComm_t /*world*/) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {"the only one"};
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* world, int size, ncclUniqueId id, int rank) {
  static ncclComm only;
  if (cuda_mock::readiness() != cudaSuccess) return ncclUnhandledCudaError;
  if (size != 1 || rank != 0 || id.internal[0] == 0) return ncclInvalidUsage;
  *world = &only;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t world) {
  require_alive(world);
  world->is_aborted = true;
  std::puts("cuda mock: the communicator is aborted");
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t world, ncclResult_t* error) {
  require_alive(world);
  *error = cuda_mock::lacks("network") ? ncclSystemError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclAllGather(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclComm_t world, cudaStream_t stream) {
  require_alive(world);
  const std::size_t bytes = count * (type <= ncclUint8                          ? 1
                                     : type == ncclInt32 || type == ncclFloat32 ? 4
                                                                                : 8);
  if (!cuda_mock::is_on_device(from, bytes) || !cuda_mock::is_on_device(to, bytes))
    return ncclInvalidArgument;
  const cudaError_t status = cuda_mock::enqueue(stream, [=] { std::memmove(to, from, bytes); });
  return status == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t /*op*/, ncclComm_t world, cudaStream_t stream) {
  return ncclAllGather(from, to, count, type, world, stream);
}

ncclResult_t ncclBroadcast(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t world, cudaStream_t stream) {
  return root == 0 ? ncclAllGather(from, to, count, type, world, stream) : ncclInvalidArgument;
}
