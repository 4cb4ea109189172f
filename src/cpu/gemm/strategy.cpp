#include "cpu/gemm/strategy.h"

#include <array>
#include <atomic>
#include <cstdlib>

#include "core/fail.h"
#include "core/host.h"
#include "cpu/gemm/blas.h"
#include "cpu/simd/target.h"
#include "kernel/kernel.h"

namespace retape {
namespace {

enum class Choice : std::uint8_t { automatic, blas, native, unread };
constexpr std::array<std::string_view, 3> names{"auto", "blas", "native"};

std::atomic<Choice> chosen = Choice::unread;
std::atomic<bool> has_warned = false;

Choice parse(std::string_view subject, std::string_view name) {
  const auto* const found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail<ValueError>(subject, R"(: expected "auto", "blas" or "native", got ")", name, '"');
  }
  return static_cast<Choice>(found - names.begin());
}

Choice choice() {
  Choice current = chosen.load(std::memory_order_relaxed);
  if (current != Choice::unread) return current;
  const char* const name = std::getenv("RETAPE_GEMM");
  const Choice initial = name && *name ? parse("RETAPE_GEMM", name) : Choice::automatic;
  return chosen.compare_exchange_strong(current, initial) ? initial : current;
}

}  // namespace

std::vector<std::string> gemm_backends() { return {names.begin() + 1, names.end()}; }

void set_gemm_backend(std::string_view name) {
  chosen = parse("set_gemm_backend", name);
  has_warned = false;
  ++kernel::settings_revision;
}

std::string get_gemm_backend() { return std::string(names[static_cast<std::size_t>(choice())]); }

namespace kernel::cpu::gemm {

// With AVX2 and AVX-512, the native strategy measures as fast as OpenBLAS on large products.
bool auto_prefers_blas() { return simd_target() == SimdTarget::baseline; }

bool blas_takes(Dtype dtype, const Product& product) {
  constexpr int64_t least_large_size = 32;
  const Choice current = choice();
  if (current == Choice::native || product.multiply_adds() == 0) return false;
  if (current == Choice::automatic) {
    return std::min({product.m, product.n, product.k}) >= least_large_size && auto_prefers_blas() &&
           !Blas::obstacle(dtype, product);
  }
  const char* const obstacle = Blas::obstacle(dtype, product);
  if (obstacle && !has_warned.exchange(true)) {
    warn(message(R"(matmul: the "blas" strategy gives way to "native" for a product in )", dtype,
                 " with m = ", product.m, ", n = ", product.n, ", k = ", product.k, ": ",
                 obstacle));
  }
  return !obstacle;
}

}  // namespace kernel::cpu::gemm
}  // namespace retape
