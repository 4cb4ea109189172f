#include "retape/nn/module.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>

#include "autograd/forgotten.h"
#include "autograd/zero_grad.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "nn/parts.h"
#include "nn/state.h"
#include "retape/autograd.h"
#include "retape/nn/lazy.h"

namespace retape::nn {
namespace {

void add_entry(StateDict& state, const std::string& name, const Tensor& tensor) {
  if (state.contains(name)) fail<ValueError>("members: the name '", name, "' is given twice");
  state[name] = tensor;
}

template <class Part>
StateDict each_once(const Parts::Named<Part>& named) {
  StateDict state;
  std::set<const TensorImpl*> seen;
  for (const auto& [name, tensor] : named) {
    if (seen.insert(&impl(*tensor)).second) add_entry(state, name, *tensor);
  }
  return state;
}

std::vector<Tensor> values_of(const StateDict& state) {
  std::vector<Tensor> values;
  for (const auto& [name, tensor] : state) values.push_back(tensor);
  return values;
}

constexpr auto extra_key = "_extra_state";

// A parent goes first, since it may add or resize parts.
void prepare_load(Module& module, StateDict& state, const std::string& prefix) {
  module.before_load(state, prefix);
  const Parts parts(module, Parts::Depth::children);
  for (const auto& [name, child] : std::span(parts.modules).subspan(1)) {
    prepare_load(*child, state, prefix + name);
  }
}

// Takes the module's extra state out of `given`. Extra state that is a tensor may be among the
// tensors.
std::optional<StateTree> take_extra_state(const Module& module, const std::string& prefix,
                                          StateDict& given, Mismatches& mismatches) {
  const std::string key = prefix + extra_key;
  std::optional<StateTree> extra;
  if (given.contains(key)) extra = given.at(key);
  if (given.extra_state.contains(key)) extra = *given.extra_state[key];
  if (module.get_extra_state().kind() == StateTree::Kind::none) return std::nullopt;
  extra ? given.erase(key) : mismatches.missing_keys.push_back(key);
  return extra;
}

// Copies that are leaves, and that share memory with each other as the tensors do.
std::map<const TensorImpl*, Tensor> copies_of(const Parts::Named<Tensor>& tensors) {
  std::map<std::pair<const Storage*, Dtype>, std::map<const TensorImpl*, Tensor>> storages;
  for (const auto& [name, tensor] : tensors) {
    storages[{impl(*tensor).storage.get(), tensor->dtype()}][&impl(*tensor)] = tensor->detach();
  }
  std::map<const TensorImpl*, Tensor> copies;
  for (const auto& [storage, views] : storages) {
    const Tensor& first = views.begin()->second;
    const bool is_shared = views.size() > 1 && first.device() != meta;
    const Tensor memory = is_shared ? whole_storage(first).clone() : Tensor();
    for (const auto& [original, view] : views) {
      copies[original] =
          is_shared
              ? memory.as_strided(view.shape(), view.strides(), view.storage_offset()).detach()
              : view.clone();
    }
  }
  return copies;
}

// A prefix of keys ends in a dot.
Parts::Named<Module> by_name(Parts::Named<Module> modules) {
  for (auto& [prefix, module] : modules) {
    if (!prefix.empty()) prefix.pop_back();
  }
  return modules;
}

template <class Part>
Part& part_named(std::string_view op, const Parts::Named<Part>& parts, std::string_view name) {
  const auto found = std::ranges::find(parts, name, &std::pair<std::string, Part*>::first);
  if (found == parts.end()) fail<IndexError>(op, ": the module has no '", name, "'");
  return *found->second;
}

void replace(Tensor& slot, const Tensor& tensor) {
  if (!slot.is_same(tensor)) note_replaced(slot);
  slot = tensor;
}

}  // namespace

Buffer& Buffer::operator=(const Buffer& other) {
  replace(*this, other);
  return *this;
}

Parameter::Parameter(const Tensor& data, bool requires_grad) : Tensor(data.detach()) {
  requires_grad_(requires_grad);
  registration_ = autograd::register_parameter(*this);
}

Parameter& Parameter::operator=(const Parameter& other) {
  if (this == &other) return *this;
  replace(*this, other);
  registration_ = other.registration_;
  return *this;
}

StateDict Module::named_parameters() const { return each_once(Parts(*this).parameters); }
StateDict Module::named_buffers() const { return each_once(Parts(*this).buffers); }
std::vector<Tensor> Module::parameters() const { return values_of(named_parameters()); }
std::vector<Tensor> Module::buffers() const { return values_of(named_buffers()); }

Parts::Named<Module> Module::named_modules() { return by_name(Parts(*this).modules); }

Parts::Named<Module> Module::named_children() {
  const Parts parts(*this, Parts::Depth::children);
  return by_name({parts.modules.begin() + 1, parts.modules.end()});
}

Module& Module::get_submodule(std::string_view name) {
  return part_named("get_submodule", named_modules(), name);
}

Tensor Module::get_parameter(std::string_view name) const {
  return part_named("get_parameter", Parts(*this).parameters, name);
}

StateDict Module::state_dict() const {
  const Parts parts(*this, Parts::Depth::children);
  StateDict state;
  for (const auto& [name, tensor] : parts.tensors) add_entry(state, name, tensor->detach());
  if (StateTree extra = get_extra_state(); extra.kind() != StateTree::Kind::none) {
    state.extra_state[extra_key] = std::make_shared<StateTree>(std::move(extra));
  }
  for (const auto& [prefix, child] : std::span(parts.modules).subspan(1)) {
    const StateDict below = child->state_dict();
    for (const auto& [name, tensor] : below) add_entry(state, prefix + name, tensor);
    for (const auto& [name, extra] : below.extra_state) state.extra_state[prefix + name] = extra;
  }
  return state;
}

IncompatibleKeys Module::load_state_dict(const StateDict& state, const LoadOptions& options) {
  StateDict given = state;
  prepare_load(*this, given, "");
  const Parts parts(*this);
  StateDict own;
  for (const auto& [name, tensor] : parts.tensors) add_entry(own, name, *tensor);

  std::vector<Tensor> unshaped;
  Mismatches mismatches;
  std::vector<std::pair<Module*, StateTree>> extras;
  for (const auto& [prefix, module] : parts.modules) {
    const auto* lazy = dynamic_cast<const LazyLinear*>(module);
    if (lazy && lazy->has_uninitialized_params()) unshaped.push_back(lazy->weight);
    if (std::optional<StateTree> extra = take_extra_state(*module, prefix, given, mismatches)) {
      extras.emplace_back(module, std::move(*extra));
    }
  }
  for (const auto& [name, extra] : given.extra_state) mismatches.unexpected_keys.push_back(name);

  IncompatibleKeys keys = load_state(own, given, options, unshaped, std::move(mismatches));
  for (const auto& [module, extra] : extras) module->set_extra_state(extra);
  for (Module* module : parts.children_first) module->after_load();
  return keys;
}

void Module::set_extra_state(const StateTree& /*state*/) {
  fail<ValueError>("load_state_dict: a module has extra state, and must override set_extra_state");
}

void Module::apply(const std::function<void(Module&)>& function) {
  const Parts parts(*this);
  for (Module* module : parts.children_first) function(*module);
}

void Module::train(bool mode) {
  const Parts parts(*this);
  for (Module* module : parts.children_first) *module->training_ = mode;
}

void Module::zero_grad(bool set_to_none) const { autograd::zero_grad(parameters(), set_to_none); }

void Module::requires_grad_(bool requires_grad) const {
  for (const Tensor& parameter : parameters()) parameter.requires_grad_(requires_grad);
}

void Module::to(Dtype dtype) const {
  const Parts parts(*this);
  for (const auto& [name, tensor] : parts.tensors) convert(*tensor, dtype);
}

void Module::to(Device device) const {
  const Parts parts(*this);
  for (const auto& [name, tensor] : parts.tensors) move(*tensor, device);
}

void Module::unshare(const Module& original) {
  const Parts parts(*this);
  const Parts originals(original);
  for (std::size_t i = 0; i < parts.modules.size(); ++i) {
    if (parts.modules[i].second == originals.modules[i].second) {
      fail<ValueError>("clone: a copy of this module points to the original's submodules. Hold ",
                       "them by value, or copy them in its copy constructor.");
    }
  }
  for (Module* module : parts.children_first) {
    module->training_ = std::make_shared<Cell<bool>>(module->training());
  }

  const std::map<const TensorImpl*, Tensor> copies = copies_of(parts.tensors);
  std::map<const TensorImpl*, Parameter> parameters;
  for (const auto& [name, parameter] : parts.parameters) {
    const TensorImpl* original = &impl(*parameter);
    parameters.try_emplace(original, copies.at(original), parameter->requires_grad());
    std::destroy_at(parameter);  // An assignment would outdate the original's plans.
    std::construct_at(parameter, parameters.at(original));
  }
  for (const auto& [name, buffer] : parts.buffers) {
    Tensor& slot = *buffer;
    slot = copies.at(&impl(slot)).requires_grad_(slot.requires_grad());
  }
}

}  // namespace retape::nn
