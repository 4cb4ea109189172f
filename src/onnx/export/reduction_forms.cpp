// The forms of ops along axes.

#include <cmath>

#include "kernel/primitives.h"
#include "onnx/export/forms.h"

namespace retape::onnx {
namespace {

Name reduced(const TracedOp& op, const std::string& reduction, const Name& x) {
  return op.node.reduce(reduction, x, op.rank(0) == 0 ? Shape() : op.sizes("axes"),
                        op.flag("keepdim"));
}

// Integers are summed as int64.
Name terms_of(const TracedOp& op) {
  const bool is_ready = is_floating_point(op.dtype(0)) || op.dtype(0) == int64;
  return is_ready ? op.wide(0) : op.node.cast(op.inputs[0], int64);
}

Names sum_form(const TracedOp& op) {
  // ONNX leaves the mean of nothing open.
  if (op.flag("averages") && element_count(op.shape(0)) == 0) {
    return {op.node.full(op.result().shape(), NAN, op.result().dtype())};
  }
  return {op.narrowed(reduced(op, op.flag("averages") ? "ReduceMean" : "ReduceSum", terms_of(op)))};
}

Names nansum_form(const TracedOp& op) {
  const Name x = op.wide(0);
  const Name zero = op.node.number(0, TracedOp::wide(op.dtype(0)));
  return {
      op.narrowed(reduced(op, "ReduceSum", op.node("Where", {op.node("IsNaN", {x}), zero, x})))};
}

Names prod_form(const TracedOp& op) {
  return {op.narrowed(reduced(op, "ReduceProd", terms_of(op)))};
}

Names collapse_sum_form(const TracedOp& op) {
  const Shape shape = op.sizes("shape");
  const int64_t lead = op.rank(0) - shape.size();
  Shape axes;
  for (int64_t axis = 0; axis < op.rank(0); ++axis) {
    if (axis < lead || shape[axis - lead] == 1) axes.push_back(axis);
  }
  return {
      op.narrowed(op.node.reshape(op.node.reduce("ReduceSum", terms_of(op), axes, true), shape))};
}

Names sum_of_squares_form(const TracedOp& op) {
  Builder& node = op.node;
  const Name total = reduced(op, "ReduceSum", node("Mul", {op.wide(0), op.wide(0)}));
  if (!op.has("correction")) return {op.narrowed(total)};
  Shape sizes;
  for (const int64_t axis : op.rank(0) == 0 ? Shape() : op.sizes("axes"))
    sizes.push_back(op.shape(0)[axis]);
  const Dtype dtype = TracedOp::wide(op.dtype(0));
  const Name freedom = node(
      "Sub", {node.number(element_count(sizes), dtype), node.number(op.real("correction"), dtype)});
  return {op.narrowed(node("Div", {total, node("Max", {freedom, node.number(0, dtype)})}))};
}

Names extreme_form(const TracedOp& op) {
  using Kind = kernel::Reduce::Kind;
  const auto kind = static_cast<Kind>(op.integer("seeks"));
  if (kind == Kind::max || kind == Kind::min) {
    const bool is_max = kind == Kind::max;
    if (op.dtype(0) != bool_) {
      return {op.narrowed(reduced(op, is_max ? "ReduceMax" : "ReduceMin", op.wide(0)))};
    }
    // Along a free size that turns out to be 0, runtimes agree only that no maximum is positive.
    const Name one = op.node.number(1, int32);
    const Name found =
        reduced(op, "ReduceMax", is_max ? op.wide(0) : op.node("Sub", {one, op.wide(0)}));
    return {op.node(is_max ? "GreaterOrEqual" : "Less", {found, one})};
  }
  // It has one axis, or else all of them.
  const bool is_flat = op.rank(0) == 0 || op.sizes("axes").size() != 1;
  const Name x = is_flat ? op.node.reshape(op.wide(0), {-1}) : op.wide(0);
  const Name places = op.node(
      kind == Kind::argmax ? "ArgMax" : "ArgMin", {x},
      {{"axis", is_flat ? int64_t{0} : op.integer("axes")}, {"keepdims", op.integer("keepdim")}});
  return {is_flat ? op.node.reshape(places, op.result().shape()) : places};
}

Names argsort_form(const TracedOp& op) {
  const int64_t axis = op.integer("axis");
  const int64_t skipped = op.has("skipped") ? op.integer("skipped") : 0;
  const int64_t end = skipped == 0 ? op.integer("kept") : skipped + op.integer("kept");
  const Name places = op.node.add("TopK", 2, {op.wide(0), op.node.list({end})},
                                  {{"axis", axis}, {"largest", op.integer("descending")}})[1];
  return {skipped == 0 ? places : op.node.slice(places, axis, skipped, end)};
}

Names scan_form(const TracedOp& op) {
  if (static_cast<kernel::Scan::Kind>(op.integer("kind")) != kernel::Scan::Kind::sum)
    throw NoForm();
  return {op.narrowed(op.node("CumSum", {op.wide(0), op.node.number(op.integer("axis"), int64)},
                              {{"reverse", op.integer("reversed")}}))};
}

Names softmax_form(const TracedOp& op) {
  const std::string kind = op.name == "softmax" ? "Softmax" : "LogSoftmax";
  if (op.rank(0) > 0)
    return {op.narrowed(op.node(kind, {op.wide(0)}, {{"axis", op.integer("axis")}}))};
  return {op.narrowed(op.node.reshape(op.node(kind, {op.node.reshape(op.wide(0), {1})}), {}))};
}

}  // namespace

Forms reduction_forms() {
  return {{"Sum", sum_form},
          {"NanSum", nansum_form},
          {"Prod", prod_form},
          {"CollapseSum", collapse_sum_form},
          {"SumOfSquares", sum_of_squares_form},
          {"Extreme", extreme_form},
          {"Argsort", argsort_form},
          {"Scan", scan_form},
          {"Softmax", softmax_form}};
}

}  // namespace retape::onnx
