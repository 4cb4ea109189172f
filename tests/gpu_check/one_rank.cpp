// Runs the NCCL plugin in a world of one rank, for which a process group never calls it.
// With an argument, it then leaves the stream alone until the time limit ends the process: the
// mock's stream gets nowhere unless someone waits for it.
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "core/plugin.h"
#include "dispatch/gpu.h"
#include "kernel/transport.h"
#include "retape/creation.h"
#include "retape/error.h"
#include "retape/ops/elementwise.h"

namespace retape {
namespace {

class Alone final : public kernel::Transport {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  bool allows_threads() const override { return true; }
  std::optional<std::vector<std::uint64_t>> meet(std::uint64_t token,
                                                 std::chrono::milliseconds /*patience*/) override {
    return std::vector{token};
  }
  void all_reduce(void* /*data*/, int64_t /*count*/, Dtype /*dtype*/,
                  kernel::Combine /*combine*/) override {}
  void broadcast(void* /*data*/, int64_t /*bytes*/, int /*root*/) override {}
  void all_gather(void* all, const void* own, int64_t bytes) override {
    std::memcpy(all, own, bytes);
  }
};

bool exchanges(bool stalls) {
  static const std::chrono::milliseconds patience(stalls ? 500 : 60'000);
  constexpr int64_t count = 1000;
  const LoadedPlugin plugin = load_plugin("nccl");
  if (!plugin.table) throw DistributedError(plugin.failure);
  Alone host;
  kernel::Channel& channel = static_cast<const kernel::NcclPlugin*>(plugin.table)
                                 ->connect(host, gpu_index(), gpu().stream(), patience);

  // Kernels stand before and after the exchange, so that both must be in order with it.
  const Tensor values = linspace(0, 1, count);
  const Tensor own = values.to(gpu_device) * 2;
  const Tensor all = zeros({count}, {.device = gpu_device});
  channel.all_reduce(own.data_ptr(), count, float32, kernel::Combine::sum);
  channel.broadcast(own.data_ptr(), count * 4, 0);
  channel.all_gather(all.data_ptr(), own.data_ptr(), count * 4);
  channel.join();
  if (stalls) pause();
  return (all / 2).to_vector<float>() == values.to_vector<float>();
}

}  // namespace
}  // namespace retape

int main(int count, char** /*arguments*/) {
  try {
    const bool is_right = retape::exchanges(count > 1);
    std::puts(is_right ? "the values came through" : "the values are wrong");
    return is_right ? 0 : 1;
  } catch (const retape::Error& error) {
    std::puts(error.what());
    return 1;
  }
}
