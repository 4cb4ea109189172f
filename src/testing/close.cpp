#include <cmath>
#include <complex>
#include <iomanip>
#include <ostream>

#include "core/dtypes.h"
#include "core/fail.h"
#include "retape/testing.h"
#include "testing/elements.h"

namespace retape::testing {
namespace {

struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

Tolerance default_tolerance(Dtype dtype) {
  if (dtype == float16) return {1e-3, 1e-5};
  if (dtype == bfloat16) return {1.6e-2, 1e-5};
  if (dtype == float32) return {1.3e-6, 1e-5};
  return dtype == float64 ? Tolerance{1e-7, 1e-7} : Tolerance{};
}

Tolerance tolerance_of(Dtype actual, Dtype expected, const CloseOptions& options) {
  const Tolerance first = default_tolerance(real_dtype(actual));
  const Tolerance second = default_tolerance(real_dtype(expected));
  const Tolerance chosen{options.rtol.value_or(std::max(first.rtol, second.rtol)),
                         options.atol.value_or(std::max(first.atol, second.atol))};
  if (!(chosen.rtol >= 0 && chosen.atol >= 0)) {
    fail<ValueError>("assert_close: rtol and atol can't be negative, but they are ", chosen.rtol,
                     " and ", chosen.atol);
  }
  return chosen;
}

std::string fault_of_types(const Tensor& actual, const Tensor& expected,
                           const CloseOptions& options) {
  const auto differs = [](std::string_view what, const auto& found, const auto& wanted) {
    return found == wanted
               ? ""
               : message("the ", what, " is ", found, ", where ", wanted, " is expected");
  };
  std::string fault = differs("shape", actual.shape(), expected.shape());
  if (fault.empty() && options.check_dtype)
    fault = differs("dtype", actual.dtype(), expected.dtype());
  if (fault.empty() && options.check_device)
    fault = differs("device", actual.device(), expected.device());
  if (fault.empty() && options.check_stride)
    fault = differs("stride", actual.strides(), expected.strides());
  return fault;
}

double distance(double a, double b) { return std::abs(a - b); }
double distance(std::complex<double> a, std::complex<double> b) { return std::abs(a - b); }
// Exact even where a and b round to the same float64.
double distance(int64_t a, int64_t b) {
  return static_cast<double>(static_cast<std::uint64_t>(std::max(a, b)) -
                             static_cast<std::uint64_t>(std::min(a, b)));
}

template <class T>
std::string fault_of_values(const Tensor& actual, const Tensor& expected, Tolerance tolerance,
                            bool equal_nan) {
  const std::vector<T> found = actual.to_vector<T>();
  const std::vector<T> wanted = expected.to_vector<T>();
  const auto allowed = [&](std::size_t i) {
    return tolerance.atol + tolerance.rtol * distance(wanted[i], T{});
  };
  const auto is_nan = [](T x) { return std::isnan(std::real(x)) || std::isnan(std::imag(x)); };
  int64_t count = 0;
  std::size_t worst = 0;
  double greatest_excess = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == wanted[i] || (equal_nan && is_nan(found[i]) && is_nan(wanted[i]))) continue;
    const double gap = distance(found[i], wanted[i]);
    const double excess = std::isfinite(gap) ? gap - allowed(i) : INFINITY;
    if (excess <= 0) continue;
    ++count;
    if (excess > greatest_excess) std::tie(worst, greatest_excess) = std::pair(i, excess);
  }
  if (count == 0) return {};
  std::string fault =
      message(std::setprecision(real_dtype(actual.dtype()) == float64 ? 15 : 8), count, " of ",
              found.size(), " elements differ. The worst is at ",
              index_of(static_cast<int64_t>(worst), actual.shape()), ": ", Scalar(found[worst]),
              ", where ", Scalar(wanted[worst]), " is expected");
  if (std::isinf(greatest_excess)) return fault;
  return message(fault, std::setprecision(3), ". It is off by ",
                 distance(found[worst], wanted[worst]), ", and ", allowed(worst), " is allowed");
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Closeness& closeness) {
  return stream << (closeness ? "the tensors are close" : closeness.fault);
}

Closeness close(const Tensor& actual, const Tensor& expected, const CloseOptions& options) {
  if (!actual.defined() || !expected.defined()) {
    if (actual.defined() == expected.defined()) return {};
    return {actual.defined() ? "the tensor is defined, where an undefined one is expected"
                             : "the tensor is undefined"};
  }
  const Tolerance tolerance = tolerance_of(actual.dtype(), expected.dtype(), options);
  std::string fault = fault_of_types(actual, expected, options);
  if (!fault.empty() || actual.device() == meta || expected.device() == meta)
    return {std::move(fault)};
  if (actual.is_complex() || expected.is_complex()) {
    return {fault_of_values<std::complex<double>>(actual, expected, tolerance, options.equal_nan)};
  }
  const bool is_real = actual.is_floating_point() || expected.is_floating_point();
  return {(is_real ? fault_of_values<double>
                   : fault_of_values<int64_t>)(actual, expected, tolerance, options.equal_nan)};
}

void assert_close(const Tensor& actual, const Tensor& expected, const CloseOptions& options) {
  const Closeness closeness = close(actual, expected, options);
  if (!closeness) fail<AssertionError>("assert_close: ", closeness);
}

}  // namespace retape::testing
