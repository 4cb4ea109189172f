// The op table. Each op has one row, in its family's file, and `table_test.cpp` runs every row in
// every way. To run one op: retape_tests --test-suite=table --subcase=exp
//
//   unary("exp", to_floating, exp, std::exp),
//
//   Row("t", same_dtype, t, [](auto x) { return reference::transpose(x); })
//       .on({{3, 5}})
//       .refuses<ShapeError>({{2, 3, 4}}, {"(2, 3, 4)"}),
#pragma once

#include <optional>
#include <span>
#include <string>
#include <typeinfo>
#include <vector>

#include "retape/ops.h"
#include "support/reference.h"

namespace retape::test {

/// What the elements of an input are drawn from. Unless it is `listed`, they are distinct and
/// spread evenly over [low, high), in random order; for an integer dtype they are rounded down.
struct Domain {
  double low = -2;  // Off centre, so that long sums don't cancel.
  double high = 3;
  std::optional<Dtype> dtype = {};      ///< Otherwise the input takes each dtype in turn.
  bool has_gradient = true;             ///< If it is floating.
  std::span<const double> listed = {};  ///< Values to cycle through. No derivative is checked.
};

inline constexpr Domain any;
inline constexpr Domain positive{.low = 0.25, .high = 3};
inline constexpr Domain booleans{.low = 0, .high = 2, .dtype = bool_};
constexpr Domain indices(double low, double high) { return {low, high, int64}; }
constexpr Domain only(Dtype dtype) { return {.low = 0, .high = 2, .dtype = dtype}; }
constexpr Domain constant(Domain domain) {
  domain.has_gradient = false;
  return domain;
}

/// `{2, 3}`, or `{{2, 3}, positive}`.
struct Input {
  Input(std::initializer_list<int64_t> shape) : shape(shape) {}
  Input(const Shape& shape, const Domain& domain) : shape(shape), domain(domain) {}

  Shape shape;
  Domain domain;
};

inline const Input scalar{Shape{}, any};

/// The inputs of one call. Small ones get their whole Jacobian checked, and large ones one
/// direction. A row needs both, an empty one, and scalars if the op takes them.
using Sample = std::vector<Input>;

/// It leaves a tail after any number of SIMD lanes, and is worth splitting between threads.
inline const Shape large{263, 389};

/// The result's dtype for the inputs' dtype, or nothing if the op refuses that.
using Typing = std::optional<Dtype> (*)(Dtype);
std::optional<Dtype> floating_only(Dtype dtype);
std::optional<Dtype> same_dtype(Dtype dtype);
std::optional<Dtype> to_floating(Dtype dtype);  ///< Integers give float32.
std::optional<Dtype> accumulated(Dtype dtype);  ///< Integers give int64.
std::optional<Dtype> to_bool(Dtype dtype);
std::optional<Dtype> to_int64(Dtype dtype);

using Function = Variadic<Tensor>;
using Reference = Variadic<Array>;

struct Refusal {
  Sample inputs;
  const std::type_info* error;
  std::vector<std::string> words;
};

/// An op with certain arguments.
struct Form {
  std::string arguments;
  Function function;
  Reference reference;
  std::vector<Sample> samples = {};
  std::vector<Refusal> refusals = {};
  bool needs_sizes = false;
};

struct Row {
  Row(std::string name, Typing typing) : name(std::move(name)), typing(typing) {}
  Row(std::string name, Typing typing, Function function, Reference reference);

  /// Adds a form, to which the calls below then apply.
  Row& with(std::string arguments, Function function, Reference reference);
  /// Adds the forms of another row, such as one that `unary` made.
  Row& with(const std::string& arguments, const Row& other);

  Row& on(Sample sample);
  /// The message must name the op, and hold the words.
  template <class Error>
  Row& refuses(Sample sample, std::vector<std::string> words) {
    forms.back().refusals.push_back({std::move(sample), &typeid(Error), std::move(words)});
    return *this;
  }
  /// Under `infer`, an unknown leading size is a ShapeError.
  Row& needs_sizes();

  /// The first word of the name. An op whose forms differ in typing has a row for each typing.
  std::string op() const { return name.substr(0, name.find(' ')); }

  std::string name;
  Typing typing;
  std::vector<Form> forms;
};

// Rows that bring their samples and bad inputs with them.

/// An op with an operand for each domain. It is also tried on NaN, infinities and zeros.
Row elementwise(std::string name, Typing typing, Function function, Variadic<double> formula,
                const std::vector<Domain>& domains);
Row unary(std::string name, Typing typing, Function function, Variadic<double> formula,
          Domain domain = any);
Row binary(std::string name, Typing typing, Function function, Variadic<double> formula,
           Domain first = any, Domain second = any);

struct ReductionTraits {
  bool takes_one_dim = false;  ///< Or none, but never several.
  bool refuses_empty = false;  ///< An empty lane has no answer, and is an IndexError.
  Domain domain = any;
};
using ReductionOp = std::function<Tensor(const Tensor&, const Dims&, const ReduceOptions&)>;
Row reduction(std::string name, Typing typing, const ReductionOp& function, const Fold& fold,
              const ReductionTraits& traits = {});

/// An op that maps each lane along one axis to a lane of the same length, as softmax does.
Row lanewise(std::string name, Typing typing,
             const std::function<Tensor(const Tensor&, int64_t)>& function, const LaneMap& map,
             Domain domain = any);

/// A global of this type adds its rows to the table.
struct Family {
  Family(std::initializer_list<Row> rows);
};

const std::vector<Row>& table();

}  // namespace retape::test
