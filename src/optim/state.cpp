// Saving and restoring an optimizer.

#include "core/fail.h"
#include "dispatch/context.h"
#include "optim/shared.h"
#include "retape/creation.h"

namespace retape::optim {
namespace {

std::string key(std::string_view section, std::size_t index, std::string_view name = {}) {
  return message(section, ".", index, ".", name);
}

void refuse_faults(std::string_view op, const std::vector<std::string>& faults) {
  if (faults.empty()) return;
  std::string lines;
  for (const std::string& fault : faults) lines.append("\n  ").append(fault);
  fail<ValueError>(op, ": the optimizer is as it was, because of:", lines);
}

}  // namespace

StateDict Optimizer::adopt(const Tensor& parameter, const StateDict& state,
                           std::vector<std::string>& faults) const {
  StateDict copies;
  for (const auto& [name, tensor] : state) {
    const bool is_step = name == "step";
    const Shape shape = is_step ? Shape() : parameter.shape();
    if (tensor.shape() == shape) {
      copies[name] =
          detail::copy_of(tensor, {is_step ? float64 : parameter.dtype(), parameter.device()});
    } else {
      faults.push_back(message("'", name, "' is ", tensor.shape(), ", but must be ", shape));
    }
  }
  // PyTorch's SGD keeps no count. That it has any state says that its first step is over.
  if (!state.empty() && !state.contains("step")) copies["step"] = ones({}, {float64});
  return copies;
}

void Optimizer::keep(const Tensor& parameter, const StateDict& state) {
  shared_->kept[&impl(parameter)] = {parameter, {state.begin(), state.end()}};
  ++shared_->revision;
}

StateDict Optimizer::state(const Tensor& parameter) const {
  param_groups();
  StateDict state;
  const auto found = shared_->kept.find(&impl(parameter));
  if (found == shared_->kept.end()) return state;
  for (const auto& [name, tensor] : found->second.tensors) state[name] = tensor;
  return state;
}

void Optimizer::set_state(const Tensor& parameter, const StateDict& state) {
  refuse_to_record("replacing an optimizer's state", "Do it between steps.");
  std::vector<std::string> faults;
  const StateDict copies = adopt(parameter, state, faults);
  refuse_faults("set_state", faults);
  keep(parameter, copies);
}

StateDict Optimizer::state_dict() const {
  StateDict all;
  std::size_t index = 0;
  for (std::size_t g = 0; g < shared_->groups.size(); ++g) {
    const ParamGroup& group = shared_->groups[g];
    for (const auto& [name, cell] : group.settings()) {
      all[key("param_groups", g, name)] = full({}, static_cast<double>(cell), {.dtype = float64});
    }
    all[key("param_groups", g, "params")] = arange(index, index + group.params.size());
    for (const Tensor& parameter : group.params) {
      for (const auto& [name, tensor] : state(parameter)) all[key("state", index, name)] = tensor;
      ++index;
    }
  }
  return all;
}

void Optimizer::load_state_dict(const StateDict& state) {
  refuse_to_record("replacing an optimizer's state", "Do it between steps.");
  std::map<std::string, Tensor> rest(state.begin(), state.end());
  std::vector<std::string> faults;
  const auto take = [&](const std::string& name) {
    const auto entry = rest.extract(name);
    if (!entry) faults.push_back(message("missing key '", name, "'"));
    return entry ? entry.mapped() : Tensor();
  };
  const auto take_all = [&](const std::string& prefix) {
    StateDict found;
    for (auto entry = rest.lower_bound(prefix);
         entry != rest.end() && entry->first.starts_with(prefix); entry = rest.erase(entry)) {
      found[entry->first.substr(prefix.size())] = entry->second;
    }
    return found;
  };

  std::vector<std::pair<Cell<double>*, double>> settings;
  std::vector<std::pair<Tensor, StateDict>> states;
  for (std::size_t g = 0; g < shared_->groups.size(); ++g) {
    ParamGroup& group = shared_->groups[g];
    const Tensor positions = take(key("param_groups", g, "params"));
    if (positions.defined() && positions.numel() != std::ssize(group.params)) {
      faults.push_back(message("group ", g, " has ", group.params.size(), " parameters, but ",
                               positions.numel(), " in the state"));
    }
    for (const auto& [name, cell] : group.settings()) {
      const Tensor value = take(key("param_groups", g, name));
      if (value.defined()) settings.emplace_back(&group[name], value.item<double>());
    }
    for (const Tensor& parameter : group.params) {
      const std::size_t index = states.size();
      std::vector<std::string> own;
      states.emplace_back(parameter, adopt(parameter, take_all(key("state", index)), own));
      for (const auto& fault : own) faults.push_back(message("parameter ", index, ": ", fault));
    }
  }
  for (const auto& [name, tensor] : rest) faults.push_back(message("unexpected key '", name, "'"));
  refuse_faults("load_state_dict", faults);

  for (const auto& [cell, value] : settings) *cell = value;
  for (const auto& [parameter, copies] : states) keep(parameter, copies);
}

}  // namespace retape::optim
