// The optimizers and schedules behind `retape.optim`, and the cells that hold their settings and
// modules' flags.
#include "retape/optim.h"
#include "class.h"
#include "core/fail.h"
#include "dispatch/context.h"
#include "optim/schedules.h"
#include "retape/nn/functional.h"
#include "table.h"

namespace retape::python {

template <>
struct Convert<optim::SGDOptions>
    : Fields<&optim::SGDOptions::lr, &optim::SGDOptions::momentum, &optim::SGDOptions::dampening,
             &optim::SGDOptions::weight_decay, &optim::SGDOptions::nesterov,
             &optim::SGDOptions::maximize> {};

template <>
struct Convert<std::array<double, 2>> {
  static std::string name() { return "tuple[float, float]"; }
  static bool accepts(PyObject* object) {
    return Convert<std::vector<double>>::accepts(object) && items_of(object).size() == 2;
  }
  static std::array<double, 2> from(PyObject* object) {
    return {Convert<double>::from(items_of(object)[0]), Convert<double>::from(items_of(object)[1])};
  }
};

template <>
struct Convert<optim::AdamOptions>
    : Fields<&optim::AdamOptions::lr, &optim::AdamOptions::betas, &optim::AdamOptions::eps,
             &optim::AdamOptions::weight_decay, &optim::AdamOptions::amsgrad,
             &optim::AdamOptions::maximize, &optim::AdamOptions::decoupled_weight_decay> {};

template <>
struct Convert<optim::RMSpropOptions>
    : Fields<&optim::RMSpropOptions::lr, &optim::RMSpropOptions::alpha, &optim::RMSpropOptions::eps,
             &optim::RMSpropOptions::weight_decay, &optim::RMSpropOptions::momentum,
             &optim::RMSpropOptions::centered, &optim::RMSpropOptions::maximize> {};

template <>
struct Convert<optim::AdagradOptions>
    : Fields<&optim::AdagradOptions::lr, &optim::AdagradOptions::lr_decay,
             &optim::AdagradOptions::weight_decay,
             &optim::AdagradOptions::initial_accumulator_value, &optim::AdagradOptions::eps,
             &optim::AdagradOptions::maximize> {};

template <>
struct Convert<optim::AdadeltaOptions>
    : Fields<&optim::AdadeltaOptions::lr, &optim::AdadeltaOptions::rho,
             &optim::AdadeltaOptions::eps, &optim::AdadeltaOptions::weight_decay,
             &optim::AdadeltaOptions::maximize> {};

template <>
struct Convert<optim::LineSearch> : Convert<std::optional<std::string>> {
  /// The package has checked the name.
  static optim::LineSearch from(PyObject* object) {
    return object == Py_None ? optim::LineSearch::none : optim::LineSearch::strong_wolfe;
  }
};

template <>
struct Convert<optim::LBFGSOptions>
    : Fields<&optim::LBFGSOptions::lr, &optim::LBFGSOptions::max_iter,
             &optim::LBFGSOptions::max_eval, &optim::LBFGSOptions::tolerance_grad,
             &optim::LBFGSOptions::tolerance_change, &optim::LBFGSOptions::history_size,
             &optim::LBFGSOptions::line_search_fn> {};

using optim::lr_scheduler::Cycle;
using optim::lr_scheduler::Plateau;

template <>
struct Convert<Cycle>
    : Fields<&Cycle::total_steps, &Cycle::pct_start, &Cycle::anneal_strategy, &Cycle::three_phase> {
};

template <>
struct Convert<Plateau> : Fields<&Plateau::mode, &Plateau::patience, &Plateau::threshold,
                                 &Plateau::threshold_mode, &Plateau::cooldown, &Plateau::best,
                                 &Plateau::num_bad_epochs, &Plateau::cooldown_counter> {};

namespace {

using optim::Optimizer;

/// Adds a group to `engine`, or to a new optimizer if that is None, and returns the optimizer.
template <class Kind, class Options>
PyObject* add_group(PyObject* engine, const std::vector<Tensor>& params, const Options& options) {
  if (engine == Py_None) {
    return py::cast(std::unique_ptr<Optimizer>(new Kind(params, options))).release().ptr();
  }
  dynamic_cast<Kind&>(py::cast<Optimizer&>(engine)).add_param_group(params, options);
  return Py_NewRef(engine);
}

PyObject* make_lbfgs(PyObject* engine, const std::vector<Tensor>& params,
                     const optim::LBFGSOptions& options) {
  if (engine != Py_None) throw ValueError("LBFGS: it takes only one parameter group");
  return py::cast(std::unique_ptr<Optimizer>(new optim::LBFGS(params, options))).release().ptr();
}

void step_with(Optimizer& optimizer, py::handle closure) {
  optimizer.step([&] { return expect<Tensor>(closure().ptr(), "step: the closure's result"); });
}

py::dict settings_of(const Optimizer& optimizer, std::size_t group) {
  const auto& groups = optimizer.param_groups();
  if (group >= groups.size()) fail<IndexError>("param_groups: there is no group ", group);
  py::dict cells;
  for (const auto& [name, cell] : groups[group].settings()) {
    cells[py::str(name)] = Cell<double>(cell);
  }
  return cells;
}

void bind_schedules(Table& table) {
  using namespace optim::lr_scheduler;
  table.function_in("optim", "step_rate(lr, epoch, step_size, gamma)", step_rate);
  table.function_in("optim", "multi_step_rate(lr, epoch, milestones, gamma)", multi_step_rate);
  table.function_in("optim", "constant_rate(lr, epoch, factor, total_iters)", constant_rate);
  table.function_in("optim", "linear_rate(lr, epoch, start_factor, end_factor, total_iters)",
                    linear_rate);
  table.function_in("optim", "cosine_rate(lr, epoch, base_lr, T_max, eta_min)", cosine_rate);
  table.function_in("optim",
                    "cycle_value(epoch, start, peak, end, total_steps, pct_start, "
                    "anneal_strategy, three_phase)",
                    cycle_value);
  table.function_in("optim", "reduced_rate(lr, factor, min_lr, eps)", reduced_rate);
  table.function_in("optim",
                    "observe(metric, mode, patience, threshold, threshold_mode, cooldown, best, "
                    "num_bad_epochs, cooldown_counter)",
                    [](double metric, Plateau plateau) {
                      const bool is_stuck = plateau.observe(metric);
                      return std::vector<Scalar>{is_stuck, plateau.best, plateau.num_bad_epochs,
                                                 plateau.cooldown_counter};
                    });
}

const Area area([](Table& table) {
  Class<Cell<double>>(table.module(), "Cell")
      .make(py::init<double>())
      .def("read", [](const Cell<double>& cell) -> double { return cell; })
      .def("write", [](Cell<double>& cell, double value) { cell = value; })
      .def("advance", [](Cell<double>& cell) { detail::advance_cell(*cell.state()); })
      .def("__reduce__", [](py::handle self) {
        return py::make_tuple(py::type::of(self), py::make_tuple(self.attr("read")()));
      });

  Class<Optimizer>(table.module(), "Optimizer")
      .def("step", py::overload_cast<>(&Optimizer::step))
      .def("step_with", step_with)
      .def("step_unless", &Optimizer::step_unless)
      .def("zero_grad", &Optimizer::zero_grad)
      .def("settings", settings_of)
      .def("state", &Optimizer::state)
      .def("set_state", &Optimizer::set_state)
      .def("state_dict", &Optimizer::state_dict)
      .def("load_state_dict", &Optimizer::load_state_dict);

  table.function_in(
      "optim", "SGD(engine, params, lr, momentum, dampening, weight_decay, nesterov, maximize)",
      add_group<optim::SGD, optim::SGDOptions>);
  table.function_in("optim",
                    "Adam(engine, params, lr, betas, eps, weight_decay, amsgrad, maximize, "
                    "decoupled_weight_decay)",
                    add_group<optim::Adam, optim::AdamOptions>);
  table.function_in(
      "optim",
      "RMSprop(engine, params, lr, alpha, eps, weight_decay, momentum, centered, maximize)",
      add_group<optim::RMSprop, optim::RMSpropOptions>);
  table.function_in("optim",
                    "Adagrad(engine, params, lr, lr_decay, weight_decay, "
                    "initial_accumulator_value, eps, maximize)",
                    add_group<optim::Adagrad, optim::AdagradOptions>);
  table.function_in("optim", "Adadelta(engine, params, lr, rho, eps, weight_decay, maximize)",
                    add_group<optim::Adadelta, optim::AdadeltaOptions>);
  table.function_in("optim",
                    "LBFGS(engine, params, lr, max_iter, max_eval, tolerance_grad, "
                    "tolerance_change, history_size, line_search_fn)",
                    make_lbfgs);
  table.function_in("internal", "clip_grad_value_(parameters, clip_value)", nn::clip_grad_value_);
  bind_schedules(table);
});

}  // namespace
}  // namespace retape::python
