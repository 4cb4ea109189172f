// The NCCL plugin: collectives on GPU memory, on a stream beside that of the kernels.
#include <cuda_runtime_api.h>
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "kernel/transport.h"
#include "plugins/cuda/current_device.h"
#include "plugins/nccl/watchdog.h"

namespace retape::kernel::nccl {
namespace {

void check(ncclResult_t status) {
  if (status == ncclSuccess) return;
  fail<DistributedError>("NCCL failed: ", ncclGetErrorString(status), ". ",
                         ncclGetLastError(nullptr));
}

void check(cudaError_t status) {
  if (status != cudaSuccess) fail<DeviceError>("cuda: ", cudaGetErrorString(status));
}

ncclDataType_t type_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::uint8: return ncclUint8;
    case Dtype::int8: return ncclInt8;
    case Dtype::int32: return ncclInt32;
    case Dtype::int64: return ncclInt64;
    case Dtype::float32: return ncclFloat32;
    case Dtype::float64: return ncclFloat64;
    case Dtype::bool_:
    case Dtype::uint16:
    case Dtype::int16:
    case Dtype::float16:
    case Dtype::bfloat16:
    case Dtype::complex64:
    case Dtype::complex128: break;
  }
  fail<DtypeError>("nccl: cannot combine values of ", dtype);
}

// NCCL takes one rank for each GPU. Indices don't tell, since each rank may see other cards.
void check_own_gpu(Transport& host, int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  std::vector<std::array<char, sizeof properties.uuid>> ids(host.size());
  host.all_gather(ids.data(), &properties.uuid, sizeof properties.uuid);
  for (auto id = ids.begin(); id != ids.end(); ++id) {
    const auto first = std::ranges::find(ids, *id);
    if (first == id) continue;
    fail<DistributedError>("distributed: ranks ", first - ids.begin(), " and ", id - ids.begin(),
                           " use the same GPU, which NCCL doesn't allow. Call ",
                           "cuda.set_device(distributed.get_local_rank()) before its first use.");
  }
}

// It is never destroyed.
class NcclChannel final : public Channel {
 public:
  NcclChannel(Transport& host, int device, cudaStream_t kernels,
              const std::chrono::milliseconds& patience)
      : device_(device),
        kernels_(kernels),
        patience_(patience),
        watchdog_(*new Watchdog(device, check)) {
    const cuda::CurrentDevice current(device, check);
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    ncclUniqueId id{};
    if (host.rank() == 0) check(ncclGetUniqueId(&id));
    host.broadcast(&id, sizeof id, 0);
    watchdog_.guard(patience_, stream_,
                    [&] { check(ncclCommInitRank(&world_, host.size(), id, host.rank())); });
    // This runs before CUDA's own handler. A child of a fork can't use the card.
    static const pid_t owner = getpid();
    constexpr auto at_exit = [](int status, void* self) {
      if (getpid() == owner) static_cast<NcclChannel*>(self)->end(status == 0);
    };
    on_exit(at_exit, this);
  }

  void all_reduce(void* data, std::int64_t count, Dtype dtype, Combine combine) override {
    static constexpr ncclRedOp_t ops[] = {ncclSum, ncclProd, ncclMin, ncclMax};
    exchange([&] {
      return ncclAllReduce(data, data, count, type_of(dtype), ops[static_cast<int>(combine)],
                           world_, stream_);
    });
  }

  void broadcast(void* data, std::int64_t bytes, int root) override {
    exchange([&] { return ncclBroadcast(data, data, bytes, ncclUint8, root, world_, stream_); });
  }

  void all_gather(void* all, const void* own, std::int64_t bytes) override {
    exchange([&] { return ncclAllGather(own, all, bytes, ncclUint8, world_, stream_); });
  }

  void join() override {
    if (!world_) return;
    const cuda::CurrentDevice current(device_, check);
    order(stream_, kernels_);
    ncclResult_t earlier = ncclSuccess;
    check_or_abort(ncclCommGetAsyncError(world_, &earlier));
    check_or_abort(earlier);
  }

 private:
  template <class Begin>
  void exchange(const Begin& begin) {
    if (!world_) fail<DistributedError>("NCCL has failed before, and can't be used again");
    const cuda::CurrentDevice current(device_, check);
    order(kernels_, stream_);
    watchdog_.guard(patience_, stream_, [&] { check_or_abort(begin()); });
  }

  // Without the abort, NCCL's kernels would wait for ever, and all of ours behind them.
  void check_or_abort(ncclResult_t status) {
    if (status != ncclSuccess) static_cast<void>(ncclCommAbort(std::exchange(world_, nullptr)));
    check(status);
  }

  // Other ranks may be waiting for exchanges in flight. After a failure, the launcher ends them.
  void end(bool is_success) noexcept {
    try {
      const cuda::CurrentDevice current(device_, check);
      if (world_ && !is_success) static_cast<void>(ncclCommAbort(std::exchange(world_, nullptr)));
      if (world_) check(cudaStreamSynchronize(stream_));
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the driver has gone.
    }
    watchdog_.forget_all();
  }

  // What `later` is given from now on waits for what `earlier` has been given so far.
  void order(cudaStream_t earlier, cudaStream_t later) const {
    check(cudaEventRecord(event_, earlier));
    check(cudaStreamWaitEvent(later, event_, 0));
  }

  int device_;
  cudaStream_t kernels_;
  const std::chrono::milliseconds& patience_;
  Watchdog& watchdog_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
  ncclComm_t world_ = nullptr;
};

Channel& connect(Transport& host, int device, void* stream,
                 const std::chrono::milliseconds& patience) {
  check_own_gpu(host, device);
  return *new NcclChannel(host, device, static_cast<cudaStream_t>(stream), patience);
}

}  // namespace
}  // namespace retape::kernel::nccl

extern "C" const void* retape_nccl_entry() {
  static const retape::kernel::NcclPlugin plugin{retape::kernel::nccl::connect};
  return &plugin;
}
