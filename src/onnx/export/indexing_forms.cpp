// The forms of ops that read or write by index.
#include "cpu/scatter_reduce.h"
#include "onnx/export/forms.h"

namespace retape::onnx {
namespace {

// The vector that an index repeats along all axes but this one, if it is such.
std::optional<Name> vector_behind(const TracedOp& op, int64_t axis) {
  const std::optional<Shape> before = op.shape_before_expanding(1);
  if (!before || before->size() != op.rank(1)) return std::nullopt;
  Shape along = Shape::filled(op.rank(1), 1);
  along[axis] = resolve(op.shape(1)[axis]);
  if (resolve(*before) != along) return std::nullopt;
  const Node* expand = op.node.maker(op.inputs[1], "Expand");
  const bool is_expanded = resolve(op.shape(1)) != along;
  if (is_expanded && !expand) return std::nullopt;
  return op.node.reshape(is_expanded ? Name(expand->inputs[0]) : op.inputs[1], {-1});
}

Name gathered(const TracedOp& op, int64_t axis) {
  const std::optional<Name> vector = vector_behind(op, axis);
  return op.node(vector ? "Gather" : "GatherElements",
                 {op.inputs[0], vector.value_or(op.inputs[1])}, {{"axis", axis}});
}

// Zeros in place of `x` wherever the index is the one to ignore.
Name unless_ignored(const TracedOp& op, const Name& x, Dtype dtype) {
  if (!op.has("ignored")) return x;
  const Name is_ignored =
      op.node("Equal", {op.inputs[1], op.node.number(op.integer("ignored"), int64)});
  return op.node("Where", {is_ignored, op.node.number(0, dtype), x});
}

Names gather_form(const TracedOp& op) {
  const int64_t axis = op.integer("axis");
  if (!op.has("ignored")) return {gathered(op, axis)};
  const Name index = unless_ignored(op, op.inputs[1], int64);
  const Name taken = op.node("GatherElements", {op.wide(0), index}, {{"axis", axis}});
  return {op.narrowed(unless_ignored(op, taken, TracedOp::wide(op.dtype(0))))};
}

Names embedding_form(const TracedOp& op) {
  return {op.node.reshape(gathered(op, op.rank(1) - 2), op.result().shape())};
}

Names scatter_add_form(const TracedOp& op) {
  const Dtype dtype = TracedOp::wide(op.dtype(0));
  const Names operands{op.node.full(op.result().shape(), 0, dtype),
                       unless_ignored(op, op.inputs[1], int64),
                       unless_ignored(op, op.wide(0), dtype)};
  return {op.narrowed(op.node("ScatterElements", operands,
                              {{"axis", op.integer("axis")}, {"reduction", std::string("add")}}))};
}

Names place_form(const TracedOp& op) {
  if (op.has("ignored")) throw NoForm();
  const std::string reduction = op.flag("accumulates") ? "add" : "none";
  return {op.narrowed(op.node("ScatterElements", {op.wide(0), op.inputs[1], op.wide(2)},
                              {{"axis", op.integer("axis")}, {"reduction", reduction}}))};
}

// A trace has other ops in the place of a product.
Names scatter_reduce_form(const TracedOp& op) {
  using kernel::cpu::Combination;
  const bool is_max = static_cast<Combination>(op.integer("combination")) == Combination::max;
  if (op.node.opset < 18) throw NoForm{"its extremes need opset 18"};
  return {
      op.node("ScatterElements", op.inputs,
              {{"axis", op.integer("axis")}, {"reduction", std::string(is_max ? "max" : "min")}})};
}

Names locate_form(const TracedOp& op) {
  Builder& node = op.node;
  const Name& index = op.inputs[1];
  const Name wrapped = node("Add", {index, node.number(op.integer("size"), int64)});
  const Name place = node("Where", {node("Less", {index, node.number(0, int64)}), wrapped, index});
  return {
      node("Add", {op.inputs[0], node("Mul", {place, node.number(op.integer("stride"), int64)})})};
}

}  // namespace

Forms indexing_forms() {
  return {{"Gather", gather_form},
          {"Embedding", embedding_form},
          {"ScatterAdd", scatter_add_form},
          {"Place", place_form},
          {"ScatterReduce", scatter_reduce_form},
          {"Locate", locate_form}};
}

}  // namespace retape::onnx
