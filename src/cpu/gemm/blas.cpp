#include "cpu/gemm/blas.h"

#include <complex>  // cxxblas uses it without including it.
#include <limits>
#include <optional>

// The configuration decides that cxxblas calls CBLAS, so it comes first.
#include <xtensor-blas/xblas_config.hpp>

#include <xflens/cxxblas/cxxblas.cxx>  // NOLINT(bugprone-suspicious-include)

#include "cpu/gemm/epilogue.h"
#include "cpu/gemm/leading.h"
#include "cpu/one_blas_thread.h"

namespace retape::kernel::cpu::gemm {
namespace {

using Index = xt::blas_index_t;

template <class T>
void call_gemm(const Product& product) {
  const auto [a, b, c] = Leadings::of(product).value();
  const auto flag = [](Leading x) { return x.is_transposed ? cxxblas::Trans : cxxblas::NoTrans; };
  const OneBlasThread one_thread;
  cxxblas::gemm<Index>(cxxblas::RowMajor, flag(a), flag(b), product.m, product.n, product.k,
                       static_cast<T>(product.alpha), product.a.elements<const T>(), a.stride,
                       product.b.elements<const T>(), b.stride, static_cast<T>(product.beta),
                       product.c.elements<T>(), c);
}

}  // namespace

const char* Blas::obstacle(Dtype dtype, const Product& product) {
  if (dtype != float32 && dtype != float64) return "BLAS takes only float32 and float64";
  if (dtype == float32 && product.k > most_foreign_terms) return too_many_terms;
  if (product.alpha == 0) return "BLAS would drop NaN and infinity when alpha is 0";
  const std::optional<Leadings> leadings = Leadings::of(product);
  if (!leadings) return Leadings::requirement;
  const auto [a, b, c] = *leadings;
  const int64_t largest = std::max({product.m, product.n, product.k, a.stride, b.stride, c});
  return largest > std::numeric_limits<Index>::max()
             ? "a size is too large for the integers of BLAS"
             : nullptr;
}

std::string Blas::library() {
  const auto configuration = find_in_blas<const char*()>("openblas_get_config");
  return configuration ? configuration() : "a CBLAS other than OpenBLAS";
}

Blas::Blas(const Product& product)
    : cost_(100 + 0.005 * static_cast<double>(product.c.itemsize) * product.multiply_adds()) {}

void Blas::multiply(const Product& product) {
  product.c.itemsize == sizeof(float) ? call_gemm<float>(product) : call_gemm<double>(product);
  finish(product);
}

}  // namespace retape::kernel::cpu::gemm
