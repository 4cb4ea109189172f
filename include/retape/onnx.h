// ONNX files: reading a file as a module, and exporting any function of tensors.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "retape/detail/over_tensors.h"
#include "retape/infer.h"

namespace retape::onnx {

/// An input or an output of a file's graph.
struct Port {
  std::string name;
  Spec spec;
};

class Program;

/// The graph of a file. Its floating weights are parameters under the file's names.
class Model : public nn::Module {
 public:
  /// Takes the graph's inputs in order, and gives all of its outputs.
  std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;
  /// Takes the inputs as separate tensors, for a graph with one output.
  template <std::derived_from<Tensor>... Inputs>
  Tensor operator()(const Inputs&... inputs) const {
    return sole_output({inputs...});
  }

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  void members(nn::Visitor& visit) override;

 private:
  friend Model load(const std::string& path);

  Model() = default;
  Tensor sole_output(const std::vector<Tensor>& inputs) const;

  std::shared_ptr<const Program> program_;
  // For each weight, one of the two is defined.
  std::vector<std::pair<nn::Parameter, nn::Buffer>> weights_;
};

/// Reads an ONNX file as a module. Throws a FileError if the file is damaged, or has operators or
/// attributes that retape lacks, all of which the error lists.
Model load(const std::string& path);

struct ExportOptions {
  std::vector<std::string> input_names = {};   ///< By default "input_0" and so on.
  std::vector<std::string> output_names = {};  ///< By default "output_0" and so on.
  /// For the name of an input or an output, the axes whose sizes stay free, each with a name.
  std::map<std::string, std::map<int64_t, std::string>> dynamic_axes = {};
  int64_t opset_version = 20;  ///< From 17 on.
  /// Put the weights in "`path`.data", as happens anyway past 1.5 GiB.
  bool external_data = false;
};

}  // namespace retape::onnx

namespace retape::detail {
/// The file calls the function's tensors as `parameters` and `buffers` do.
void export_function(const TensorFunction& function, const std::vector<Tensor>& args,
                     const std::string& path, const onnx::ExportOptions& options,
                     const StateDict& parameters, const StateDict& buffers);
/// The same with the names of a module, if there is one, and in its mode `eval`.
void export_module(const TensorFunction& function, const std::vector<Tensor>& args,
                   const std::string& path, const onnx::ExportOptions& options,
                   const nn::Module* module);
}  // namespace retape::detail

namespace retape::onnx {

/// Writes what a module or a function does to tensors such as `args`, as in
/// `export_model(model, {x}, "model.onnx")`. A module is written as it runs after `eval()`. It
/// throws, and leaves the path as it was, if the function reads values or an op has no ONNX form.
template <class Function, std::size_t count>
void export_model(Function&& model, const Tensor (&args)[count], const std::string& path,
                  const ExportOptions& options = {}) {
  const nn::Module* module = nullptr;
  if constexpr (std::derived_from<std::decay_t<Function>, nn::Module>) module = &model;
  const auto function = [&](const std::vector<Tensor>& inputs) {
    return detail::call_with_tensors(model, inputs, std::make_index_sequence<count>());
  };
  detail::export_module(function, {args, args + count}, path, options, module);
}

}  // namespace retape::onnx
