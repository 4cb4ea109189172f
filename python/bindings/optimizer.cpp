// The C++ optimizer behind each class of `retape.optim`.
//
// The groups and the state are plain lists and dicts, which users edit and wrappers share. So
// before each step, eager or replayed, the engine reads them, and afterwards it writes back the
// tensors that it has made.
#include "class.h"
#include "core/fail.h"
#include "core/internals.h"
#include "dict_version.h"
#include "dispatch/recorder.h"
#include "files.h"
#include "optim/schema.h"
#include "optim/settings.h"
#include "optim/shared.h"
#include "optimizer_options.h"
#include "retape/creation.h"
#include "table.h"

namespace retape::python {
namespace {

using optim::Optimizer;
using optim::SettingForm;

py::object interned(const std::string& text) {
  return steal(PyUnicode_InternFromString(text.c_str()));
}

py::object expect_dict(py::object object, const char* what) {
  if (PyDict_Check(object.ptr())) return object;
  throw_python(PyExc_TypeError, message(what, " must be a dict, not ", type_name(object.ptr())));
}

py::object expect_list(py::object object, const char* what) {
  if (is_list_or_tuple(object.ptr())) return object;
  throw_python(PyExc_TypeError, message(what, " must be a list, not ", type_name(object.ptr())));
}

py::object entry_of(py::handle group, py::handle key) {
  if (PyObject* value = PyDict_GetItem(group.ptr(), key.ptr())) return borrow(value);
  throw_python(PyExc_KeyError, message("param_groups: a group has no '", text_of(key), "'"));
}

/// Reads one setting from a group's dict.
class SettingReader {
 public:
  explicit SettingReader(const std::string& name)
      : name(name), form_(optim::form_of(name)), key_(interned(form_.key)) {}

  double read(py::handle group) const {
    const py::object value = entry_of(group, key_);
    switch (form_.kind) {
      case SettingForm::number:
      case SettingForm::count: return number(value.ptr());
      case SettingForm::flag: return py::bool_(value) ? 1 : 0;
      case SettingForm::choice: return value.is_none() ? 0 : form_.number_of(text_of(value));
      case SettingForm::element: break;
    }
    if (!is_list_or_tuple(value.ptr()) || std::ssize(items_of(value.ptr())) != form_.length) {
      refuse(form_.length == 2 ? "two numbers" : "three numbers", value.ptr());
    }
    return number(items_of(value.ptr())[form_.place]);
  }

  std::string name;

 private:
  double number(PyObject* value) const {
    if (PyFloat_Check(value)) return PyFloat_AS_DOUBLE(value);
    // A step could change a tensor in place, after it has been read.
    if (is_tensor(value) || PyNumber_Check(value) == 0) refuse("a number", value);
    return py::float_(borrow(value));
  }

  [[noreturn]] void refuse(const char* expected, PyObject* value) const {
    throw_python(PyExc_TypeError, message("param_groups: '", form_.key, "' takes ", expected,
                                          ", not ", type_name(value)));
  }

  SettingForm form_;
  py::object key_;
};

/// Visits the keys and tensors in nested dicts and lists, and the types of the other values.
template <class Visit>
void for_each_part(PyObject* tree, int depth, const Visit& visit) {
  if (is_tensor(tree)) return visit(tree);
  visit(reinterpret_cast<PyObject*>(Py_TYPE(tree)));
  if (depth > 0 && PyDict_Check(tree)) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(tree, &position, &key, &value) != 0;) {
      visit(key);
      for_each_part(value, depth - 1, visit);
    }
  } else if (depth > 0 && PyList_Check(tree)) {
    for (PyObject* item : items_of(tree)) for_each_part(item, depth - 1, visit);
  }
}

/// Tells whether an optimizer's `state` has been edited.
class StateSnapshot {
 public:
  void take(py::handle state) {
    std::vector<py::object> parts;
    for_each_part(state.ptr(), depth, [&](PyObject* part) { parts.push_back(borrow(part)); });
    parts_.swap(parts);
    note_versions(state);
  }

  void drop() {
    versions_.clear();
    std::exchange(parts_, {});
  }

  bool holds_for(py::handle state) const {
    // The first dict refers to the others, so none is read that has been freed.
    const auto is_untouched = [](const auto& entry) {
      return entry.second.is_that_of(entry.first);
    };
    if (!versions_.empty() && versions_[0].first == state.ptr() &&
        std::ranges::all_of(versions_, is_untouched)) {
      return true;
    }
    std::size_t count = 0;
    bool same = true;
    for_each_part(state.ptr(), depth, [&](PyObject* part) {
      same &= count < parts_.size() && parts_[count].ptr() == part;
      ++count;
    });
    return same && count == parts_.size();
  }

 private:
  static constexpr int depth = 3;  // state[parameter]["old_dirs"][0]

  // Only for a dict of dicts of tensors, since a list has no version.
  void note_versions(py::handle state) {
    versions_.assign({{state.ptr(), {}}});
    for (const auto [parameter, entries] : state.cast<py::dict>()) {
      if (!PyDict_Check(entries.ptr())) return versions_.clear();
      for (const auto [name, value] : entries.cast<py::dict>()) {
        if (!is_tensor(value.ptr())) return versions_.clear();
      }
      versions_.emplace_back(entries.ptr(), DictVersion());
    }
    for (auto& [dict, version] : versions_) version.note(dict);
  }

  std::vector<py::object> parts_;
  std::vector<std::pair<PyObject*, DictVersion>> versions_;
};

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  /// `owner._kept` has the names in a parameter's state that are the algorithm's.
  Engine(std::unique_ptr<Optimizer> optimizer, py::handle owner)
      : optimizer_(std::move(optimizer)), owner_(owner), kept_names_(owner.attr("_kept")) {
    for (const auto& [name, value] : own().groups[0].settings()) readers_.emplace_back(name);
    own().groups.clear();
  }

  void step() {
    follow();
    optimizer_->step();
    write_state();
  }

  void step_with(py::handle closure) {
    follow();
    const Scoped stepping(is_in_closure_, true);
    optimizer_->step([&] { return expect<Tensor>(closure().ptr(), "step: the closure's result"); });
    write_state();
  }

  void step_unless(const Tensor& skips) {
    follow();
    optimizer_->step_unless(skips);
    write_state();
  }

  void zero_grad(bool set_to_none) {
    follow_params();
    optimizer_->zero_grad(set_to_none);
  }

  std::vector<Tensor> parameters() {
    follow_params();
    return optimizer_->parameters();
  }

  /// Replaces the algorithm's part of the owner's state. The settings are only checked.
  void load_state_dict(py::handle state) {
    follow_params();
    optimizer_->load_state_dict(tree_from(state));
    write_state();
  }

 private:
  optim::OptimizerState& own() const { return *Internals::shared(*optimizer_); }
  py::object groups() const { return expect_list(owner_().attr(groups_key_), "param_groups"); }
  py::object state() const { return expect_dict(owner_().attr(state_key_), "state"); }
  py::object params_of(PyObject* group) const {
    return expect_list(entry_of(expect_dict(borrow(group), "a group"), params_key_), "'params'");
  }

  /// A plan holds while `still_holds` is true and raises nothing. The next step would raise that.
  template <class Condition>
  void guard(Condition still_holds) {
    if (!context.recorder) return;
    context.recorder->guard([still_holds, watched = weak_from_this()] {
      const std::shared_ptr<Engine> engine = watched.lock();
      try {
        return engine && still_holds(*engine);
      } catch (const std::exception&) {
        return false;
      }
    });
  }

  void follow_params() {
    if (const py::object given = groups(); !has_params_of(given)) read_params(given);
    guard([](Engine& engine) { return engine.has_params_of(engine.groups()); });
  }

  void follow() {
    const py::object given = groups();
    if (!has_params_of(given)) read_params(given);
    read_settings(given);
    if (!seen_.holds_for(state())) read_state();
    // A function that changes a setting after this step has it changed by the guard's first check.
    // Its replays would miss that write.
    const auto recorded =
        context.recorder ? std::make_shared<std::vector<double>>(settings()) : nullptr;
    guard([recorded](Engine& engine) {
      const py::object now = engine.groups();
      if (!engine.has_params_of(now) || !engine.seen_.holds_for(engine.state())) return false;
      engine.read_settings(now);
      if (!recorded->empty() && *recorded == engine.settings()) recorded->clear();
      return recorded->empty();
    });
  }

  std::vector<double> settings() const {
    std::vector<double> values;
    for (const Cell<double>* cell : cells_) values.push_back(Internals::state(*cell)->value);
    return values;
  }

  bool has_params_of(py::handle given) const {
    const auto is_same = [](PyObject* theirs, const Tensor& ours) {
      return is_tensor(theirs) && unwrap(theirs).is_same(ours);
    };
    return std::ranges::equal(
        items_of(given.ptr()), own().groups, [&](PyObject* theirs, const optim::ParamGroup& ours) {
          return std::ranges::equal(items_of(params_of(theirs).ptr()), ours.params, is_same);
        });
  }

  void read_params(py::handle given) {
    if (is_in_closure_)
      fail<ValueError>("step: its closure has changed the optimizer's parameters");
    const Unrecorded once;
    std::vector<std::vector<Tensor>> lists;
    std::vector<Tensor> all;
    for (PyObject* group : items_of(given.ptr())) {
      lists.push_back(expect<std::vector<Tensor>>(params_of(group).ptr(), "'params'"));
      all.insert(all.end(), lists.back().begin(), lists.back().end());
    }
    optim::check_parameters(own().name, all);
    own().groups.clear();
    cells_.clear();
    for (std::vector<Tensor>& params : lists) {
      optim::ParamGroup::Settings settings;
      for (const SettingReader& reader : readers_) settings.emplace_back(reader.name, 0);
      own().add({std::move(params), std::move(settings)});
      for (const auto& reader : readers_) cells_.push_back(&own().groups.back()[reader.name]);
    }
    ++own().revision;
    seen_.drop();
  }

  void read_settings(py::handle given) {
    const Unrecorded once;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      PyObject* group = items_of(given.ptr())[i / readers_.size()];
      const double value = readers_[i % readers_.size()].read(group);
      if (Internals::state(*cells_[i])->value != value) *cells_[i] = value;
    }
  }

  /// The algorithm's part of one parameter's state.
  StateDict tensors_in(const py::object& entries) const {
    py::dict found;
    for (const py::handle name : kept_names_) {
      if (entries.contains(name)) found[name] = entries[name];
    }
    StateDict tensors = optim::flat(tree_from(found));
    // A count of steps means nothing without the moments that it has counted.
    if (tensors.size() == 1 && tensors.contains("step")) return {};
    return optim::with_step_count(std::move(tensors));
  }

  void read_state() {
    const Unrecorded once;
    const py::object given = state();
    std::map<const TensorImpl*, optim::OptimizerState::Kept> kept;
    bool is_same = true;
    for (const Tensor& parameter : optimizer_->parameters()) {
      const py::object entries = given.attr("get")(parameter, py::dict());
      const StateDict tensors = tensors_in(expect_dict(entries, "a parameter's state"));
      const StateDict before = optimizer_->state(parameter);
      is_same &=
          tensors.size() == before.size() && std::ranges::all_of(tensors, [&](auto& entry) {
            return before.contains(entry.first) && before.at(entry.first).is_same(entry.second);
          });
      if (!tensors.empty()) kept[&impl(parameter)] = {parameter, {tensors.begin(), tensors.end()}};
    }
    own().kept.swap(kept);
    if (is_same) return seen_.take(given);
    ++own().revision;
    ++own().new_tensors;
    write_state();
  }

  void write_state() {
    if (std::exchange(written_, own().new_tensors) == own().new_tensors) return;
    const Unrecorded once;
    const py::object given = state();
    for (const Tensor& parameter : optimizer_->parameters()) {
      const py::object tensors = object_from(optim::nested(optimizer_->state(parameter)));
      if (py::len(tensors) == 0 && !given.contains(parameter)) continue;
      const py::object entries = given.attr("setdefault")(parameter, py::dict());
      for (const py::handle name : kept_names_) {
        if (!tensors.contains(name)) entries.attr("pop")(name, py::none());
      }
      entries.attr("update")(tensors);
    }
    seen_.take(given);
  }

  std::unique_ptr<Optimizer> optimizer_;
  py::weakref owner_;
  py::tuple kept_names_;
  std::vector<SettingReader> readers_;
  std::vector<Cell<double>*> cells_;  // For each group, one for each reader.
  StateSnapshot seen_;
  int64_t written_ = 0;
  bool is_in_closure_ = false;  // The step then holds references into the groups.

  py::object groups_key_ = interned("param_groups");
  py::object params_key_ = interned("params");
  py::object state_key_ = interned("state");
};

/// The options are only checked, since each step reads those of the owner's groups.
template <class Kind, class Options>
PyObject* make_engine(PyObject* owner, const Options& options) {
  auto optimizer = std::make_unique<Kind>(optim::Params{zeros({1, 1})}, options);
  return py::cast(std::make_shared<Engine>(std::move(optimizer), owner)).release().ptr();
}

const Area area([](Table& table) {
  Class<Engine, std::shared_ptr<Engine>>(table.module(), "Optimizer")
      .def("step", &Engine::step)
      .def("step_with", &Engine::step_with)
      .def("step_unless", &Engine::step_unless)
      .def("zero_grad", &Engine::zero_grad)
      .def("parameters", &Engine::parameters)
      .def("load_state_dict", &Engine::load_state_dict);

  const auto bind = [&](std::string_view signature, const Callable& callable) {
    table.function_in("optim", signature, callable);
  };
  bind("SGD(owner, lr, momentum, dampening, weight_decay, nesterov, maximize)",
       make_engine<optim::SGD, optim::SGDOptions>);
  bind("Adam(owner, lr, betas, eps, weight_decay, amsgrad, maximize, decoupled_weight_decay)",
       make_engine<optim::Adam, optim::AdamOptions>);
  bind("RMSprop(owner, lr, alpha, eps, weight_decay, momentum, centered, maximize)",
       make_engine<optim::RMSprop, optim::RMSpropOptions>);
  bind("Adagrad(owner, lr, lr_decay, weight_decay, initial_accumulator_value, eps, maximize)",
       make_engine<optim::Adagrad, optim::AdagradOptions>);
  bind("Adadelta(owner, lr, rho, eps, weight_decay, maximize)",
       make_engine<optim::Adadelta, optim::AdadeltaOptions>);
  bind("RAdam(owner, lr, betas, eps, weight_decay, decoupled_weight_decay, maximize)",
       make_engine<optim::RAdam, optim::RAdamOptions>);
  bind(
      "NAdam(owner, lr, betas, eps, weight_decay, momentum_decay, decoupled_weight_decay, "
      "maximize)",
      make_engine<optim::NAdam, optim::NAdamOptions>);
  bind("Adamax(owner, lr, betas, eps, weight_decay, maximize)",
       make_engine<optim::Adamax, optim::AdamaxOptions>);
  bind("SparseAdam(owner, lr, betas, eps, maximize)",
       make_engine<optim::SparseAdam, optim::SparseAdamOptions>);
  bind(
      "Muon(owner, lr, weight_decay, momentum, nesterov, ns_coefficients, eps, ns_steps, "
      "adjust_lr_fn)",
      make_engine<optim::Muon, optim::MuonOptions>);
  bind(
      "LBFGS(owner, lr, max_iter, max_eval, tolerance_grad, tolerance_change, history_size, "
      "line_search_fn)",
      make_engine<optim::LBFGS, optim::LBFGSOptions>);
});

}  // namespace
}  // namespace retape::python
