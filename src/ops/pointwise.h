// The family of elementwise ops. It supplies promotion, broadcasting and saving, so that an op is a
// formula and a derivative for each operand:
//
//   pointwise<kernel::Mul>({a, b}, [](Grad g, Second b) { return g * b; },
//                                  [](Grad g, First a) { return g * a; });
//
// A derivative's parameters say what the tape must save for it. The Jacobian is diagonal, so the
// same lambda takes a gradient back and a tangent forward.
#pragma once

#include <array>
#include <initializer_list>
#include <span>

#include "kernel/formula.h"
#include "ops/rules.h"
#include "retape/creation.h"

namespace retape {

using Grad = const Tensor&;

/// Where a derivative is taken: at what the tape has saved, or at an op that has just run.
struct Point {
  const Backward* pass = nullptr;
  const Forward* forward = nullptr;

  Tensor input(int place) const;
  Tensor output() const;
};

template <int place>
struct SavedOperand : Tensor {
  static constexpr Saves saves = Saves::input(place);
  explicit SavedOperand(Point at) : Tensor(at.input(place)) {}
};
using First = SavedOperand<0>;
using Second = SavedOperand<1>;
using Third = SavedOperand<2>;
using Fourth = SavedOperand<3>;

struct Output : Tensor {
  static constexpr Saves saves = Saves::output();
  explicit Output(Point at) : Tensor(at.output()) {}
};

struct Derivative {
  Tensor (*compute)(Grad g, Point at) = nullptr;
  Saves saves = {};
};

/// For an operand that never has a gradient, such as a condition.
inline constexpr std::nullptr_t no_derivative = nullptr;

/// For an operand that the result depends on only in steps.
inline constexpr auto zero_derivative = [](Grad g) { return zeros_like(g); };

template <class Lambda>
constexpr Derivative derivative_from() {
  if constexpr (std::is_null_pointer_v<Lambda>) {
    return {};
  } else {
    return []<class... Reads>(Tensor (Lambda::*)(Grad, Reads...) const) {
      return Derivative{[](Grad g, [[maybe_unused]] Point at) { return Lambda{}(g, Reads(at)...); },
                        (Saves{} | ... | Reads::saves)};
    }(&Lambda::operator());
  }
}

struct PointwiseRule {
  kernel::Formula formula;
  std::array<Derivative, kernel::max_arity> derivatives;
};

Tensor apply_pointwise(std::string_view name, const PointwiseRule& rule,
                       std::span<const TensorOrScalar> operands);

/// For an op that is not named after its formula. `name` must be a literal.
template <class Formula, class... Lambdas>
Tensor pointwise(std::string_view name, std::initializer_list<TensorOrScalar> operands,
                 Lambdas... /*derivatives*/) {
  static_assert(sizeof...(Lambdas) == (Formula::typing == kernel::Typing::predicate
                                           ? 0
                                           : static_cast<std::size_t>(Formula::arity)));
  static constexpr PointwiseRule rule{kernel::formula_of<Formula>, {derivative_from<Lambdas>()...}};
  return apply_pointwise(name, rule, operands);
}

template <class Formula, class... Lambdas>
Tensor pointwise(std::initializer_list<TensorOrScalar> operands, Lambdas... derivatives) {
  return pointwise<Formula>(Formula::name, operands, derivatives...);
}

/// The shape that both broadcast to. Throws if there is none.
Shape common_shape(std::string_view op, const Shape& a, const Shape& b);

/// The dtype that the operands promote to.
Dtype common_dtype(std::span<const TensorOrScalar> operands);

/// The dtype of a tensor, or the widest of a number's kind.
inline Dtype own_dtype(const TensorOrScalar& x) {
  return x.tensor() ? x.tensor()->dtype() : x.number().dtype();
}

/// The operand as a tensor of that dtype.
inline Tensor in_dtype(const TensorOrScalar& x, Dtype dtype) {
  if (x.tensor()) return x.tensor()->to(dtype);
  return is_symbol_number(x.number()) ? full({}, x.number(), {dtype}) : constant(x.number(), dtype);
}

/// The same for arithmetic, where a scalar operand of a float16 or bfloat16 op keeps float32
/// precision.
Tensor as_term(const TensorOrScalar& x, Dtype dtype);

/// Throws a DtypeError unless `dtype` is floating.
void check_floating(std::string_view op, Dtype dtype);

/// `x` if it is floating, and otherwise `x` in the default dtype. Throws if it is complex.
Tensor to_floating(const Tensor& x);

/// Runs a formula into `result`, off the tape. The inputs broadcast to it, and have the right
/// dtype.
void launch_formula(kernel::Formula formula, const Tensor& result, TensorRefs inputs);

/// The same for a copy, which converts.
void launch_copy(const Tensor& result, const Tensor& source);
void launch_fill(const Tensor& result, Scalar value);

}  // namespace retape
