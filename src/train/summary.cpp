#include "retape/summary.h"

#include <array>
#include <iomanip>
#include <map>

#include "core/demangle.h"
#include "core/fail.h"
#include "core/tensor_impl.h"
#include "dispatch/context.h"
#include "graph/specs.h"
#include "nn/hooks.h"

namespace retape {
namespace {

std::string kind_of(const nn::Module& module) {
  std::string name = demangled(typeid(module));
  for (const std::string_view scope : {"retape::nn::", "retape::", "(anonymous namespace)::"}) {
    while (name.find(scope) != std::string::npos) name.erase(name.find(scope), scope.size());
  }
  return name;
}

std::string shapes_text(const std::vector<Spec>& specs) {
  std::string text;
  for (const Spec& spec : specs) {
    std::string sizes;
    for (const SpecSize& size : spec.shape.value_or(std::vector<SpecSize>{"..."})) {
      if (!sizes.empty()) sizes += ", ";
      sizes += message(size);
    }
    text += message(text.empty() ? "(" : ", (", sizes, ")");
  }
  return text;
}

}  // namespace

Summary detail::summary(nn::Module& model, const TensorFunction& forward,
                        const std::vector<Spec>& specs) {
  std::vector<const nn::Module*> callees;
  const auto every_output = [&](const std::vector<Tensor>& inputs) {
    std::vector<Tensor> outputs;
    // A Hooked module in a container is reported twice.
    const nn::CallWatcher note = [&](const nn::Module& module, const Tensor& output) {
      if (!callees.empty() && callees.back() == &module && outputs.back().is_same(output)) return;
      callees.push_back(&module);
      outputs.push_back(output);
    };
    const Scoped watching(nn::call_watcher, &note);
    for (const Tensor& output : forward(inputs)) note(model, output);
    return outputs;
  };
  std::map<const nn::Module*, std::vector<Spec>> outputs;
  for (std::size_t i = 0; const Spec& spec : detail::infer(every_output, specs).outputs) {
    outputs[callees[i++]].push_back(spec);
  }

  Summary found;
  for (const auto& [name, module] : model.named_modules()) {
    found.rows.push_back({name.empty() ? "(model)" : name, kind_of(*module), outputs[module],
                          total_numel(module->parameters())});
  }
  for (const Tensor& parameter : model.parameters()) {
    found.parameters += parameter.numel();
    if (parameter.requires_grad()) found.trainable_parameters += parameter.numel();
  }
  return found;
}

std::ostream& operator<<(std::ostream& stream, const Summary& summary) {
  std::vector<std::array<std::string, 4>> lines{{"layer", "type", "output", "parameters"}};
  for (const auto& [name, kind, outputs, parameters] : summary.rows) {
    lines.push_back({name, kind, shapes_text(outputs), std::to_string(parameters)});
  }
  std::array<int, 4> widths{};
  for (const auto& line : lines) {
    for (const int i : {0, 1, 2, 3}) widths[i] = std::max<int>(widths[i], std::ssize(line[i]));
  }
  for (const auto& line : lines) {
    for (const int i : {0, 1, 2}) stream << message(std::left, std::setw(widths[i] + 2), line[i]);
    stream << message(std::setw(widths[3]), line[3], '\n');
  }
  return stream << summary.parameters << " parameters, " << summary.trainable_parameters
                << " of them trainable";
}

}  // namespace retape
