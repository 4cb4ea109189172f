// From a file's names to numbered values, and from its nodes to steps in an order that can run.

#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "dispatch/allocate.h"
#include "onnx/import/fuse.h"
#include "onnx/import/habits.h"
#include "onnx/import/operators.h"
#include "onnx/import/program.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/reduction.h"

namespace retape::onnx {
namespace {

// A mask hides with an infinity or the lowest number, which no step of training should move.
bool is_mask(const Tensor& tensor) {
  return tensor.numel() > 0 && tensor.amin().item<double>() < -1e30;
}

}  // namespace

class Program::Linker {
 public:
  Linker(Program& program, const io::InputFile& input) : program_(program), input_(input) {}

  void link(const File& file, Tensors& weights) {
    // Older files list their weights among the inputs.
    std::unordered_set<std::string_view> stored;
    for (const Initializer& each : file.initializers) stored.insert(each.name);
    for (const Port& port : file.inputs) {
      if (stored.contains(port.name)) continue;
      define(port.name);
      program_.inputs_.push_back(port);
    }
    for (const Initializer& each : file.initializers) define(each.name);
    for (const Node& node : file.nodes) {
      Step& step = steps_.emplace_back(Step{find_operator(node.op), node.name, {}, {}, {}});
      step.attributes = node.attributes;
      for (const std::string& name : node.outputs) {
        step.outputs.push_back(name.empty() ? absent : define(name));
      }
    }
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      for (const std::string& name : file.nodes[i].inputs) {
        steps_[i].inputs.push_back(name.empty() ? absent : find(name));
      }
    }
    for (const Port& port : file.outputs) program_.results_.push_back(find(port.name));
    if (file.outputs.empty()) input_.refuse("has a graph without outputs");
    place_initializers(file, weights);
    sort_steps();
    place_constants();
    program_.steps_ = fuse(std::move(steps_), origins(), program_.values_, program_.results_);
    find_last_uses();
  }

 private:
  int define(const std::string& name) {
    const auto number = static_cast<int>(program_.values_.size());
    if (name.empty()) input_.refuse("has an input or an initializer without a name");
    if (!numbers_.emplace(name, number).second) input_.refuse("defines '", name, "' twice");
    program_.values_.emplace_back();
    return number;
  }

  int find(const std::string& name) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) input_.refuse("uses '", name, "', which nothing defines");
    return found->second;
  }

  // For each value, the letters of the inputs that read it.
  std::vector<std::string> kinds_of_use() const {
    std::vector<std::string> kinds(program_.values_.size());
    for (const Step& step : steps_) {
      for (std::size_t place = 0; place < step.inputs.size(); ++place) {
        if (step.inputs[place] != absent)
          kinds[step.inputs[place]] += step.op->kind_of_input(place);
      }
    }
    return kinds;
  }

  void place_initializers(const File& file, Tensors& weights) {
    const std::vector<std::string> uses = kinds_of_use();
    const bool states_roles =
        std::ranges::count(file.initializers, Role::parameter, &Initializer::role) > 0;
    for (const auto& [name, tensor, role] : file.initializers) {
      const int value = find(name);
      const auto is_used_as = [&](char kind) {
        return uses[value].find(kind) != std::string::npos;
      };
      const bool is_unstated = role == Role::unstated;
      // Elsewhere, a vector of one element may well be a bias.
      const bool is_number = states_roles ? tensor.numel() == 1 : tensor.dim() == 0;
      const bool is_setting = is_number || is_used_as('s') || !tensor.is_floating_point();
      if (is_unstated ? is_setting || is_mask(tensor) : !tensor.is_floating_point()) {
        program_.values_[value] = {as_constant(tensor), true};
        continue;
      }
      const bool is_parameter = role != Role::buffer && !is_used_as('b');
      program_.weights_.push_back({name, is_parameter, tensor.dtype(), value});
      weights.push_back(tensor);
    }
  }

  // The file's own order stays wherever it can run.
  void sort_steps() {
    std::vector<std::vector<int>> readers(program_.values_.size());
    std::vector<bool> is_made(readers.size());
    for (const Step& step : steps_) {
      for (const int value : step.outputs) {
        if (value != absent) is_made[value] = true;
      }
    }
    std::vector<int> waits(steps_.size());
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int i = 0; i < std::ssize(steps_); ++i) {
      for (const int value : steps_[i].inputs) {
        if (value == absent || !is_made[value]) continue;
        readers[value].push_back(i);
        ++waits[i];
      }
      if (waits[i] == 0) ready.push(i);
    }
    std::vector<Step> sorted;
    while (!ready.empty()) {
      sorted.push_back(std::move(steps_[ready.top()]));
      ready.pop();
      for (const int value : sorted.back().outputs) {
        if (value == absent) continue;
        for (const int reader : readers[value]) {
          if (--waits[reader] == 0) ready.push(reader);
        }
      }
    }
    if (sorted.size() < steps_.size()) input_.refuse("has a cycle in its graph");
    steps_ = std::move(sorted);
  }

  // No other step runs at load, since a tiny file could ask for any amount of work.
  void place_constants() {
    std::erase_if(steps_, [&](const Step& step) {
      if (step.op->name != "Constant" || step.outputs.size() != 1 || step.outputs[0] == absent) {
        return false;
      }
      try {
        const Tensor tensor = step.op->run({step, {}, {program_.opset_, cpu, float32, float32}})[0];
        program_.values_[step.outputs[0]] = {as_constant(tensor), true};
      } catch (const ValueError& error) {
        input_.refuse("has a Constant '", step.name, "' in which ", error.what());
      }
      return true;
    });
  }

  std::vector<Origin> origins() const {
    std::vector<Origin> origins;
    origins.reserve(program_.values_.size());
    for (const Value& value : program_.values_) {
      origins.push_back(value.is_known ? Origin::host : Origin::data);
    }
    for (const Weight& weight : program_.weights_) origins[weight.value] = Origin::weight;
    for (const Step& step : steps_) {
      bool is_known = !step.op->draws();
      for (std::size_t place = 0; place < step.inputs.size(); ++place) {
        is_known &= step.inputs[place] == absent || step.op->kind_of_input(place) == 't' ||
                    origins[step.inputs[place]] == Origin::host;
      }
      for (const int value : step.outputs) {
        if (is_known && value != absent) origins[value] = Origin::host;
      }
    }
    return origins;
  }

  void find_last_uses() {
    std::vector<bool> is_needed(program_.values_.size());
    for (std::size_t i = 0; i < is_needed.size(); ++i) is_needed[i] = program_.values_[i].is_known;
    for (const int result : program_.results_) is_needed[result] = true;
    for (auto step = program_.steps_.rbegin(); step != program_.steps_.rend(); ++step) {
      for (const int value : step->inputs) {
        if (value == absent || is_needed[value]) continue;
        is_needed[value] = true;
        step->last_uses.push_back(value);
      }
    }
  }

  Program& program_;
  const io::InputFile& input_;
  std::unordered_map<std::string, int> numbers_;
  std::vector<Step> steps_;
};

Program::Program(File file, const io::InputFile& input, Tensors& weights)
    : opset_(file.opset), outputs_(file.outputs) {
  read_pieces_directly(file);
  separate_equal_weights(file);
  check_operators(file, input);
  Linker(*this, input).link(file, weights);

  auto weight = weights_.begin();
  for (auto& [name, tensor, role] : file.initializers) {
    if (weight == weights_.end() || weight->name != name) continue;
    tensor = allocate("onnx.load", {weight->dtype, {0}});
    role = weight++->is_parameter ? Role::parameter : Role::buffer;
  }
  file.producer.clear();
  outline_ = std::move(file);
}

namespace {

LoadedProgram load_input(const io::InputFile& input, const std::string& path) {
  block_replay("it loads a model");
  const OnHost on_host;
  Tensors weights;
  auto program = std::make_shared<Program>(decode(input, path), input, weights);
  return {std::move(program), std::move(weights)};
}

}  // namespace

LoadedProgram load_program(const std::string& path) {
  return load_input(io::InputFile("onnx.load", path), path);
}

LoadedProgram load_program_from(std::string_view bytes) {
  return load_input(io::InputFile(bytes), "");
}

}  // namespace retape::onnx
