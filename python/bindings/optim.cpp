// The optimizers behind `retape.optim`, and the cells that hold their settings and modules' flags.
#include "retape/optim.h"
#include "dispatch/context.h"
#include "objects.h"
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

py::dict settings_of(const Optimizer& optimizer, std::size_t group) {
  py::dict cells;
  for (const auto& [name, cell] : optimizer.param_groups().at(group).settings()) {
    cells[py::str(name)] = Cell<double>(cell);
  }
  return cells;
}

/// Every plan that has read the cell is recorded again, the one being recorded included.
void advance(Cell<double>& cell) {
  const Unrecorded now;
  cell += 1;
}

const Area area([](Table& table) {
  py::class_<Cell<double>>(table.module(), "Cell")
      .def(py::init<double>())
      .def("read", [](const Cell<double>& cell) -> double { return cell; })
      .def("write", [](Cell<double>& cell, double value) { cell = value; })
      .def("advance", advance)
      .def("__reduce__", [](py::handle self) {
        return py::make_tuple(py::type::of(self), py::make_tuple(self.attr("read")()));
      });

  py::class_<Optimizer>(table.module(), "Optimizer")
      .def("step", &Optimizer::step)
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
});

}  // namespace
}  // namespace retape::python
