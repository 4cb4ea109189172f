#include "cpu/gemm/blas.h"

#include <array>
#include <complex>  // cxxblas uses it without including it.
#include <limits>
#include <optional>

// The configuration decides that cxxblas calls CBLAS, so it comes first.
#include <xtensor-blas/xblas_config.hpp>

#include <xflens/cxxblas/cxxblas.cxx>  // NOLINT(bugprone-suspicious-include)

#include "cpu/gemm/epilogue.h"
#include "cpu/one_blas_thread.h"

namespace retape::kernel::cpu::gemm {
namespace {

using Index = xt::blas_index_t;

// How a row-major CBLAS call reads a matrix.
struct Reading {
  cxxblas::Transpose transpose;
  Index leading;
};

constexpr bool fits(int64_t size) { return size <= std::numeric_limits<Index>::max(); }

std::optional<Index> row_major_leading(const Matrix& x, int64_t rows, int64_t columns) {
  const int64_t leading = rows == 1 ? columns : x.row_stride;
  if ((columns > 1 && x.column_stride != 1) || leading < columns || !fits(leading)) return {};
  return static_cast<Index>(leading);
}

std::optional<Reading> reading(const Matrix& x, int64_t rows, int64_t columns) {
  if (const auto leading = row_major_leading(x, rows, columns)) {
    return Reading{cxxblas::NoTrans, *leading};
  }
  if (const auto leading = row_major_leading(x.transposed(), columns, rows)) {
    return Reading{cxxblas::Trans, *leading};
  }
  return {};
}

template <class T>
void call_gemm(const Product& product) {
  const auto [m, n, k] = std::array{product.m, product.n, product.k};
  const Reading a = reading(product.a, m, k).value();
  const Reading b = reading(product.b, k, n).value();
  const OneBlasThread one_thread;
  cxxblas::gemm<Index>(cxxblas::RowMajor, a.transpose, b.transpose, static_cast<Index>(m),
                       static_cast<Index>(n), static_cast<Index>(k), static_cast<T>(product.alpha),
                       product.a.elements<const T>(), a.leading, product.b.elements<const T>(),
                       b.leading, static_cast<T>(product.beta), product.c.elements<T>(),
                       row_major_leading(product.c, m, n).value());
}

}  // namespace

const char* Blas::obstacle(Dtype dtype, const Product& product) {
  const auto [m, n, k] = std::array{product.m, product.n, product.k};
  if (!is_floating_point(dtype)) return "BLAS takes only float32 and float64";
  if (!fits(m) || !fits(n) || !fits(k)) return "a size is too large for the integers of BLAS";
  if (product.alpha == 0) return "BLAS would drop NaN and infinity when alpha is 0";
  if (!reading(product.a, m, k) || !reading(product.b, k, n) ||
      !row_major_leading(product.c, m, n)) {
    return "BLAS needs stride 1 along one axis of each matrix, and ascending, distinct rows or "
           "columns along the other";
  }
  return nullptr;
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
