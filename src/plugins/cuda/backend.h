// The GPU as a device.
#pragma once

#include <functional>

#include "plugins/cuda/runtime.h"

namespace retape::kernel::cuda {

extern const Backend backend;

Ref<Kernel> prepare(const Map& map, Operands operands);
Ref<Kernel> prepare(const Reduce& reduce, Operands operands);
Ref<Kernel> prepare(const Scan& scan, Operands operands);
Ref<Kernel> prepare(const Argsort& argsort, Operands operands);
Ref<Kernel> prepare(const Softmax& softmax, Operands operands);
Ref<Kernel> prepare(const LayerNorm& norm, Operands operands);
Ref<Kernel> prepare(const LayerNormBackward& norm, Operands operands);
Ref<Kernel> prepare(const Attention& attention, Operands operands);
Ref<Kernel> prepare(const Recurrence& recurrence, Operands operands);
Ref<Kernel> prepare(const Convolution& convolution, Operands operands);
Ref<Kernel> prepare(const Pool& pool, Operands operands);
Ref<Kernel> prepare(const ChannelSums& sums, Operands operands);
Ref<Kernel> prepare(const Gemm& gemm, Operands operands);
Ref<Kernel> prepare(const Gather& gather, Operands operands);
Ref<Kernel> prepare(const Scatter& scatter, Operands operands);
Ref<Kernel> prepare(const Locate& locate, Operands operands);
Ref<Kernel> prepare(const Random& random, Operands operands);
Ref<Kernel> prepare(const Require& require, Operands operands);
Ref<Kernel> prepare(const Sgd& sgd, Operands operands);
Ref<Kernel> prepare(const Adam& adam, Operands operands);
Ref<Kernel> prepare(const Transfer& transfer, Operands operands);

/// A kernel that calls `launches` while it holds a `Turn`.
Ref<Kernel> kernel_of(std::string strategy, std::function<void(Pointers)> launches);

/// One kernel as a part of another, whose pointers it takes one by one.
class Part {
 public:
  Part() = default;
  template <class P>
  Part(const P& primitive, std::initializer_list<Operand> operands)
      : kernel_(prepare(primitive, Operands(operands.begin(), operands.size()))) {}

  explicit operator bool() const { return static_cast<bool>(kernel_); }
  template <class... T>
  void operator()(const T*... pointers) const {
    void* const all[] = {const_cast<T*>(pointers)...};
    kernel_->run(all);
  }

 private:
  Ref<Kernel> kernel_;
};

/// A batch of matrices, each transposed.
inline Layout flipped(const Layout& x) {
  return transposed(x, x.shape.size() - 2, x.shape.size() - 1);
}

/// Takes (to, from).
Part copy_part(const Layout& to, const Layout& from);
/// Takes (c, a, b), for c = alpha a b + beta c.
Part product_part(const Layout& c, const Layout& a, const Layout& b, double beta = 0,
                  double alpha = 1);

}  // namespace retape::kernel::cuda
