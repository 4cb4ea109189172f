#include "retape/nn/module.h"

#include <functional>
#include <map>
#include <set>

#include "autograd/zero_grad.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "nn/state.h"
#include "retape/autograd.h"
#include "retape/nn/lazy.h"

namespace retape::nn {
namespace {

// The parts of a module and of all below it, parents first, under their dotted names.
class Parts final : Visitor {
 public:
  template <class Part>
  using Named = std::vector<std::pair<std::string, Part*>>;

  // Nothing is changed through a module that came in as const.
  explicit Parts(const Module& root) { add(const_cast<Module&>(root), ""); }

  std::vector<Module*> modules;
  std::vector<Module*> children_first;
  Named<Tensor> parameters;
  Named<Tensor> buffers;
  Named<Tensor> tensors;  // Both, in the order of PyTorch's state_dict.
  std::vector<Cell<double>*> settings;

 private:
  void add(Module& module, const std::string& prefix) {
    modules.push_back(&module);
    prefix_ = prefix;
    const auto first_parameter = std::ssize(parameters);
    const auto first_buffer = std::ssize(buffers);
    module.members(*this);
    tensors.insert(tensors.end(), parameters.begin() + first_parameter, parameters.end());
    tensors.insert(tensors.end(), buffers.begin() + first_buffer, buffers.end());
    for (const auto& [name, child] : std::exchange(children_, {})) add(*child, name + ".");
    children_first.push_back(&module);
  }

  std::string dotted(std::string_view name) const { return prefix_ + std::string(name); }

  void operator()(std::string_view name, Module& module) override {
    children_.emplace_back(dotted(name), &module);
  }
  void operator()(std::string_view name, Parameter& parameter) override {
    if (parameter.defined()) parameters.emplace_back(dotted(name), &parameter);
  }
  void operator()(std::string_view name, Buffer& buffer) override {
    if (buffer.defined()) buffers.emplace_back(dotted(name), &buffer);
  }
  void operator()(std::string_view /*name*/, Cell<double>& setting) override {
    settings.push_back(&setting);
  }

  std::string prefix_;
  Named<Module> children_;
};

void add_entry(StateDict& state, const std::string& name, const Tensor& tensor) {
  if (state.contains(name)) fail<ValueError>("members: the name '", name, "' is given twice");
  state[name] = tensor;
}

StateDict each_once(const Parts::Named<Tensor>& named) {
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
}

Parameter& Parameter::operator=(const Parameter& other) {
  replace(*this, other);
  return *this;
}

StateDict Module::named_parameters() const { return each_once(Parts(*this).parameters); }
StateDict Module::named_buffers() const { return each_once(Parts(*this).buffers); }
std::vector<Tensor> Module::parameters() const { return values_of(named_parameters()); }
std::vector<Tensor> Module::buffers() const { return values_of(named_buffers()); }

StateDict Module::state_dict() const {
  const Parts parts(*this);
  StateDict state;
  for (const auto& [name, tensor] : parts.tensors) add_entry(state, name, tensor->detach());
  return state;
}

IncompatibleKeys Module::load_state_dict(const StateDict& state, const LoadOptions& options) {
  const Parts parts(*this);
  StateDict own;
  for (const auto& [name, tensor] : parts.tensors) add_entry(own, name, *tensor);
  std::vector<Tensor> unshaped;
  for (const Module* module : parts.modules) {
    const auto* lazy = dynamic_cast<const LazyLinear*>(module);
    if (lazy && lazy->has_uninitialized_params()) unshaped.push_back(lazy->weight);
  }
  return load_state(own, state, options, unshaped);
}

void Module::apply(const std::function<void(Module&)>& function) {
  const Parts parts(*this);
  for (Module* module : parts.children_first) function(*module);
}

void Module::train(bool mode) {
  const Parts parts(*this);
  for (Module* module : parts.modules) module->training_ = mode;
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
    if (parts.modules[i] == originals.modules[i]) {
      fail<ValueError>("clone: a copy of this module points to the original's submodules. Hold ",
                       "them by value, or copy them in its copy constructor.");
    }
  }
  for (Module* module : parts.modules) module->training_.unshare();
  for (Cell<double>* setting : parts.settings) setting->unshare();

  std::map<const TensorImpl*, Tensor> copies;
  for (const auto& [name, tensor] : parts.tensors) {
    Tensor& copy = copies[&impl(*tensor)];
    if (!copy.defined()) copy = tensor->detach().clone().requires_grad_(tensor->requires_grad());
    *tensor = copy;
  }
}

}  // namespace retape::nn
