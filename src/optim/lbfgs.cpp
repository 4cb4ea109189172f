// L-BFGS sees all parameters as one vector. Its state is kept for the first of them.

#include <cmath>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "dispatch/context.h"
#include "ops/precision.h"
#include "optim/line_search.h"
#include "optim/settings.h"
#include "retape/autograd.h"
#include "retape/creation.h"
#include "retape/ops.h"

namespace retape::optim {
namespace {

double dot_value(const Tensor& a, const Tensor& b) { return dot(a, b).item<double>(); }
double largest(const Tensor& x) { return amax(abs(x)).item<double>(); }

// The state carried from one iteration to the next.
struct Memory {
  // A step s, the change y that it made to the gradient, and 1 / (y s).
  struct Pair {
    Tensor s;
    Tensor y;
    double rho;
  };

  Memory() = default;

  // `take(name, is_vector)` gives a tensor of the state.
  template <class Take>
  Memory(const StateDict& state, const Take& take) {
    const auto number = [&](const std::string& name) {
      return take(name, false).template item<double>();
    };
    evaluations = number("func_evals");
    iterations = number("n_iter");
    if (iterations == 0) return;
    direction = take("d", true);
    t = number("t");
    gradient = take("prev_flat_grad", true);
    scale = number("H_diag");
    for (int64_t i = 0; state.contains(message("ro.", i)); ++i) {
      pairs.push_back({take(message("old_stps.", i), true), take(message("old_dirs.", i), true),
                       number(message("ro.", i))});
    }
  }

  StateDict state() const {
    const auto number = [](double x) { return full({}, x, {float64}); };
    StateDict state{{"func_evals", number(evaluations)}, {"n_iter", number(iterations)}};
    if (iterations == 0) return state;
    state["d"] = direction;
    state["t"] = number(t);
    state["prev_flat_grad"] = gradient;
    state["H_diag"] = number(scale);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      state[message("old_stps.", i)] = pairs[i].s;
      state[message("old_dirs.", i)] = pairs[i].y;
      state[message("ro.", i)] = number(pairs[i].rho);
    }
    return state;
  }

  // Adds the latest step to the history, and sets `direction` to -H g by the two-loop recursion.
  void update_direction(const Tensor& new_gradient, double history_size) {
    if (iterations++ > 0) {
      const Tensor s = t * direction;
      const Tensor y = new_gradient - gradient;
      // A pair without positive curvature would make H indefinite.
      if (const double curvature = dot_value(y, s); curvature > 1e-10) {
        pairs.push_back({s, y, 1 / curvature});
        scale = curvature / dot_value(y, y);
      }
      while (static_cast<double>(pairs.size()) > history_size) pairs.pop_front();
    }
    gradient = new_gradient;
    direction = -gradient;
    std::vector<double> alpha(pairs.size());
    for (std::size_t i = pairs.size(); i-- > 0;) {
      alpha[i] = dot_value(pairs[i].s, direction) * pairs[i].rho;
      direction.add_(pairs[i].y, {.alpha = -alpha[i]});
    }
    direction.mul_(scale);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const double beta = dot_value(pairs[i].y, direction) * pairs[i].rho;
      direction.add_(pairs[i].s, {.alpha = alpha[i] - beta});
    }
  }

  double evaluations = 0;
  double iterations = 0;
  Tensor direction;
  double t = 0;  // The latest step was t times the direction.
  Tensor gradient;
  double scale = 1;  // H, before the pairs correct it, is this times the identity.
  std::deque<Pair> pairs;
};

// The loss as a function of one vector.
class Objective {
 public:
  Objective(const std::vector<Tensor>& parameters, const std::function<Tensor()>& closure)
      : parameters_(parameters), closure_(closure) {
    if (std::ranges::any_of(parameters, &Tensor::is_complex)) fail_on_complex("LBFGS");
  }

  Tensor position() const {
    std::vector<Tensor> parts;
    for (const Tensor& parameter : parameters_) parts.push_back(parameter.flatten());
    return widened(cat(parts));
  }

  void move_to(const Tensor& position) const {
    int64_t start = 0;
    for (const Tensor& parameter : parameters_) {
      parameter.copy_(position.narrow(0, start, parameter.numel()).view(parameter.shape()));
      start += parameter.numel();
    }
  }

  Probe evaluate() {
    const Tensor loss = [&] {
      const EnableGrad enable_grad;
      return closure_();
    }();
    check_gradients("LBFGS", parameters_);
    if (evaluations++ == 0) first_loss = loss;
    std::vector<Tensor> parts;
    for (const Tensor& parameter : parameters_) {
      const Tensor grad = parameter.grad();
      parts.push_back((grad.defined() ? grad : zeros_like(parameter)).flatten());
    }
    return {.loss = loss.item<double>(), .gradient = widened(cat(parts))};
  }

  Tensor first_loss;
  int64_t evaluations = 0;

 private:
  const std::vector<Tensor>& parameters_;
  const std::function<Tensor()>& closure_;
};

void minimize(Objective& objective, Memory& memory, const ParamGroup& group) {
  const double tolerance = group["tolerance_change"];
  const auto evaluations_left = [&] {
    return std::llround(group["max_eval"]) - objective.evaluations;
  };

  Probe here = objective.evaluate();
  for (int64_t left = std::llround(group["max_iter"]); left > 0; --left) {
    if (largest(here.gradient) <= group["tolerance_grad"]) return;
    memory.update_direction(here.gradient, group["history_size"]);
    memory.t = group.lr;
    // The first direction is a bare gradient, whose length says nothing about the step.
    if (memory.iterations == 1) memory.t /= std::max(1.0, sum(abs(here.gradient)).item<double>());

    const Tensor& direction = memory.direction;
    const Probe start{0, here.loss, dot_value(here.gradient, direction), here.gradient};
    if (start.slope > -tolerance) return;
    const double length = largest(direction);
    const Tensor origin = objective.position();
    const auto go = [&](double t) { objective.move_to(add(origin, direction, {.alpha = t})); };
    const auto probe = [&](double t) {
      go(t);
      const Probe found = objective.evaluate();
      return Probe{t, found.loss, dot_value(found.gradient, direction), found.gradient};
    };

    if (is_set(group["line_search_fn"])) {
      here = strong_wolfe(probe, start, memory.t, {evaluations_left(), 1e-9 / length});
      go(memory.t = here.t);
    } else if (left > 1) {
      here = probe(memory.t);
    } else {
      go(memory.t);
    }
    if (evaluations_left() <= 0 || std::abs(memory.t) * length <= tolerance ||
        std::abs(here.loss - start.loss) < tolerance) {
      return;
    }
  }
}

}  // namespace

LBFGS::LBFGS(Params params, const LBFGSOptions& options) : Optimizer("LBFGS") {
  ParamGroup group(std::move(params),
                   {{"lr", options.lr},
                    {"max_iter", options.max_iter},
                    {"max_eval", options.max_eval.value_or(options.max_iter * 5 / 4)},
                    {"tolerance_grad", options.tolerance_grad},
                    {"tolerance_change", options.tolerance_change},
                    {"history_size", options.history_size},
                    {"line_search_fn", options.line_search_fn == LineSearch::strong_wolfe}});
  for (const char* name : {"lr", "max_iter", "max_eval", "history_size"}) {
    check_setting("LBFGS", name, group[name]);
  }
  add_group(std::move(group));
}

Tensor LBFGS::step(const std::function<Tensor()>& closure) {
  block_replay("it steps LBFGS, which branches on values");
  if (context.inferring) return closure();
  const NoGrad no_grad;
  if (param_groups().size() != 1 || param_groups().front().params.empty()) {
    fail<ValueError>("LBFGS: it takes one group, with at least one parameter");
  }
  const ParamGroup& group = param_groups().front();
  const Tensor& first = group.params.front();
  for (const Tensor& parameter : group.params) {
    if (parameter.dtype() == first.dtype()) continue;
    fail<DtypeError>("LBFGS: the parameters must have one dtype, but they have ", first.dtype(),
                     " and ", parameter.dtype());
  }

  const StateDict kept = state(first);
  const auto take = [&](const std::string& name, bool is_vector) {
    return is_vector ? kept.at(name).to(computing_dtype(first.dtype())) : kept.at(name);
  };
  Memory memory = kept.empty() ? Memory() : Memory(kept, take);
  Objective objective(group.params, closure);
  const Tensor before = objective.position();
  try {
    minimize(objective, memory, group);
  } catch (...) {
    objective.move_to(before);
    throw;
  }
  memory.evaluations += static_cast<double>(objective.evaluations);
  keep(first, memory.state());
  return objective.first_loss;
}

void LBFGS::update(const ParamGroup& /*group*/, const std::vector<Tensor>& /*parameters*/) {
  fail<ValueError>("LBFGS: step needs a closure that computes the loss and its gradients");
}

StateDict LBFGS::adopt(const Tensor& parameter, const StateDict& state,
                       std::vector<std::string>& faults) const {
  if (state.empty()) return {};
  const Shape vector{total_numel(parameters())};
  const auto take = [&](const std::string& name, bool is_vector) {
    const Shape shape = is_vector ? vector : Shape();
    if (state.contains(name) && state.at(name).shape() == shape) {
      return detail::copy_of(state.at(name),
                             {is_vector ? computing_dtype(parameter.dtype()) : float64,
                              is_vector ? parameter.device() : cpu});
    }
    faults.push_back(message("'", name, "' must be a tensor ", shape));
    return zeros({});
  };
  return Memory(state, take).state();
}

}  // namespace retape::optim
