// Saving and restoring an optimizer.

#include "core/fail.h"
#include "dispatch/context.h"
#include "optim/shared.h"
#include "retape/creation.h"

namespace retape::optim {
namespace {

// Copies of `state` as an optimizer keeps them.
std::vector<StateDict::Entry> checked_copies(const Tensor& parameter, const StateDict& state) {
  std::vector<StateDict::Entry> copies;
  for (const auto& [name, tensor] : state) {
    const bool is_step = name == "step";
    if (tensor.shape() != (is_step ? Shape() : parameter.shape())) {
      fail<ValueError>("load_state_dict: '", name, "' is ", tensor.shape(),
                       ", which doesn't fit a parameter ", parameter.shape());
    }
    const TensorOptions options{is_step ? float64 : parameter.dtype(), cpu};
    copies.emplace_back(name, detail::copy_of(tensor, options));
  }
  // PyTorch's SGD keeps no count. That it has any state says that its first step is over.
  if (!state.empty() && !state.contains("step")) copies.emplace_back("step", ones({}, {float64}));
  return copies;
}

std::string key(std::string_view section, std::size_t index, std::string_view name = {}) {
  return message(section, ".", index, ".", name);
}

}  // namespace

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
  shared_->kept[&impl(parameter)] = {parameter, checked_copies(parameter, state)};
  ++shared_->revision;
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
  const auto take = [&](const std::string& name) {
    const auto entry = rest.extract(name);
    if (!entry) fail<ValueError>("load_state_dict: the optimizer's state lacks '", name, "'");
    return entry.mapped();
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
  std::map<const TensorImpl*, Shared::Kept> kept;
  for (std::size_t g = 0; g < shared_->groups.size(); ++g) {
    ParamGroup& group = shared_->groups[g];
    const int64_t count = take(key("param_groups", g, "params")).numel();
    if (count != std::ssize(group.params)) {
      fail<ValueError>("load_state_dict: group ", g, " has ", group.params.size(),
                       " parameters, but ", count, " in the state");
    }
    for (const auto& [name, cell] : group.settings()) {
      settings.emplace_back(&group[name], take(key("param_groups", g, name)).item<double>());
    }
    for (const Tensor& parameter : group.params) {
      const StateDict own = take_all(key("state", kept.size()));
      kept[&impl(parameter)] = {parameter, checked_copies(parameter, own)};
    }
  }
  if (!rest.empty()) {
    fail<ValueError>("load_state_dict: this optimizer has no '", rest.begin()->first, "'");
  }
  for (const auto& [cell, value] : settings) *cell = value;
  shared_->kept = std::move(kept);
  ++shared_->revision;
}

}  // namespace retape::optim
