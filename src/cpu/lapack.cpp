// Factorisations and solvers. The matrices of a batch are shared among threads, and LAPACK takes
// each on one.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <complex>  // cxxlapack uses it without including it.
#include <span>

#include <xtensor-blas/xblas_config.hpp>

#include <xflens/cxxblas/cxxblas.h>  // It defines the ASSERT that cxxlapack uses.

#include <xflens/cxxlapack/cxxlapack.cxx>  // NOLINT(bugprone-suspicious-include)

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/matrix_exponential.h"
#include "cpu/one_blas_thread.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

using Index = xt::blas_index_t;
static_assert(std::is_same_v<Index, std::int32_t>, "pivots and ranks are int32 tensors");

using Routine = Lapack::Routine;

// One operand's part of one problem, in column-major order.
template <class T>
struct Matrix {
  T* data;
  Index rows;
  Index columns;

  Index leading() const { return std::max(rows, 1); }
  std::span<T> column(Index j) const { return {data + int64_t{j} * rows, std::size_t(rows)}; }
};

// One problem of a batch, with the scratch of the thread that takes it.
template <class T>
class Problem {
 public:
  Problem(const Lapack& how, Operands operands, Pointers pointers, const Shape& batch,
          int64_t number, int task)
      : how_(how),
        operands_(operands),
        pointers_(pointers),
        batch_(batch),
        number_(number),
        reals_(scratch<T>(operands.size() - 2, task)),
        integers_(scratch<Index>(operands.size() - 1, task)) {}

  void solve() const {
    switch (how_.routine) {
      case Routine::lu: return lu();
      case Routine::lu_solve: return lu_solve();
      case Routine::triangular_solve: return triangular_solve();
      case Routine::cholesky: return cholesky();
      case Routine::eigh: return eigh('V');
      case Routine::eigenvalues: return eigh('N');
      case Routine::svd: return svd();
      case Routine::least_squares_by_qr: return least_squares_by_qr();
      case Routine::least_squares_by_svd: return least_squares_by_svd();
      case Routine::singular_values: return singular_values();
      case Routine::qr: return qr();
      case Routine::swap_rows: return swap_rows();
      case Routine::exponential: return exponentiate(matrix(0).data, matrix(0).rows, reals_.data);
    }
  }

 private:
  void lu() const {
    const auto a = matrix(0);
    Index* pivots = part<Index>(1);
    const Index zero = cxxlapack::getrf<Index>(a.rows, a.columns, a.data, a.leading(), pivots);
    if (zero > 0 && how_.refuses_singular) refuse("is singular: pivot ", zero - 1, " is zero");
    T parity = 1;
    for (Index row = 0; row < std::min(a.rows, a.columns); ++row) {
      if (pivots[row] != row + 1) parity = -parity;
    }
    *part<T>(2) = parity;
  }

  void lu_solve() const {
    const auto [b, a] = std::array{matrix(0), matrix(1)};
    cxxlapack::getrs<Index>(transposition(), a.rows, b.columns, a.data, a.leading(), part<Index>(2),
                            b.data, b.leading());
  }

  void triangular_solve() const {
    const auto [b, a] = std::array{matrix(0), matrix(1)};
    for (Index i = 0; i < a.rows && !how_.unit_diagonal; ++i) {
      if (a.column(i)[i] == 0) refuse("is singular: element ", i, " of its diagonal is zero");
    }
    if (a.rows <= 8 && b.columns <= 8) return substitute(a, b);
    cxxlapack::trtrs<Index>(triangle(), transposition(), how_.unit_diagonal ? 'U' : 'N', a.rows,
                            b.columns, a.data, a.leading(), b.data, b.leading());
  }

  // For a system so small that the call to LAPACK would take most of the time.
  void substitute(const Matrix<T>& a, const Matrix<T>& b) const {
    const Index n = a.rows;
    const Index down = how_.transposed ? n : 1;
    const Index across = how_.transposed ? 1 : n;
    const bool is_upper = how_.upper != how_.transposed;
    for (Index step = 0; step < n; ++step) {
      const Index i = is_upper ? n - 1 - step : step;
      const Index first_known = is_upper ? i + 1 : 0;
      const T* row = a.data + i * down;
      const T pivot = how_.unit_diagonal ? 1 : row[i * across];
      for (T* x = b.data; x != b.data + n * b.columns; x += n) {
        T rest = x[i];
        for (Index j = first_known; j < first_known + step; ++j) rest -= row[j * across] * x[j];
        x[i] = rest / pivot;
      }
    }
  }

  void cholesky() const {
    const auto a = matrix(0);
    keep_triangle(a);
    require_finite(a);
    const Index order = cxxlapack::potrf<Index>(triangle(), a.rows, a.data, a.leading());
    if (order > 0) refuse("is not positive-definite: its leading minor of order ", order, " isn't");
  }

  void eigh(char job) const {
    const auto a = matrix(0);
    keep_triangle(a);
    require_finite(a);
    require_convergence(cxxlapack::syevd<Index>(job, triangle(), a.rows, a.data, a.leading(),
                                                part<T>(1), reals_.data, reals_.rows,
                                                integers_.data, integers_.rows));
  }

  void svd() const {
    const auto [a, u, vh] = std::array{matrix(0), matrix(1), matrix(3)};
    require_finite(a);
    const char job = u.columns == a.rows && vh.rows == a.columns ? 'A' : 'S';
    require_convergence(cxxlapack::gesdd<Index>(
        job, a.rows, a.columns, a.data, a.leading(), part<T>(2), u.data, u.leading(), vh.data,
        vh.leading(), reals_.data, reals_.rows, integers_.data));
  }

  void singular_values() const {
    const auto a = matrix(0);
    require_finite(a);
    require_convergence(cxxlapack::gesdd<Index>('N', a.rows, a.columns, a.data, a.leading(),
                                                part<T>(1), a.data, 1, a.data, 1, reals_.data,
                                                reals_.rows, integers_.data));
  }

  // The scratch begins with the factors of the reflections.
  void qr() const {
    const auto [a, q] = std::array{matrix(0), matrix(1)};
    const Index k = std::min(a.rows, a.columns);
    T* work = reals_.data + k;
    cxxlapack::geqrf<Index>(a.rows, a.columns, a.data, a.leading(), reals_.data, work,
                            reals_.rows - k);
    std::copy_n(a.data, int64_t{a.rows} * k, q.data);
    cxxlapack::orgqr<Index>(q.rows, q.columns, k, q.data, q.leading(), reals_.data, work,
                            reals_.rows - k);
  }

  void swap_rows() const {
    const auto b = matrix(0);
    const Index* pivots = part<Index>(1);
    for (Index row = 0; row < operands_[1].shape.back(); ++row) {
      if (pivots[row] < 1 || pivots[row] > b.rows) {
        refuse("has the pivot ", pivots[row], ", but its rows are 1 to ", b.rows);
      }
      std::swap(b.data[row], b.data[pivots[row] - 1]);
    }
  }

  void least_squares_by_qr() const {
    const auto [a, b] = std::array{matrix(0), matrix(1)};
    require_finite(a);
    std::fill_n(integers_.data, a.columns, 0);  // Any column may be a pivot.
    cxxlapack::gelsy<Index>(a.rows, a.columns, b.columns, a.data, a.leading(), b.data, b.leading(),
                            integers_.data, static_cast<T>(how_.rcond), *part<Index>(2),
                            reals_.data, reals_.rows);
  }

  void least_squares_by_svd() const {
    const auto [a, b] = std::array{matrix(0), matrix(1)};
    require_finite(a);
    require_convergence(cxxlapack::gelsd<Index>(
        a.rows, a.columns, b.columns, a.data, a.leading(), b.data, b.leading(), part<T>(3),
        static_cast<T>(how_.rcond), *part<Index>(2), reals_.data, reals_.rows, integers_.data));
  }

  char triangle() const { return how_.upper ? 'U' : 'L'; }
  char transposition() const { return how_.transposed ? 'T' : 'N'; }

  void keep_triangle(const Matrix<T>& a) const {
    for (Index j = 0; j < a.columns; ++j) {
      std::ranges::fill(how_.upper ? a.column(j).subspan(j + 1) : a.column(j).first(j), 0);
    }
  }

  // Given such values, one LAPACK returns nonsense, another never returns, and a third aborts.
  void require_finite(const Matrix<T>& a) const {
    int faults = 0;
    for (const T x : std::span(a.data, int64_t{a.rows} * a.columns)) faults |= !std::isfinite(x);
    if (faults != 0) refuse("holds NaN or infinity");
  }

  void require_convergence(Index info) const {
    if (info != 0) refuse("is so ill-conditioned that the algorithm did not converge");
  }

  template <class... Words>
  [[noreturn]] void refuse(const Words&... words) const {
    const std::string which =
        batch_.empty() ? "the matrix " : message("matrix ", number_, " of the batch ");
    fail<ValueError>(how_.subject, ": ", which, words...);
  }

  template <class Element>
  Element* part(std::size_t operand) const {
    return static_cast<Element*>(pointers_[operand]) +
           offset_at(batch_, operands_[operand].strides, number_);
  }

  Matrix<T> matrix(std::size_t operand) const {
    const Shape& shape = operands_[operand].shape;
    return {part<T>(operand), static_cast<Index>(shape.back()),
            static_cast<Index>(shape[batch_.size()])};
  }

  template <class Element>
  Matrix<Element> scratch(std::size_t operand, int task) const {
    const int64_t size = operands_[operand].shape[1];
    return {static_cast<Element*>(pointers_[operand]) + task * size, static_cast<Index>(size), 1};
  }

  const Lapack& how_;
  Operands operands_;
  Pointers pointers_;
  const Shape& batch_;
  int64_t number_;
  Matrix<T> reals_;
  Matrix<Index> integers_;
};

template <class T>
class LapackKernel final : public Kernel {
 public:
  LapackKernel(const Lapack& how, Operands operands)
      : how_(how),
        operands_(operands.begin(), operands.end()),
        batch_(operands[0].shape.begin(), operands[0].shape.end() - 2) {
    const Shape& shape = operands[0].shape;
    const int64_t per_element =
        how.routine >= Routine::eigh ? 40 + shape.back() : 2 + shape.back() / 16;
    cost = 200 * product(batch_) + product(shape) * per_element;
    tasks_ = static_cast<int>(std::min<int64_t>(tasks_for(cost), operands.back().shape[0]));
  }

  void run(Pointers pointers) const override {
    parallel_for(tasks_, [&](int task) {
      const OneBlasThread one_thread;
      const Range share = share_of(product(batch_), task, tasks_);
      for (int64_t number = share.begin; number < share.end; ++number) {
        Problem<T>(how_, operands_, pointers, batch_, number, task).solve();
      }
    });
  }

  std::string strategy() const override { return "lapack" + on_threads(tasks_); }

 private:
  Lapack how_;
  PoolVector<Operand> operands_;
  Shape batch_;
  int tasks_;
};

}  // namespace

Ref<Kernel> prepare(const Lapack& lapack, Operands operands) {
  return with_real_type(operands[0].dtype, [&]<class T>(T) -> Ref<Kernel> {
    return Ref<LapackKernel<T>>::make(lapack, operands);
  });
}

}  // namespace retape::kernel::cpu
