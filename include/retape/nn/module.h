// The base of layers and models.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "retape/cell.h"
#include "retape/state_tree.h"
#include "retape/tensor.h"

namespace retape::nn {

/// A tensor that belongs to a module and isn't trained.
class Buffer : public Tensor {
 public:
  Buffer() = default;
  explicit Buffer(Tensor tensor) : Tensor(std::move(tensor)) {}
  Buffer(const Buffer&) = default;
  Buffer& operator=(const Buffer& other);
  ~Buffer() = default;
};

/// A leaf that a module trains. It shares the data of the tensor that it is made from. Assigning
/// one parameter to another ties them.
class Parameter : public Tensor {
 public:
  Parameter() = default;
  explicit Parameter(const Tensor& data, bool requires_grad = true);
  Parameter(const Parameter&) = default;
  Parameter& operator=(const Parameter& other);
  ~Parameter() = default;

 private:
  std::shared_ptr<void> registration_;  // So that an optimizer can tell if `members` forgets it.
};

class Module;

/// What `Module::members` names its parts to. Undefined tensors are skipped.
class Visitor {
 public:
  virtual void operator()(std::string_view name, Module& module) = 0;
  virtual void operator()(std::string_view name, Parameter& parameter) = 0;
  virtual void operator()(std::string_view name, Buffer& buffer) = 0;

 protected:
  ~Visitor() = default;
};

struct LoadOptions {
  bool strict = true;  ///< A missing or unexpected key is an error.
};

struct IncompatibleKeys {
  std::vector<std::string> missing_keys;
  std::vector<std::string> unexpected_keys;
};

/// A module holds its parts by value, names them in `members`, and computes in `operator()`.
/// A copy shares the parameters, buffers and training flag; `clone` shares nothing.
class Module {
 public:
  Module() = default;
  Module(const Module&) = default;
  Module& operator=(const Module&) = default;
  virtual ~Module() = default;

  /// Calls `visit(name, part)` for each submodule, parameter and buffer. If it forgets a
  /// parameter that gets a gradient, the optimizer's step throws.
  virtual void members(Visitor& /*visit*/) {}

  /// The parameters of this module and all submodules. A tied tensor is listed once.
  std::vector<Tensor> parameters() const;
  /// The buffers of this module and all submodules.
  std::vector<Tensor> buffers() const;
  /// The same tensors as `parameters`, under dotted names.
  StateDict named_parameters() const;
  /// The same tensors as `buffers`, under dotted names.
  StateDict named_buffers() const;

  /// This module under "", and all below it under dotted names, parents first.
  std::vector<std::pair<std::string, Module*>> named_modules();
  /// The direct submodules, which `members` names.
  std::vector<std::pair<std::string, Module*>> named_children();
  /// The submodule with that dotted name. Throws an IndexError if there is none.
  Module& get_submodule(std::string_view name);
  /// The parameter with that dotted name. Throws an IndexError if there is none.
  Tensor get_parameter(std::string_view name) const;

  /// Calls `function` with this module and all below it, children before their parent.
  void apply(const std::function<void(Module&)>& function);

  /// Parameters and buffers under all their names, and extra state. The tensors are detached, and
  /// share the module's data. It holds what each submodule's own `state_dict` gives.
  virtual StateDict state_dict() const;
  /// Copies the values in. If anything doesn't fit, it lists every mismatch and changes nothing.
  IncompatibleKeys load_state_dict(const StateDict& state, const LoadOptions& options = {});

  /// Override this and `set_extra_state` to save other values, under the key "_extra_state".
  virtual StateTree get_extra_state() const { return {}; }
  virtual void set_extra_state(const StateTree& state);

  /// `load_state_dict` of this module or of a parent calls these. The first may edit the state, in
  /// which this module's keys begin with `prefix`. The second runs once all values are in.
  virtual void before_load(StateDict& /*state*/, const std::string& /*prefix*/) {}
  virtual void after_load() {}

  bool training() const { return *training_; }
  /// Puts this module and all submodules in training mode, or with false in evaluation mode.
  void train(bool mode = true);
  void eval() { train(false); }

  /// Drops the gradients of all parameters, or with false fills them with zeros.
  void zero_grad(bool set_to_none = true) const;
  /// Sets whether all parameters collect gradients.
  void requires_grad_(bool requires_grad = true) const;
  /// Converts the floating parameters and buffers, and their gradients, in place.
  void to(Dtype dtype) const;
  /// Moves the parameters and buffers, and their gradients, to the device, in place.
  void to(Device device) const;

 private:
  template <std::derived_from<Module> M>
  friend M clone(const M& module);

  /// Makes this copy of `original` share nothing with it.
  void unshare(const Module& original);

  std::shared_ptr<Cell<bool>> training_ = std::make_shared<Cell<bool>>(true);
};

/// A module with the same values and ties, and no gradients, that shares nothing with `module`.
template <std::derived_from<Module> M>
M clone(const M& module) {
  M copy = module;
  static_cast<Module&>(copy).unshare(module);
  return copy;
}

}  // namespace retape::nn
