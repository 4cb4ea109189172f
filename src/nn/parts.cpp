#include "nn/parts.h"

#include <algorithm>
#include <typeinfo>

#include "autograd/forgotten.h"

namespace retape::nn {
namespace {

// Whether the module's class is outside `retape::nn`, judging by its mangled name.
bool is_users(const Module* module) {
  return !std::string_view(typeid(*module).name()).starts_with("N6retape2nn");
}

}  // namespace

Parts::Parts(const Module& root, Depth depth) : depth_(depth) {
  add(const_cast<Module&>(root), "");
  const bool has_users = std::ranges::any_of(children_first, is_users);
  for (const auto& [name, parameter] : parameters) autograd::note_named(*parameter, has_users);
}

void Parts::add(Module& module, const std::string& prefix) {
  modules.emplace_back(prefix, &module);
  if (depth_ == Depth::children && !prefix.empty()) return;
  prefix_ = prefix;
  const auto first_parameter = std::ssize(parameters);
  const auto first_buffer = std::ssize(buffers);
  module.members(*this);
  tensors.insert(tensors.end(), parameters.begin() + first_parameter, parameters.end());
  tensors.insert(tensors.end(), buffers.begin() + first_buffer, buffers.end());
  for (const auto& [name, child] : std::exchange(children_, {})) add(*child, name + ".");
  children_first.push_back(&module);
}

void Parts::operator()(std::string_view name, Module& module) {
  children_.emplace_back(dotted(name), &module);
}

void Parts::operator()(std::string_view name, Parameter& parameter) {
  if (parameter.defined()) parameters.emplace_back(dotted(name), &parameter);
}

void Parts::operator()(std::string_view name, Buffer& buffer) {
  if (buffer.defined()) buffers.emplace_back(dotted(name), &buffer);
}

}  // namespace retape::nn
