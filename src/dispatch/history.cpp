#include "dispatch/history.h"

#include "core/sizes.h"
#include "dispatch/recorder.h"

namespace retape {
namespace {

Node* node_of(const Tensor& tensor) { return static_cast<Node*>(impl(tensor).node.get()); }

// `retain_grad` keeps the gradient of its latest value.
void move_retainer(const Tensor& tensor, const Edge& edge) {
  const auto leaf = Ref<Node>::share(static_cast<Node*>(impl(tensor).retained.get()));
  std::erase_if(node_of(tensor)->add_extras().retainers,
                [&](const NodeExtras::Retainer& retainer) { return retainer.leaf == leaf; });
  edge.node->add_extras().retainers.push_back({edge.output, leaf});
}

}  // namespace

Edge edge_of(const Tensor& tensor) {
  const TensorImpl& self = impl(tensor);
  if (follows_base(tensor) && self.base_node != impl(self.base).node) {
    const Scoped grad_mode(context.grad_enabled, true);
    record_strided_view(tensor, self.base);
  }
  if (!self.requires_grad) return {};
  return {Ref<Node>::share(node_of(tensor)), self.output};
}

void attach(const Tensor& tensor, Edge edge) {
  if (!edge) return;
  TensorImpl& self = impl(tensor);
  if (self.retained) move_retainer(tensor, edge);
  self.node = std::move(edge.node);
  self.output = edge.output;
  self.requires_grad = true;
  if (self.base.defined()) self.base_node = impl(self.base).node;
}

Leaf* find_leaf(const Tensor& tensor) {
  Node* node = node_of(tensor);
  return node && node->is_leaf() && !follows_base(tensor) ? static_cast<Leaf*>(node) : nullptr;
}

Leaf& leaf_of(const Tensor& tensor) {
  if (!node_of(tensor)) impl(tensor).node = Ref<Leaf>::make(tensor);
  return static_cast<Leaf&>(*node_of(tensor));
}

Tensor make_view(const Tensor& tensor, const Layout& layout) {
  // Strides mean nothing without data, and can't be computed from unknown sizes.
  const bool is_meta = tensor.device() == meta || (context.inferring && has_unknown(layout.shape));
  Tensor view = make_tensor(impl(tensor).storage,
                            is_meta ? dense_layout(layout.dtype, resolve(layout.shape)) : layout,
                            is_meta ? meta : tensor.device());
  const Tensor* base = base_of(tensor);
  impl(view).base = base ? *base : tensor;
  impl(view).spares_saved = impl(tensor).spares_saved;
  impl(view).untracked_view = !context.grad_enabled || impl(tensor).untracked_view;
  return view;
}

}  // namespace retape
