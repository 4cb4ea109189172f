// A file's graph, ready to run. It holds no weights, so the modules of both languages share it.
#pragma once

#include "onnx/import/call.h"

namespace retape::onnx {

class Program {
 public:
  struct Weight {
    std::string name;
    bool is_parameter;
    Dtype dtype;
    int value;
  };

  /// Puts the file's weights into `weights`. Refuses `input` unless the graph is sound.
  Program(File file, const io::InputFile& input, Tensors& weights);

  Tensors run(const Tensors& inputs, const Tensors& weights) const;

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const std::vector<Weight>& weights() const { return weights_; }

  /// A file that gives this program again, but for the values of its weights.
  const File& outline() const { return outline_; }

 private:
  class Linker;

  void check(const Tensors& inputs) const;
  RunContext run_context_of(const Tensors& inputs, const Tensors& weights) const;

  int64_t opset_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Weight> weights_;
  std::vector<Step> steps_;
  /// All values, the inputs first. Only the constants are defined.
  std::vector<Value> values_;
  std::vector<int> results_;
  File outline_;
};

struct LoadedProgram {
  std::shared_ptr<Program> program;
  Tensors weights;
};

LoadedProgram load_program(const std::string& path);
/// The same for the contents of a file without external data.
LoadedProgram load_program_from(std::string_view bytes);

}  // namespace retape::onnx
