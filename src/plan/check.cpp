// Comparing a replay with the eager call that it stands for.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/fail.h"
#include "ops/pointwise.h"
#include "plan/plan.h"

namespace retape::plan {
namespace {

// What a call has left in one place.
struct Outcome {
  std::string place;
  Tensor values;
  Tensor before = {};  // For a tensor that the call updates.
};

Tensor snapshot(const Tensor& tensor) {
  return tensor.defined() ? tensor.detach().clone() : tensor;
}

// Rounding is measured against the tensor's largest element, or for an update its largest change.
double tolerance(const Outcome& eager, const std::vector<double>& values) {
  const std::vector<double> before = eager.before.defined() ? eager.before.to_vector<double>()
                                                            : std::vector<double>(values.size());
  double largest = 0;
  double largest_change = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    largest = std::max(largest, std::abs(values[i]));
    largest_change = std::fmax(largest_change, std::abs(values[i] - before[i]));
  }
  const double epsilon = eager.values.dtype() == float32 ? 0x1p-23 : 0x1p-52;
  return epsilon * (4 * largest + 4096 * std::min(largest_change, 2 * largest));
}

[[noreturn]] void report(const std::string& difference) {
  fail<CompileError>(
      "compile: replay and eager differ: ", difference, ". The function depends on ",
      "something that no guard sees, such as a variable that changes. Pass it as an ",
      "argument, or keep it in a tensor.");
}

void compare(const Outcome& replayed, const Outcome& eager) {
  const Tensor& ours = replayed.values;
  const Tensor& theirs = eager.values;
  if (!ours.defined() && !theirs.defined()) return;
  if (!ours.defined() || !theirs.defined() || ours.shape() != theirs.shape() ||
      ours.dtype() != theirs.dtype()) {
    report(message(eager.place, " has another shape or dtype, or is missing in one"));
  }
  const std::vector<double> got = ours.to_vector<double>();
  const std::vector<double> expected = theirs.to_vector<double>();
  const double allowed = theirs.is_floating_point() ? tolerance(eager, expected) : 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool both_nan = std::isnan(got[i]) && std::isnan(expected[i]);
    if (got[i] == expected[i] || both_nan || std::abs(got[i] - expected[i]) <= allowed) continue;
    report(message("element ", i, " of ", eager.place, " ", theirs.shape(), " is ", got[i],
                   " in replay, and ", expected[i], " eagerly"));
  }
}

// The state that a plan changes, as it was before the call.
class Checkpoint {
 public:
  Checkpoint(const Plan& plan, const Inputs& inputs) : boundary_(plan.boundary()), inputs_(inputs) {
    const Bindings bindings = plan.bind_inputs(inputs);
    for (const MemoryRef& memory : boundary_.written) {
      written_.push_back(memory.tensor(bindings));
      before_.push_back(snapshot(written_.back()));
    }
    for (const Effect& effect : boundary_.effects) undo_.push_back(effect.undo(inputs));
  }

  void restore() const {
    for (std::size_t i = 0; i < written_.size(); ++i) launch_copy(written_[i], before_[i]);
    for (const auto& undo : undo_) undo();
  }

  std::vector<Outcome> outcomes(std::span<const Tensor> results) const {
    std::vector<Outcome> all;
    for (const Tensor& result : results)
      all.push_back({message("result ", all.size()), snapshot(result)});
    for (const Effect& effect : boundary_.effects) {
      const auto* set = std::get_if<SetGrad>(&effect.change);
      if (set) all.push_back({"a gradient", snapshot(set->owner.leaf(inputs_).stored_grad)});
    }
    for (std::size_t i = 0; i < written_.size(); ++i) {
      all.push_back({"an updated tensor", snapshot(written_[i]), before_[i]});
    }
    return all;
  }

 private:
  const Boundary& boundary_;
  const Inputs& inputs_;
  std::vector<Tensor> written_;
  std::vector<Tensor> before_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace

void replay_and_check(const Plan& plan, const Inputs& inputs, detail::Call& call) {
  const Checkpoint checkpoint(plan, inputs);
  plan.replay(inputs, call);
  const std::vector<Outcome> replayed = checkpoint.outcomes(call.results);
  checkpoint.restore();

  call.results.clear();
  call.invoke(call.arguments);
  const std::vector<Outcome> eager = checkpoint.outcomes(call.results);
  if (replayed.size() != eager.size()) report("they return different numbers of tensors");
  for (std::size_t i = 0; i < eager.size(); ++i) compare(replayed[i], eager[i]);
}

}  // namespace retape::plan
