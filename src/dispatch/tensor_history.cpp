// The methods of Tensor that read or change its place on the tape.

#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/history.h"
#include "dispatch/recorder.h"
#include "dispatch/tracked.h"

namespace retape {

bool Tensor::requires_grad() const {
  note_use(*this);
  return is_on_tape(plain(*this));
}

bool Tensor::is_leaf() const { return !requires_grad() || find_leaf(plain(*this)); }

const Tensor& Tensor::requires_grad_(bool requires_grad) const {
  if (impl(*this).storage->is_example) {
    if (requires_grad == this->requires_grad()) return *this;
    fail<AutogradError>("requires_grad_: under vmap, take gradients with func.grad");
  }
  if (!is_leaf()) {
    if (requires_grad) return *this;
    fail<AutogradError>("requires_grad_: only a leaf can be frozen, and this tensor was made by ",
                        grad_fn_name(), ". Use detach().");
  }
  if (requires_grad && !is_inexact(dtype())) {
    fail<DtypeError>("requires_grad_: only a floating tensor has a gradient, but this is ",
                     dtype());
  }
  if (context.recorder) context.recorder->will_set_requires_grad(*this, requires_grad);
  TensorImpl& self = impl(*this);
  if (requires_grad) {
    // Its gradient ends here from now on, even if it was made as a view.
    self.base = {};
    self.base_node = {};
    self.untracked_view = false;
    self.spares_saved = false;
    leaf_of(*this);
  }
  self.requires_grad = requires_grad;
  return *this;
}

bool Tensor::retains_grad() const {
  note_use(*this);
  return static_cast<bool>(impl(*this).retained);
}

Tensor Tensor::grad() const {
  if (retains_grad()) return static_cast<Leaf&>(*impl(*this).retained).grad();
  // A plan must notice a first gradient too, so it needs a slot to watch.
  if (context.recorder && is_leaf()) return leaf_of(*this).grad();
  Leaf* leaf = find_leaf(*this);
  return leaf ? leaf->grad() : Tensor();
}

void Tensor::set_grad(const Tensor& grad) const {
  if (!is_leaf() && !retains_grad()) {
    if (!grad.defined()) return;
    fail<AutogradError>("grad: only a leaf has one, and this tensor was made by ", grad_fn_name());
  }
  if (grad.defined()) {
    note_use(grad);
    if (grad.dtype() != dtype()) {
      fail<DtypeError>("grad: a ", dtype(), " tensor cannot have a ", grad.dtype(), " gradient");
    }
    if (!unify(grad.shape(), shape())) {
      fail<ShapeError>("grad: a tensor ", shape(), " cannot have a gradient ", grad.shape());
    }
    if (is_gpu(grad.device()) != is_gpu(device()) && grad.device() != meta) {
      fail<DeviceError>("grad: a tensor on ", device(), " cannot have a gradient on ",
                        grad.device());
    }
    if (is_same(grad)) fail<ValueError>("grad: a tensor cannot be its own gradient");
  }
  (retains_grad() ? static_cast<Leaf&>(*impl(*this).retained) : leaf_of(*this)).set_grad(grad);
}

std::string Tensor::grad_fn_name() const {
  return is_leaf() ? std::string() : edge_of(plain(*this)).node->name();
}

void Tensor::set_data(const Tensor& data) const {
  TensorImpl& self = impl(*this);
  const TensorImpl& other = impl(data);
  note_use(*this);
  note_use(data);
  // `x.data += y` ends by assigning the same elements back.
  if (self.storage == other.storage && self.layout == other.layout) return;
  if (ignores_writes(*this)) return;
  if (is_transformed(*this) || is_transformed(data)) {
    fail<AutogradError>("data: a tensor cannot take other data under vmap, jvp or graph_of");
  }
  const bool same_type =
      dtype() == data.dtype() && shape() == data.shape() && device() == data.device();
  if (!is_leaf() && !same_type) {
    fail<AutogradError>("data: only a leaf can take another shape, dtype or device, and this ",
                        "tensor was made by ", grad_fn_name());
  }
  if (requires_grad() && !is_inexact(data.dtype())) {
    fail<DtypeError>("data: a tensor that requires grad cannot hold ", data.dtype());
  }
  if (outlives_recording(*this)) block_replay("it gives a tensor other data");

  edge_of(*this);  // Brings a view's node up to date before it loses its base.
  self.base = {};
  self.untracked_view = false;
  self.storage = other.storage;
  self.layout = other.layout;
  self.device = other.device;
  ++tracked(*this).revision;
  if (Leaf* old = find_leaf(*this); old && !same_type) {
    // Graphs that reach the old leaf keep it, with its old shape.
    std::unique_ptr<NodeExtras> hooks = std::move(old->extras);
    self.node = {};
    leaf_of(*this).extras = std::move(hooks);
  }
}

}  // namespace retape
