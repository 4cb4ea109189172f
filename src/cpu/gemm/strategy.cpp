#include "cpu/gemm/strategy.h"

#include <array>
#include <atomic>
#include <cstdlib>

#include "core/fail.h"
#include "core/host.h"
#include "cpu/gemm/blas.h"
#include "cpu/gemm/onednn.h"
#include "cpu/simd/target.h"
#include "kernel/kernel.h"

namespace retape {
namespace {

using kernel::cpu::gemm::OneDnn;
using kernel::cpu::gemm::Strategy;

constexpr std::array<std::string_view, 4> names{"auto", "blas", "native", "onednn"};
constexpr auto unread = static_cast<Strategy>(names.size());

std::atomic<Strategy> chosen = unread;
std::atomic<bool> has_warned = false;

std::span<const std::string_view> built_names() {
  return std::span(names).first(names.size() - (OneDnn::is_built() ? 0 : 1));
}

Strategy parse(std::string_view subject, std::string_view name) {
  std::string choices;
  for (const std::string_view& known : built_names()) {
    if (known == name) return static_cast<Strategy>(&known - names.data());
    choices += message(choices.empty() ? "\"" : ", \"", known, '"');
  }
  fail<ValueError>(subject, ": this build has ", choices, ", but not \"", name, '"');
}

Strategy choice() {
  Strategy current = chosen.load(std::memory_order_relaxed);
  if (current != unread) return current;
  const char* const name = std::getenv("RETAPE_GEMM");
  const Strategy initial = name && *name ? parse("RETAPE_GEMM", name) : Strategy::automatic;
  return chosen.compare_exchange_strong(current, initial) ? initial : current;
}

}  // namespace

std::vector<std::string> gemm_backends() {
  return {built_names().begin() + 1, built_names().end()};
}

void set_gemm_backend(std::string_view name) {
  chosen = parse("set_gemm_backend", name);
  has_warned = false;
  ++kernel::settings_revision;
}

std::string get_gemm_backend() { return std::string(names[static_cast<std::size_t>(choice())]); }

namespace kernel::cpu::gemm {

// With AVX2 and AVX-512, the native strategy measures as fast as OpenBLAS on large products.
bool auto_prefers_blas() { return simd_target() == SimdTarget::baseline; }

Strategy strategy_for(Dtype a, Dtype b, const Product& product) {
  constexpr int64_t least_large_size = 32;
  const Strategy wanted = choice();
  if (wanted == Strategy::native || product.multiply_adds() == 0) return Strategy::native;
  if (wanted == Strategy::automatic) {
    const bool is_large = std::min({product.m, product.n, product.k}) >= least_large_size;
    return is_large && auto_prefers_blas() && !Blas::obstacle(a, product) ? Strategy::blas
                                                                          : Strategy::native;
  }
  const char* const obstacle =
      wanted == Strategy::blas ? Blas::obstacle(a, product) : OneDnn::obstacle(a, b, product);
  if (!obstacle) return wanted;
  if (!has_warned.exchange(true)) {
    warn(message("matmul: the \"", get_gemm_backend(), R"(" strategy gives way to "native" )",
                 "for a product of ", a, " with m = ", product.m, ", n = ", product.n,
                 ", k = ", product.k, ": ", obstacle));
  }
  return Strategy::native;
}

}  // namespace kernel::cpu::gemm
}  // namespace retape
