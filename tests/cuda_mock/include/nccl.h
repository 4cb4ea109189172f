// As much of NCCL as its plugin calls.
#pragma once

#include <cuda_runtime_api.h>

enum ncclResult_t {
  ncclSuccess = 0,
  ncclUnhandledCudaError = 1,
  ncclSystemError = 2,
  ncclInvalidArgument = 4,
  ncclInvalidUsage = 5,
};
enum ncclDataType_t { ncclInt8, ncclUint8, ncclInt32, ncclInt64 = 4, ncclFloat32 = 7, ncclFloat64 };
enum ncclRedOp_t { ncclSum, ncclProd, ncclMax, ncclMin };

using ncclComm_t = struct ncclComm*;

struct ncclUniqueId {
  char internal[128];
};

const char* ncclGetErrorString(ncclResult_t result);
const char* ncclGetLastError(ncclComm_t world);
ncclResult_t ncclGetUniqueId(ncclUniqueId* id);
ncclResult_t ncclCommInitRank(ncclComm_t* world, int size, ncclUniqueId id, int rank);
ncclResult_t ncclCommAbort(ncclComm_t world);
ncclResult_t ncclCommGetAsyncError(ncclComm_t world, ncclResult_t* error);

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t world, cudaStream_t stream);
ncclResult_t ncclBroadcast(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           int root, ncclComm_t world, cudaStream_t stream);
ncclResult_t ncclAllGather(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclComm_t world, cudaStream_t stream);
