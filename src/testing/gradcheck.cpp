#include "retape/gradcheck.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <span>

#include "core/fail.h"
#include "core/layout.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/func.h"
#include "retape/ops.h"
#include "retape/random.h"
#include "retape/testing.h"
#include "testing/elements.h"
#include "testing/subject.h"

namespace retape::testing {
namespace {

// A way to multiply the Jacobian by a direction, with which the tape must agree.
struct Reference {
  std::string_view name;
  std::function<Values(std::size_t place, const Values& direction)> product;
};

// One element of the Jacobian.
struct Entry {
  std::size_t row;
  std::size_t place;
  std::size_t column;
  double on_tape;
  double by_reference;
};

// With a random sign, and between 1/2 and 1, so that no element goes unnoticed.
Values random_weights(std::size_t count, const Generator& generator) {
  Values values = rand({static_cast<int64_t>(count)}, {.dtype = float32, .generator = generator})
                      .to_vector<double>();
  for (double& value : values) value -= value < 0.5 ? 1 : 0;
  return values;
}

double dot(const Values& a, const Values& b) {
  if (a.size() != b.size())
    fail<GradcheckError>("gradcheck: the shape of the output changes from call to call");
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The position that adds most to a `gap` that is linear in the weights, by bisection.
std::size_t culprit(const Values& weights, const std::function<double(const Values&)>& gap) {
  const auto size_of_gap = [&](std::size_t begin, std::size_t end) {
    Values some(weights.size());
    std::copy(weights.data() + begin, weights.data() + end, some.data() + begin);
    const double found = gap(some);
    return std::isnan(found) ? INFINITY : std::abs(found);
  };
  std::size_t begin = 0;
  for (std::size_t end = weights.size(); end - begin > 1;) {
    const std::size_t middle = std::midpoint(begin, end);
    (size_of_gap(begin, middle) >= size_of_gap(middle, end) ? end : begin) = middle;
  }
  return begin;
}

// The values of x, with other strides in a block of other numbers. A rule that takes the tensor to
// be contiguous then reads wrong values, but stays within the block.
Tensor in_block(const Tensor& x, const Strides& strides) {
  return full({2 * x.numel()}, 3, {x.dtype(), x.device()}).as_strided(x.shape(), strides);
}

Tensor strided(const Tensor& x) {
  Strides strides = x.strides();
  for (int64_t axis = 0, stride = 2; axis < x.dim(); ++axis)
    strides[axis] = std::exchange(stride, stride * x.size(axis));
  return in_block(x, strides).copy_(x);
}

// A broadcast tensor, as the gradient of a sum is.
Tensor broadcast(const Tensor& x) {
  const Tensor all = in_block(x, Strides::filled(x.dim(), 0));
  all.as_strided({}, {}).fill_(0.75);
  return all;
}

Tensors each_of(Tensors tensors, const std::function<Tensor(const Tensor&)>& change) {
  for (Tensor& tensor : tensors) {
    if (tensor.defined()) tensor = change(tensor);
  }
  return tensors;
}

// Each check throws a GradcheckError.
class Checker {
 public:
  Checker(const Subject& subject, const GradcheckOptions& options, detail::IsInterrupt is_interrupt)
      : subject_(subject), options_(options), is_interrupt_(is_interrupt) {}

  void run() const {
    const Reference differences{"by finite differences",
                                [&](std::size_t place, const Values& direction) {
                                  return subject_.slopes(place, direction, options_.eps);
                                }};
    options_.fast_mode ? probe_jacobian(differences) : compare_jacobian(differences);
    attempt("the backward pass of a dense, strided or broadcast gradient", true,
            [&] { check_seeds(); });
    attempt("the backward pass under vmap", options_.check_batched_grad, [&] { check_batch(); });
    attempt("forward mode", options_.check_forward_ad, [&] { check_forward_mode(); });
  }

 private:
  // Unless it is demanded, a check is left out if the function can't be run that way.
  void attempt(std::string_view what, std::optional<bool> is_demanded,
               const std::function<void()>& check) const {
    if (is_demanded == false) return;
    try {
      check();
    } catch (const GradcheckError&) {
      throw;
    } catch (const std::exception& error) {
      if (is_interrupt_ && is_interrupt_(error)) throw;
      if (is_demanded) fail<GradcheckError>(subject_.op, ": ", what, " fails: ", error.what());
    }
  }

  double excess(const Entry& entry) const {
    const double over = std::abs(entry.on_tape - entry.by_reference) - options_.atol -
                        options_.rtol * std::abs(entry.by_reference);
    return std::isnan(over) ? INFINITY : over;
  }

  void judge(const Entry& entry, const Taped& taped, const Reference& reference) const {
    if (excess(entry) <= 0) return;
    fail<GradcheckError>(
        std::setprecision(9), subject_.op, ": the derivative of ", taped.element_name(entry.row),
        " by ", subject_.input_name(entry.place), " at ",
        index_of(static_cast<int64_t>(entry.column),
                 shape_of_numbers(subject_.inputs[entry.place])),
        " is ", entry.on_tape, " on the tape, but ", entry.by_reference, " ", reference.name);
  }

  void compare_jacobian(const Reference& reference) const {
    const Taped taped(subject_);
    std::vector<std::vector<Values>> rows(taped.size());  // For each checked input.
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const Tensor& grad : taped.pull_back(taped.seeds(unit(rows.size(), row)))) {
        rows[row].push_back(numbers_of(grad));
      }
    }
    std::optional<Entry> worst;
    for (std::size_t i = 0; i < subject_.places.size(); ++i) {
      const std::size_t place = subject_.places[i];
      const std::size_t columns = product(shape_of_numbers(subject_.inputs[place]));
      for (std::size_t column = 0; column < columns; ++column) {
        const Values values = reference.product(place, unit(columns, column));
        for (std::size_t row = 0; row < rows.size(); ++row) {
          const Entry entry{row, place, column, rows[row][i][column], values.at(row)};
          if (!worst || excess(entry) > excess(*worst)) worst = entry;
        }
      }
    }
    if (worst) judge(*worst, taped, reference);
  }

  // Compares vᵀ J u for random u and v. If there is a gap, it finds the element of J that is most
  // to blame, and judges that by the same tolerance as a comparison of all would.
  void probe_jacobian(const Reference& reference) const {
    for (const std::size_t place : subject_.places) {
      const Taped first(subject_);
      const Values v = random_weights(first.size(), generator_);
      const Values u =
          random_weights(product(shape_of_numbers(subject_.inputs[place])), generator_);
      if (u.empty() || v.empty()) continue;
      const Values pulled = first.pull_back(v, place);
      const auto gap = [&](const Values& some) {
        return dot(v, reference.product(place, some)) - dot(pulled, some);
      };
      // The weights take up to three quarters off the error of one element.
      if (std::abs(gap(u)) <= options_.atol / 4) continue;

      const auto is_nan = [](double x) { return !std::isfinite(x); };
      const std::size_t spoilt = std::ranges::find_if(pulled, is_nan) - pulled.begin();
      const std::size_t column = spoilt < u.size() ? spoilt : culprit(u, gap);
      const Values values = reference.product(place, unit(u.size(), column));
      const Taped taped(subject_);
      const std::size_t lost = std::ranges::find_if(values, is_nan) - values.begin();
      const std::size_t row = lost < v.size() ? lost : culprit(v, [&](const Values& some) {
        return dot(some, values) - taped.pull_back(some, place)[column];
      });
      judge({row, place, column, taped.pull_back(unit(v.size(), row), place)[column], values[row]},
            taped, reference);
    }
  }

  void expect_same(const Tensors& actual, const Tensors& expected,
                   std::string_view circumstance) const {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const Closeness closeness = close(actual[i], expected[i], {options_.rtol, options_.atol});
      if (closeness) continue;
      fail<GradcheckError>(subject_.op, ": the gradient of ",
                           subject_.input_name(subject_.places[i]), " is wrong ", circumstance,
                           ": ", closeness);
    }
  }

  void check_seeds() const {
    const Taped taped(subject_);
    const Tensors seeds = taped.seeds(random_weights(taped.size(), generator_));
    const auto copy = [](const Tensor& x) { return x.clone(); };
    const auto scaled = [](const Tensor& x) { return x * -0.5; };
    // A rule may write to the gradient that it is given.
    const Tensors expected = taped.pull_back(each_of(seeds, copy));
    expect_same(taped.pull_back(each_of(seeds, scaled)), each_of(expected, scaled),
                "when the incoming gradient is scaled by -0.5");
    expect_same(taped.pull_back(each_of(seeds, strided)), expected,
                "when the incoming gradient is strided");
    const Tensors constant = each_of(seeds, broadcast);
    const Tensors of_copies = taped.pull_back(each_of(constant, copy));
    expect_same(taped.pull_back(constant), of_copies, "when the incoming gradient is broadcast");
  }

  void check_batch() const {
    constexpr int64_t examples = 3;
    const Taped taped(subject_);
    std::vector<Tensors> seeds;
    for (int64_t i = 0; i < examples; ++i)
      seeds.push_back(taped.seeds(random_weights(taped.size(), generator_)));
    Tensors stacked;
    for (std::size_t output = 0; output < seeds[0].size(); ++output) {
      if (seeds[0][output].defined())
        stacked.push_back(stack({seeds[0][output], seeds[1][output], seeds[2][output]}));
    }
    if (stacked.empty()) return;
    const auto pull_back = [&](const Tensors& some) {
      auto next = some.begin();
      return taped.pull_back(each_of(seeds[0], [&](const Tensor& /*seed*/) { return *next++; }));
    };
    const Tensors all = func::vmap(pull_back)(stacked);
    for (int64_t i = 0; i < examples; ++i) {
      expect_same(each_of(all, [&](const Tensor& x) { return x[i]; }), taped.pull_back(seeds[i]),
                  "under vmap");
    }
  }

  void check_forward_mode() const {
    if (!subject_.uses_only_arguments())
      fail<ValueError>("the function reaches an input other than as its argument");
    probe_jacobian({"in forward mode", [&](std::size_t place, const Values& direction) {
                      return subject_.tangents(place, direction);
                    }});
  }

  const Subject& subject_;
  const GradcheckOptions& options_;
  detail::IsInterrupt is_interrupt_;
  Generator generator_{1};
};

}  // namespace
}  // namespace retape::testing

bool retape::detail::gradcheck(const TensorFunction& function, const std::vector<Tensor>& inputs,
                               int order, const GradcheckOptions& options,
                               IsInterrupt is_interrupt) {
  const EnableGrad grad_mode;
  const testing::Subject subject{order == 1 ? "gradcheck" : "gradgradcheck", function, inputs,
                                 [](std::size_t i) { return message("input ", i); },
                                 [](std::size_t i) { return message("output ", i); }};
  try {
    testing::Checker(order == 1 ? subject : subject.backward(), options, is_interrupt).run();
  } catch (const GradcheckError&) {
    if (options.raise_exception) throw;
    return false;
  }
  return true;
}
