// Copies to, from and within the GPU. Those within it and the smallest uploads share one launch.
#include <vector>

#include "plugins/cuda/blocks.h"

namespace retape::kernel::cuda {
namespace {

struct alignas(16) Chunk {
  std::byte bytes[16];
};

struct Piece {
  std::byte* to;
  const std::byte* from;  // Null if the data is in the launch's own `carried`.
  int64_t bytes;
  std::byte carried[sizeof(Chunk)];
};

// `blocks_each` blocks take each piece.
struct Pieces {
  static constexpr int capacity = 96;

  int count = 0;
  int blocks_each = 1;
  Piece all[capacity];

  template <class Unit>
  RETAPE_DEVICE void copy(std::byte* to, const std::byte* from, int64_t units) const {
    const int64_t step = int64_t{blocks_each} * block_size();
    for (int64_t i = block_index() % blocks_each * block_size() + thread_index(); i < units;
         i += step) {
      reinterpret_cast<Unit*>(to)[i] = reinterpret_cast<const Unit*>(from)[i];
    }
  }

  RETAPE_DEVICE void operator()() const {
    const Piece& piece = all[block_index() / blocks_each];
    if (!piece.from) return copy<std::byte>(piece.to, piece.carried, piece.bytes);
    const auto addresses =
        reinterpret_cast<std::uintptr_t>(piece.to) | reinterpret_cast<std::uintptr_t>(piece.from);
    const int64_t chunks = addresses % sizeof(Chunk) == 0 ? piece.bytes / sizeof(Chunk) : 0;
    const int64_t done = chunks * sizeof(Chunk);
    copy<Chunk>(piece.to, piece.from, chunks);
    copy<std::byte>(piece.to + done, piece.from + done, piece.bytes - done);
  }

  Piece& add(void* to, int64_t bytes) {
    if (count == capacity) send();
    const int64_t blocks = std::min<int64_t>(ceil_div(bytes, 64 * most_threads), 256);
    blocks_each = std::max(blocks_each, static_cast<int>(blocks));
    return all[count++] = {static_cast<std::byte*>(to), nullptr, bytes, {}};
  }

  void send() {
    launch(int64_t{count} * blocks_each, most_threads, *this);
    count = 0;
    blocks_each = 1;
  }
};

enum class Way { within, carried, up, down };

struct Route {
  Way way;
  int64_t bytes;
};

void run_routes(const std::vector<Route>& routes, Pointers pointers) {
  Pieces pieces{};
  bool downloads = false;
  for (const auto [way, bytes] : routes) {
    void* const to = *pointers++;
    const void* const from = *pointers++;
    if (bytes == 0) continue;
    if (way == Way::within) {
      pieces.add(to, bytes).from = static_cast<const std::byte*>(from);
    } else if (way == Way::carried) {
      std::memcpy(pieces.add(to, bytes).carried, from, bytes);
    } else if (way == Way::up) {
      upload(to, from, bytes);
    } else {
      downloads = true;
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, runtime().stream));
    }
  }
  pieces.send();
  if (downloads) card().synchronize();
}

}  // namespace

Ref<Kernel> prepare(const Transfer& /*transfer*/, Operands operands) {
  std::vector<Route> routes;
  bool waits = false;
  int64_t uploaded = 0;
  for (std::size_t i = 0; i < operands.size(); i += 2) {
    const int64_t bytes = product(operands[i].shape) * itemsize(operands[i].dtype);
    const Way way = !is_gpu(operands[i].device)       ? Way::down
                    : is_gpu(operands[i + 1].device)  ? Way::within
                    : bytes <= int64_t{sizeof(Chunk)} ? Way::carried
                                                      : Way::up;
    waits |= way == Way::down;
    if (way == Way::up) uploaded += bytes;
    routes.push_back({way, bytes});
  }
  Ref<Kernel> kernel = kernel_of(waits ? "copy and wait" : "copy",
                                 [routes](Pointers pointers) { run_routes(routes, pointers); });
  kernel->can_be_captured = false;
  // A wait lasts as long as the stream takes, and the host copies some 8 bytes a nanosecond.
  kernel->cost = (waits ? 1'000'000 : 0) + uploaded / 8;
  return kernel;
}

}  // namespace retape::kernel::cuda
