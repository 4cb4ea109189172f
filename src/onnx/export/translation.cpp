#include "onnx/export/translation.h"

namespace retape::onnx {
namespace {

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const int64_t size : resolve(shape)) {
    if (size != 1) rest.push_back(size);
  }
  return rest;
}

bool is_empty(const Tensor& x) { return std::ranges::count(resolve(x.shape()), 0) != 0; }

std::size_t place_among(const std::vector<int>& values, int value) {
  return std::ranges::find(values, value) - values.begin();
}

}  // namespace

Translation::Translation(const Trace& trace, const std::map<int, Name>& given, Builder& node)
    : trace_(trace), node_(node), entries_(trace.values.size()) {
  for (int value = 0; value < std::ssize(entries_); ++value) {
    entries_[value] = {.owner = value, .family = value, .is_dense = true};
  }
  for (const auto& [value, tensor] : trace.constants) {
    if (!given.contains(value)) entries_[value].name = node.constant(tensor);
    entries_[value].is_dense = tensor.is_contiguous();
  }
  for (const auto& [value, name] : given) {
    entries_[value].name = name;
    node.note_shape(name, trace.values[value].shape());
  }
  for (const Trace::Step& step : trace.steps) {
    step.op->kind() == OpKind::write ? take_write(step) : take(step);
  }
}

Name Translation::name_of(int value) {
  if (value < 0) return {};
  Entry& entry = entries_[value];
  const Entry& owner = entries_[entry.owner];
  if (entry.writes != owner.writes) {
    entry.name = viewed(value, owner.name);
    entry.writes = owner.writes;
  }
  return entry.name;
}

Names Translation::inputs_of(const Trace::Step& step) {
  Names inputs;
  for (const int input : step.inputs) inputs.push_back(name_of(input));
  return inputs;
}

Names Translation::results_of(const Trace::Step& step, Names inputs) {
  Names results;
  std::string reason = "one of its results is needed that ONNX lacks";
  try {
    const auto is_complex = [&](int value) {
      return value >= 0 && trace_.values[value].is_complex();
    };
    if (std::ranges::any_of(step.inputs, is_complex) ||
        std::ranges::any_of(step.outputs, is_complex)) {
      throw NoForm{"runtimes lack complex numbers"};
    }
    // Runtimes mishandle tensors without elements, which need no op.
    if (step.outputs.size() == 1 && is_empty(trace_.values[step.outputs[0]])) {
      const Tensor& result = trace_.values[step.outputs[0]];
      return {node_.full(result.shape(), 0, result.dtype())};
    }
    const Form form = form_of(*step.op);
    if (!form) throw NoForm();
    results = form(TracedOp(node_, trace_, step, inputs));
  } catch (const NoForm& lack) {
    reason = lack.reason;
  }
  while (results.size() < step.outputs.size()) {
    // With the inputs, so that the error also names the ops before this one.
    inputs.push_back(node_.lacking(message(step.op->name(), reason.empty() ? "" : ": ", reason)));
    results.push_back(node_("Lacking", inputs));
  }
  return results;
}

void Translation::take(const Trace::Step& step) {
  const Names results = results_of(step, inputs_of(step));
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    const int value = step.outputs[i];
    if (value < 0) continue;
    Entry& entry = entries_[value];
    entry.name = results[i];
    entry.maker = &step;
    entry.is_dense = gives_dense(step);
    node_.note_shape(entry.name, trace_.values[value].shape());
    // A traced input is on no device, so a move of it may turn out to do nothing.
    const bool may_stay = step.op->name() == "to" && struct_of(*step.op) == "Move";
    if (step.op->kind() != OpKind::view && !may_stay) continue;
    const Entry& source = entries_[step.inputs[0]];
    entry.family = source.family;
    if (may_stay || may_copy(step)) {
      owners_[entry.family].push_back(value);
    } else {
      entry.owner = source.owner;
      entry.writes = source.writes;
    }
  }
}

// Whether a reshape copies depends on strides, which a trace doesn't have.
bool Translation::may_copy(const Trace::Step& view) const {
  if (entries_[view.inputs[0]].is_dense) return false;
  const std::string kind = struct_of(*view.op);
  if (kind != "Reshape") return kind == "Contiguous" || kind == "TakeRegion";
  return without_ones(trace_.values[view.inputs[0]].shape()) !=
         without_ones(trace_.values[view.outputs[0]].shape());
}

bool Translation::gives_dense(const Trace::Step& step) const {
  const std::string kind = struct_of(*step.op);
  if (kind == "Reshape" || kind == "Detach") return entries_[step.inputs[0]].is_dense;
  if (step.op->kind() == OpKind::view) return kind == "Contiguous";
  // These keep the channels last where their input has them so.
  const bool keeps_format =
      kind == "Convolve" || kind == "BatchNorm" || kind == "GroupNorm" || kind.ends_with("Pooling");
  if (!keeps_format) return kind != "ToChannelsLast";
  return entries_[step.inputs[step.inputs[0] < 0 ? 1 : 0]].is_dense;
}

Name Translation::viewed(int value, const Name& whole) {
  Name name = whole;
  std::vector<int> chain;
  for (; value != entries_[value].owner; value = entries_[value].maker->inputs[0]) {
    chain.push_back(value);
  }
  for (auto view = chain.rbegin(); view != chain.rend(); ++view) {
    const Trace::Step& step = *entries_[*view].maker;
    name = results_of(step, {name})[place_among(step.outputs, *view)];
  }
  return name;
}

void Translation::take_write(const Trace::Step& step) {
  const int number = step.inputs[0];
  const Tensor& target = trace_.values[number];
  const Tensor& source = trace_.values[step.inputs[1]];
  const Entry& entry = entries_[number];
  if (is_empty(target)) return;
  if (target.is_complex() || trace_.values[entry.owner].is_complex()) {
    fail<ValueError>("onnx.export: there is no ONNX form for a write to a complex tensor");
  }
  if (trace_.constants.contains(entry.family)) {
    fail<ValueError>("onnx.export: ", step.op->name(), " changes a tensor ", target.shape(),
                     " that outlives the call, and an ONNX graph has no state. Pass it in, and ",
                     "return its new value.");
  }
  Name values = name_of(step.inputs[1]);
  if (source.dtype() != target.dtype()) values = node_.cast(values, target.dtype());
  if (resolve(source.shape()) != resolve(target.shape())) {
    values = node_("Expand", {values, node_.list(target.shape())});
  }
  Entry& owner = entries_[entry.owner];
  if (entry.owner != number) {
    const Shape& shape = trace_.values[entry.owner].shape();
    const Name places = viewed(number, node_.reshape(node_.range(element_count(shape)), shape));
    const Names flat{node_.reshape(owner.name, {-1}), node_.reshape(places, {-1}),
                     node_.reshape(values, {-1})};
    values = node_.reshape(node_("ScatterElements", flat), shape);
  }
  std::vector<int> others = std::exchange(owners_[entry.family], {entry.owner});
  others.push_back(entry.family);
  for (const int other : others) {
    entries_[other].name = node_.lacking(
        message(step.op->name(), ": it writes to a tensor that may share its memory with another, ",
                "through reshape, contiguous or to. Write to a clone()."));
    ++entries_[other].writes;
  }
  owner.name = values;
  ++owner.writes;
}

}  // namespace retape::onnx
