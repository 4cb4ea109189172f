#include "train/trainee.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "core/fail.h"
#include "core/tensor_impl.h"
#include "nn/parts.h"
#include "nn/state.h"
#include "retape/nn/parallel.h"
#include "train/task.h"

namespace retape::train {
namespace {

// Keys that the module leaves out of its own state_dict don't count as missing.
void load_module(nn::Module& module, const StateDict& saved) {
  const StateDict own = module.state_dict();
  const auto is_saved = [&](const StateDict::Entry& entry) { return saved.contains(entry.first); };
  const bool has_same_keys = own.size() == saved.size() && std::ranges::all_of(own, is_saved);
  module.load_state_dict(saved, {.strict = !has_same_keys});
}

// The modules below `root` that stay in eval mode. A model that is wholly in eval mode may only
// have been evaluated, so then those are the parts whose parameters aren't trained.
std::set<const nn::Module*> kept_in_eval(const nn::Module& root,
                                         const std::vector<Tensor>& optimized) {
  std::set<const TensorImpl*> trained;
  for (const Tensor& parameter : optimized) {
    if (parameter.requires_grad()) trained.insert(&impl(parameter));
  }
  const auto is_trained = [&](const Tensor& tensor) { return trained.contains(&impl(tensor)); };
  const nn::Parts parts(root);
  const bool is_mixed = std::ranges::any_of(parts.children_first, &nn::Module::training);
  std::set<const nn::Module*> kept;
  for (const auto& [prefix, part] : std::span(parts.modules).subspan(1)) {
    if (is_mixed) {
      if (!part->training()) kept.insert(part);
    } else if (const auto own = part->parameters();
               !own.empty() && std::ranges::none_of(own, is_trained)) {
      part->apply([&](nn::Module& below) { kept.insert(&below); });
    }
  }
  return kept;
}

}  // namespace

Trainee::Trainee(nn::Module& model, nn::Module* loss, std::vector<Tensor> optimized)
    : model_(model), loss_(loss), optimized_(std::move(optimized)) {
  if (loss) {
    const nn::Parts parts(*loss);
    for (const auto& [prefix, module] : parts.modules) {
      modes_.push_back({module, module->training(), module->training()});
    }
    for (const auto& [name, buffer] : parts.buffers) buffers_.push_back(buffer);
  }
  const nn::Parts parts(model);
  const bool is_wrapped = dynamic_cast<nn::parallel::DistributedModule*>(&model) != nullptr;
  const auto kept = kept_in_eval(*parts.modules[is_wrapped ? 1 : 0].second, optimized_);
  for (const auto& [prefix, module] : parts.modules) {
    modes_.push_back({module, module->training(), !kept.contains(module)});
  }
  for (const auto& [name, buffer] : parts.buffers) buffers_.push_back(buffer);
}

Trainee::~Trainee() {
  for (const Mode& mode : modes_) mode.module->train(mode.before);
}

void Trainee::set_mode(bool training) const {
  for (const Mode& mode : modes_) {
    const bool wanted = training && mode.in_training;
    if (mode.module->training() != wanted) mode.module->train(wanted);
  }
}

StateDict Trainee::module_tensors() const {
  StateDict all;
  const nn::Parts of_model(model_);
  for (const auto& [name, tensor] : of_model.tensors) all[name] = *tensor;
  if (!loss_) return all;
  const nn::Parts parts(*loss_);
  for (const auto& [name, tensor] : parts.tensors) all[std::string(loss_prefix) + name] = *tensor;
  return all;
}

StateDict Trainee::other_parameters() const {
  std::set<const TensorImpl*> known;
  for (const auto& [name, tensor] : module_tensors()) known.insert(&impl(tensor));
  StateDict others;
  for (const Tensor& parameter : optimized_) {
    if (!known.contains(&impl(parameter))) others[message(other_prefix, others.size())] = parameter;
  }
  return others;
}

StateDict Trainee::tensors() const {
  StateDict all = module_tensors();
  for (const auto& [name, parameter] : other_parameters()) all[name] = parameter;
  return all;
}

std::vector<std::string> Trainee::parameter_names() const {
  std::map<const TensorImpl*, std::set<std::string>> known;
  for (const auto& [name, tensor] : tensors()) known[&impl(tensor)].insert(name);
  std::vector<std::string> names;
  for (const Tensor& parameter : optimized_) names.push_back(*known.at(&impl(parameter)).begin());
  return names;
}

std::vector<Tensor> Trainee::buffers() const {
  std::vector<Tensor> tensors;
  for (const nn::Buffer* buffer : buffers_) tensors.push_back(*buffer);
  return tensors;
}

void Trainee::set_buffers(const std::vector<Tensor>& buffers) const {
  for (std::size_t i = 0; i < buffers.size(); ++i) *buffers_[i] = nn::Buffer(buffers[i]);
}

std::vector<StateTree::Entry> Trainee::weights() const {
  std::vector<StateTree::Entry> parts{{"model", model_.state_dict()}};
  const StateTree loss = loss_ ? loss_->state_dict() : StateDict();
  if (!loss.keys().empty()) parts.push_back({"loss", loss});
  std::vector<StateTree> others;
  for (const auto& [name, parameter] : other_parameters()) others.emplace_back(parameter.detach());
  if (!others.empty()) parts.push_back({"parameters", StateTree::list(std::move(others))});
  return parts;
}

void Trainee::load_weights(const StateTree& weights) const {
  load_module(model_, weights["model"]);
  if (loss_ && weights.contains("loss")) load_module(*loss_, weights["loss"]);
  if (!weights.contains("parameters")) return;
  const StateDict own = other_parameters();
  StateDict saved;
  for (int64_t place = 0; const auto& [name, parameter] : own) {
    saved[name] = weights["parameters"][place++].tensor();
  }
  nn::load_state(own, saved, {}, {});
}

}  // namespace retape::train
