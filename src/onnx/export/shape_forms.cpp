// The forms of ops that make, copy or rearrange tensors. That of a view takes any dtype, since it
// also serves to find the elements that a write to the view changes.

#include <limits>

#include "core/size_operations.h"
#include "kernel/primitives.h"
#include "onnx/export/forms.h"
#include "retape/ops/padding.h"

namespace retape::onnx {
namespace {

constexpr int64_t past_the_end = std::numeric_limits<int64_t>::max();

Names identity_form(const TracedOp& op) { return {op.inputs[0]}; }

Names copy_form(const TracedOp& op) {
  const Dtype dtype = op.result().dtype();
  return {dtype == op.dtype(0) ? op.inputs[0] : op.node.cast(op.inputs[0], dtype)};
}

Names fill_form(const TracedOp& op) {
  const Scalar value = op.has("value") ? op.scalar("value") : Scalar(0);
  const Dtype dtype = op.result().dtype();
  if (dtype != bfloat16) return {op.node.full(op.result().shape(), value, dtype)};
  return {op.narrowed(op.node.full(op.result().shape(), value, float32))};
}

Names arange_form(const TracedOp& op) {
  Names bounds;
  for (const int64_t bound : op.integers("range")) bounds.push_back(op.node.number(bound, int64));
  const Name range = op.node("Range", bounds);
  return {op.result().dtype() == int64 ? range : op.node.cast(range, op.result().dtype())};
}

Names draw_form(const TracedOp& op) {
  using Kind = kernel::Random::Kind;
  const auto kind = static_cast<Kind>(op.integer("distribution"));
  if (kind != Kind::uniform && kind != Kind::normal) throw NoForm();
  const Name like = op.node.full(op.result().shape(), 0, op.result().dtype());
  return op.node.add(kind == Kind::normal ? "RandomNormalLike" : "RandomUniformLike", 1, {like},
                     {});
}

Names reshape_form(const TracedOp& op) {
  return {op.node.reshape(op.inputs[0], op.sizes("shape"))};
}
Names permute_form(const TracedOp& op) {
  return {op.node.transpose(op.inputs[0], op.sizes("order"))};
}

Names expand_form(const TracedOp& op) {
  if (resolve(op.shape(0)) == op.sizes("shape")) return {op.inputs[0]};
  return {op.node("Expand", {op.inputs[0], op.node.list(op.integers("shape"))})};
}

Names range_form(const TracedOp& op) {
  const int64_t axis = op.integer("axis");
  const int64_t size = resolve(op.shape(0)[axis]);
  const int64_t length = op.integer("length");
  const int64_t step = op.integer("step");
  if (length == size && step == 1) return {op.inputs[0]};
  const int64_t given = op.integer("start");
  const int64_t start = given < 0 ? computed(SizeOperation::slice_bound, given, size) : given;
  if (step < 0) {
    return {op.node.slice(op.node.slice(op.inputs[0], axis, start, -past_the_end, step), axis, 0,
                          length)};
  }
  const int64_t span = step == 1 ? length : computed(SizeOperation::multiply, length, step);
  const int64_t end = start == 0 ? span : computed(SizeOperation::add, start, span);
  return {op.node.slice(op.inputs[0], axis, start, end, step)};
}

Name selected_form(const TracedOp& op, int64_t index) {
  return op.node("Gather", {op.inputs[0], op.node.number(index, int64)},
                 {{"axis", op.integer("axis")}});
}

Names cut_form(const TracedOp& op) {
  const Integers& lengths = op.integers("lengths");
  if (!op.flag("drops_axis")) {
    return op.node.add("Split", std::ssize(lengths), {op.inputs[0], op.node.list(lengths)},
                       {{"axis", op.integer("axis")}});
  }
  Names pieces;
  for (int64_t i = 0; i < std::ssize(lengths); ++i) pieces.push_back(selected_form(op, i));
  return pieces;
}

Names join_form(const TracedOp& op) {
  const int64_t axis = op.integer("axis");
  const Dtype dtype = op.result().dtype();
  Names pieces = op.inputs;
  for (int i = 0; i < std::ssize(pieces); ++i) {
    if (op.dtype(i) != dtype) pieces[i] = op.node.cast(pieces[i], dtype);
    if (op.flag("drops_axis")) pieces[i] = op.node("Unsqueeze", {pieces[i], op.node.list({axis})});
  }
  return {op.node("Concat", pieces, {{"axis", axis}})};
}

Names flip_form(const TracedOp& op) {
  Name x = op.inputs[0];
  if (op.rank(0) == 0) return {x};
  for (const int64_t axis : op.integers("axes")) x = op.node.slice(x, axis, -1, -past_the_end, -1);
  return {x};
}

Names pad_form(const TracedOp& op) {
  if (op.rank(0) == 0) return {op.inputs[0]};
  Integers pads = op.integers("before");
  for (int64_t axis = 0; axis < op.rank(0); ++axis) {
    const int64_t from = resolve(op.shape(0)[axis]);
    const int64_t to = resolve(op.result().shape()[axis]);
    const int64_t added = from == to ? 0 : computed(SizeOperation::subtract, to, from);
    pads.push_back(computed(SizeOperation::subtract, added, pads[axis]));
  }
  const Name value = op.node.number(op.scalar("value"), TracedOp::wide(op.dtype(0)));
  return {op.narrowed(op.node("Pad", {op.wide(0), op.node.list(pads), value}))};
}

Names pad_by_copying_form(const TracedOp& op) {
  Builder& node = op.node;
  const auto mode = static_cast<nn::PadMode>(op.integer("mode"));
  Integers pads = op.integers("before");
  Name y = op.wide(0);
  if (mode != nn::PadMode::circular) {
    for (const int64_t after : op.integers("after")) pads.push_back(after);
    const std::string name = mode == nn::PadMode::reflect ? "reflect" : "edge";
    return {op.narrowed(node("Pad", {y, node.list(pads)}, {{"mode", name}}))};
  }
  // Pad wraps around only from opset 19 on.
  for (int64_t axis = 0; axis < op.rank(0); ++axis) {
    const int64_t after = op.integers("after")[axis];
    if (pads[axis] == 0 && after == 0) continue;
    const int64_t size = resolve(op.shape(0)[axis]);
    y = node("Concat",
             {node.slice(y, axis, size - pads[axis], size), y, node.slice(y, axis, 0, after)},
             {{"axis", axis}});
  }
  return {op.narrowed(y)};
}

// The places in a flat tensor of the elements that these sizes, strides and offset name.
Name places_of(Builder& node, const Shape& sizes, const Shape& strides, int64_t offset) {
  Name places = node.number(offset, int64);
  for (int64_t axis = 0; axis < sizes.size(); ++axis) {
    const Name steps = node("Mul", {node.range(sizes[axis]), node.number(strides[axis], int64)});
    places = node("Add", {node("Unsqueeze", {places, node.list({axis})}), steps});
  }
  return places;
}

Name region_of(const TracedOp& op) {
  return places_of(op.node, op.sizes("sizes"), op.sizes("strides"), op.integer("offset"));
}

Names take_region_form(const TracedOp& op) {
  return {op.node("Gather", {op.node.reshape(op.inputs[0], {-1}), region_of(op)})};
}

Names place_region_form(const TracedOp& op) {
  Builder& node = op.node;
  const Shape& shape = op.result().shape();
  const Name zeros = node.full({element_count(shape)}, 0, TracedOp::wide(op.dtype(0)));
  const Names operands{zeros, node.reshape(region_of(op), {-1}), node.reshape(op.wide(0), {-1})};
  const Name sums = node("ScatterElements", operands, {{"reduction", std::string("add")}});
  return {op.narrowed(node.reshape(sums, shape))};
}

Names diagonal_form(const TracedOp& op) {
  const int64_t row_axis = op.integer("row_axis");
  const int64_t column_axis = op.integer("column_axis");
  Shape order = identity_order(op.rank(0));
  order.erase(std::max(row_axis, column_axis));
  order.erase(std::min(row_axis, column_axis));
  order.push_back(row_axis);
  order.push_back(column_axis);
  const int64_t columns = op.shape(0)[column_axis];
  Shape flat = op.result().shape();
  const int64_t length =
      std::exchange(flat.back(), element_count({op.shape(0)[row_axis], columns}));
  const int64_t above = computed(SizeOperation::multiply, op.integer("first_row"), columns);
  const Name places = places_of(op.node, {length}, {computed(SizeOperation::add, columns, 1)},
                                computed(SizeOperation::add, above, op.integer("first_column")));
  const Name matrices = op.node.reshape(op.node.transpose(op.inputs[0], order), flat);
  return {op.node("Gather", {matrices, places}, {{"axis", int64_t{-1}}})};
}

Names windows_form(const TracedOp& op) {
  const int64_t axis = op.integer("axis");
  const Name places = places_of(op.node, {op.result().shape()[axis], op.integer("size")},
                                {op.integer("step"), 1}, 0);
  Shape order = identity_order(op.rank(0) + 1);
  order.erase(axis + 1);
  order.push_back(axis + 1);
  return {op.node.transpose(op.node("Gather", {op.inputs[0], places}, {{"axis", axis}}), order)};
}

}  // namespace

Forms shape_forms() {
  return {
      {"Copy", copy_form},
      {"Move", copy_form},
      {"Detach", identity_form},
      {"Contiguous", identity_form},
      {"ToChannelsLast", identity_form},
      {"Fill", fill_form},
      {"Arange", arange_form},
      {"Draw", draw_form},
      {"Reshape", reshape_form},
      {"Permute", permute_form},
      {"Expand", expand_form},
      {"Range", range_form},
      {"Position",
       [](const TracedOp& op) { return Names{selected_form(op, op.integer("index"))}; }},
      {"Diagonal", diagonal_form},
      {"Windows", windows_form},
      {"Cut", cut_form},
      {"Join", join_form},
      {"Flip", flip_form},
      {"Pad", pad_form},
      {"PadByCopying", pad_by_copying_form},
      {"TakeRegion", take_region_form},
      {"PlaceRegion", place_region_form},
  };
}

}  // namespace retape::onnx
