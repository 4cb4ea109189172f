// Arithmetic, comparison and selection.

#include "core/dtypes.h"
#include "core/fail.h"
#include "ops/pointwise.h"
#include "retape/creation.h"
#include "retape/ops/elementwise.h"

namespace retape {
namespace {

void refuse_bool(std::string_view op, const Operand& x) {
  if ((x.tensor() ? x.tensor()->dtype() : x.number().dtype()) != bool_) return;
  fail<DtypeError>(op, ": a bool operand has no sign. Convert it to an integer dtype first.");
}

// Calls `op(a, alpha b)`.
template <class Function>
Tensor with_alpha(std::string_view name, const Operand& a, const Operand& b, Scalar alpha,
                  Function op) {
  if (alpha.dtype() != float64 && alpha.to<int64_t>() == 1) return op(b);
  const Dtype dtype = result_type(a, b);
  if (alpha.dtype() == float64 && !is_floating_point(dtype)) {
    fail<DtypeError>(name, ": alpha is ", alpha, ", but must be an integer for ", dtype,
                     " operands");
  }
  const Tensor term = b.tensor() ? b.tensor()->to(dtype) : constant(b.number(), dtype);
  return op(term * constant(alpha, dtype));
}

// The share of a gradient that goes to `a` when the larger is taken.
Tensor share_of_larger(const Tensor& g, const Tensor& a, const Tensor& b) {
  return where(a < b, 0, where(a == b, g / 2, g));
}

// Powers that a few cheap ops give, or else an undefined tensor.
Tensor simple_power(const Tensor& base, Scalar exponent) {
  const Dtype dtype = result_type(base, exponent);
  const auto power = exponent.to<double>();
  if (!is_floating_point(dtype) && power < 0) {
    fail<ValueError>("pow: an integer cannot be raised to the negative power ", exponent);
  }
  const Tensor x = base.to(dtype);
  if (power == 1) return x.clone();
  if (power == 2) return square(x);
  if (power == 3) return square(x) * x;
  if (power == 0.5) return sqrt(x);
  if (power == -1) return 1 / x;
  return {};
}

// `compare(b, a)`, whose errors name the op and the operands as the caller gave them.
Tensor mirrored(std::string_view op, Tensor (*compare)(const Operand&, const Operand&),
                const Operand& a, const Operand& b) {
  if (a.tensor() && b.tensor()) common_shape(op, a.tensor()->shape(), b.tensor()->shape());
  return compare(b, a);
}

}  // namespace

Dtype result_type(const Operand& a, const Operand& b) { return common_dtype(std::array{a, b}); }

Tensor add(const Operand& a, const Operand& b, const AddOptions& options) {
  return with_alpha("add", a, b, options.alpha, [&](const Operand& term) {
    return pointwise<kernel::Add>(
        {a, term}, [](Grad g) { return g; }, [](Grad g) { return g; });
  });
}

Tensor sub(const Operand& a, const Operand& b, const AddOptions& options) {
  refuse_bool("sub", a);
  refuse_bool("sub", b);
  return with_alpha("sub", a, b, options.alpha, [&](const Operand& term) {
    return pointwise<kernel::Sub>(
        {a, term}, [](Grad g) { return g; }, [](Grad g) { return -g; });
  });
}

Tensor mul(const Operand& a, const Operand& b) {
  return pointwise<kernel::Mul>(
      {a, b}, [](Grad g, Second b) { return g * b; }, [](Grad g, First a) { return g * a; });
}

Tensor div(const Operand& a, const Operand& b) {
  return pointwise<kernel::Div>(
      {a, b}, [](Grad g, Second b) { return g / b; },
      [](Grad g, First a, Second b) { return -g * (a / b / b); });
}

Tensor pow(const Operand& base, const Operand& exponent) {
  if (base.tensor() && !exponent.tensor()) {
    Tensor result = simple_power(*base.tensor(), exponent.number());
    if (result.defined()) return result;
  }
  // At a base of 0 both formulas give 0 * inf, where the limit is 0.
  return pointwise<kernel::Pow>(
      {base, exponent},
      [](Grad g, First x, Second p) { return where(p == 0, 0, g * p * pow(x, p - 1)); },
      [](Grad g, First x, Second p, Output y) {
        return g * where((x == 0) * (p >= 0), 0, y * log(x));
      });
}

Tensor maximum(const Operand& a, const Operand& b) {
  return pointwise<kernel::Maximum>(
      {a, b}, [](Grad g, First a, Second b) { return share_of_larger(g, a, b); },
      [](Grad g, First a, Second b) { return share_of_larger(g, b, a); });
}

Tensor minimum(const Operand& a, const Operand& b) {
  return pointwise<kernel::Minimum>(
      {a, b}, [](Grad g, First a, Second b) { return share_of_larger(g, b, a); },
      [](Grad g, First a, Second b) { return share_of_larger(g, a, b); });
}

Tensor neg(const Tensor& x) {
  refuse_bool("neg", x);
  return pointwise<kernel::Neg>({x}, [](Grad g) { return -g; });
}

Tensor abs(const Tensor& x) {
  refuse_bool("abs", x);
  return pointwise<kernel::Abs>({x}, [](Grad g, First x) { return g * sign(x); });
}

Tensor sign(const Tensor& x) {
  return pointwise<kernel::Sign>({x}, [](Grad g) { return zeros_like(g); });
}

Tensor square(const Tensor& x) {
  return pointwise<kernel::Square>({x}, [](Grad g, First x) { return g * (2 * x); });
}

Tensor eq(const Operand& a, const Operand& b) { return pointwise<kernel::Eq>({a, b}); }
Tensor ne(const Operand& a, const Operand& b) { return pointwise<kernel::Ne>({a, b}); }
Tensor lt(const Operand& a, const Operand& b) { return pointwise<kernel::Lt>({a, b}); }
Tensor le(const Operand& a, const Operand& b) { return pointwise<kernel::Le>({a, b}); }
Tensor gt(const Operand& a, const Operand& b) { return mirrored("gt", lt, a, b); }
Tensor ge(const Operand& a, const Operand& b) { return mirrored("ge", le, a, b); }

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  if (condition.dtype() != bool_) {
    fail<DtypeError>("where: the condition must be bool, but it is ", condition.dtype());
  }
  return pointwise<kernel::Where>(
      {condition, a, b}, no_derivative, [](Grad g, First chosen) { return where(chosen, g, 0); },
      [](Grad g, First chosen) { return where(chosen, 0, g); });
}

}  // namespace retape
