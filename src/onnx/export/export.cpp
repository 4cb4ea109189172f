// Tracing a function, and writing its file.

#include <set>

#include "onnx/export/translation.h"

namespace retape::onnx {
namespace {

// The first opset with LayerNormalization.
constexpr int64_t oldest_written_opset = 17;

Names port_names(Names given, std::size_t count, std::string_view kind) {
  if (given.size() > count) {
    fail<ValueError>("onnx.export: there are ", given.size(), " ", kind, "_names, but only ", count,
                     " ", kind, "s");
  }
  while (given.size() < count) given.push_back(message(kind, '_', given.size()));
  return given;
}

// The axes of this port that are to stay free, counted from the front.
std::map<int64_t, std::string> free_axes(const ExportOptions& options, const std::string& port,
                                         int64_t rank) {
  std::map<int64_t, std::string> axes;
  if (!options.dynamic_axes.contains(port)) return axes;
  for (const auto& [axis, name] : options.dynamic_axes.at(port)) {
    const int64_t place = existing_axis("onnx.export: dynamic_axes of '" + port + "'", axis, rank);
    axes[place] = name.empty() ? message(port, "_dynamic_axes_", axes.size() + 1) : name;
  }
  return axes;
}

std::vector<Port> input_ports(const Tensors& args, const ExportOptions& options) {
  const Names names = port_names(options.input_names, args.size(), "input");
  std::vector<Port> ports;
  for (std::size_t i = 0; i < args.size(); ++i) {
    Spec spec = spec_of(args[i]);
    for (const auto& [axis, name] : free_axes(options, names[i], args[i].dim())) {
      (*spec.shape)[axis] = name;
    }
    ports.push_back({names[i], spec});
  }
  return ports;
}

void check_still_free(const Port& port, const Tensor& traced) {
  for (int64_t axis = 0; axis < traced.dim(); ++axis) {
    const int64_t size = resolve(traced.shape()[axis]);
    if ((*port.spec.shape)[axis].value || is_unknown(size)) continue;
    fail<ShapeError>("onnx.export: axis ", axis, " of '", port.name,
                     "' can't be dynamic, since the model takes only the size ", size, " there");
  }
}

Port output_port(const std::string& name, const Tensor& value, const ExportOptions& options) {
  Spec spec = spec_of(value);
  for (const auto& [axis, label] : free_axes(options, name, value.dim())) {
    if (!(*spec.shape)[axis].value) (*spec.shape)[axis] = label;
  }
  return {name, spec};
}

// The initializers, by value number. An unnamed tensor is included only if it is trained.
std::map<int, Initializer> initializers_of(const Trace& trace, const StateDict& parameters,
                                           const StateDict& buffers) {
  std::map<const TensorImpl*, Initializer> named;
  for (const auto& [name, x] : parameters) named.insert({&impl(x), {name, x, Role::parameter}});
  for (const auto& [name, x] : buffers) named.insert({&impl(x), {name, x, Role::buffer}});
  std::map<int, Initializer> found;
  for (const auto& [value, x] : trace.constants) {
    if (named.contains(&impl(x))) {
      found[value] = named[&impl(x)];
    } else if (x.requires_grad()) {
      found[value] = {message("parameter_", value), x, Role::parameter};
    }
  }
  return found;
}

void check_names(const File& file, const ExportOptions& options) {
  std::set<std::string> names;
  const auto add = [&](const std::string& name) {
    if (!name.empty() && names.insert(name).second) return;
    fail<ValueError>("onnx.export: the name '", name, "' is empty, or is given to two values");
  };
  for (const Port& port : file.inputs) add(port.name);
  for (const Port& port : file.outputs) add(port.name);
  for (const auto& [name, axes] : options.dynamic_axes) {
    if (names.contains(name)) continue;
    fail<ValueError>("onnx.export: dynamic_axes has '", name,
                     "', which is not among the input_names or the output_names");
  }
  for (const Initializer& initializer : file.initializers) add(initializer.name);
  for (const Node& node : file.nodes) std::ranges::for_each(node.outputs, add);
}

File traced_file(const detail::TensorFunction& function, const Tensors& args,
                 const ExportOptions& options, const StateDict& parameters,
                 const StateDict& buffers) {
  // A trace allows for any gradient, but the function must see the grad mode that it would see
  // eagerly.
  const auto as_called = [&, grad_enabled = context.grad_enabled](Tensors inputs) {
    const Scoped grad_mode(context.grad_enabled, grad_enabled);
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (inputs[i].requires_grad() && !args[i].requires_grad()) inputs[i] = inputs[i].detach();
    }
    return function(inputs);
  };
  ShapesOnly shapes_only;
  File file{"retape", options.opset_version, {}, {}, input_ports(args, options), {}};
  std::vector<Spec> specs;
  for (const Port& port : file.inputs) specs.push_back(port.spec);
  const Trace traced = trace(as_called, specs, shapes_only, Functions::inlined);
  if (traced.outputs.empty() || std::ranges::count(traced.outputs, -1) != 0) {
    fail<ValueError>("onnx.export: the model must return a tensor, or several");
  }
  std::map<int, Name> given;
  for (std::size_t i = 0; i < args.size(); ++i) {
    check_still_free(file.inputs[i], traced.values[traced.inputs[i]]);
    given[traced.inputs[i]] = file.inputs[i].name;
  }
  const std::map<int, Initializer> initializers = initializers_of(traced, parameters, buffers);
  for (const auto& [value, initializer] : initializers) given[value] = initializer.name;

  Builder builder(file.opset);
  Translation translation(traced, given, builder);
  Names results;
  const Names names = port_names(options.output_names, traced.outputs.size(), "output");
  for (std::size_t i = 0; i < names.size(); ++i) {
    results.push_back(translation.name_of(traced.outputs[i]));
    file.outputs.push_back(output_port(names[i], traced.values[traced.outputs[i]], options));
  }
  file.nodes = builder.nodes_for(results);
  std::set<Name> used(results.begin(), results.end());
  for (const Node& node : file.nodes) used.insert(node.inputs.begin(), node.inputs.end());
  for (const auto& [value, initializer] : initializers) {
    if (used.contains(initializer.name)) file.initializers.push_back(initializer);
  }
  check_names(file, options);
  for (std::size_t i = 0; i < names.size(); ++i) {
    file.nodes.push_back({"Identity", message("/Output_", i), {results[i]}, {names[i]}, {}});
  }
  return file;
}

// Puts a module and all below it into `eval`, for its lifetime.
class Evaluating {
 public:
  explicit Evaluating(const nn::Module& module) {
    auto& changed = const_cast<nn::Module&>(module);
    changed.apply([&](nn::Module& part) { modes_.emplace_back(&part, part.training()); });
    changed.eval();
  }
  Evaluating(const Evaluating&) = delete;
  Evaluating& operator=(const Evaluating&) = delete;
  ~Evaluating() {
    // Parents first, since each sets its children too.
    for (auto mode = modes_.rbegin(); mode != modes_.rend(); ++mode)
      mode->first->train(mode->second);
  }

 private:
  std::vector<std::pair<nn::Module*, bool>> modes_;
};

}  // namespace
}  // namespace retape::onnx

namespace retape {

void detail::export_function(const TensorFunction& function, const std::vector<Tensor>& args,
                             const std::string& path, const onnx::ExportOptions& options,
                             const StateDict& parameters, const StateDict& buffers) {
  if (options.opset_version < onnx::oldest_written_opset ||
      options.opset_version > onnx::newest_opset) {
    fail<ValueError>("onnx.export: the opset_version must be from ", onnx::oldest_written_opset,
                     " to ", onnx::newest_opset, ", not ", options.opset_version);
  }
  block_replay("it exports a model");
  onnx::write(onnx::traced_file(function, args, options, parameters, buffers), path,
              options.external_data);
}

void detail::export_module(const TensorFunction& function, const std::vector<Tensor>& args,
                           const std::string& path, const onnx::ExportOptions& options,
                           const nn::Module* module) {
  if (!module) return export_function(function, args, path, options, {}, {});
  const onnx::Evaluating evaluating(*module);
  export_function(function, args, path, options, module->named_parameters(),
                  module->named_buffers());
}

}  // namespace retape
