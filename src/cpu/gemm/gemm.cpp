// The Gemm kernel: from operands to products, and from products to threads.
#include <array>

#include "core/fail.h"
#include "cpu/backend.h"
#include "cpu/gemm/blas.h"
#include "cpu/gemm/epilogue.h"
#include "cpu/gemm/integer.h"
#include "cpu/gemm/native.h"
#include "cpu/gemm/scratch.h"
#include "cpu/gemm/split.h"
#include "cpu/gemm/strategy.h"

namespace retape::kernel::cpu {
namespace gemm {
namespace {

// The last two axes of an operand.
Matrix matrix_of(const Operand& operand) {
  const auto stride = [&](int64_t axis) {
    return operand.shape[axis] == 1 ? 1 : operand.strides[axis];
  };
  const int64_t rank = operand.shape.size();
  return {nullptr, stride(rank - 2), stride(rank - 1), itemsize(operand.dtype)};
}

// Products of one shape, each with a row-major c.
class Batch {
 public:
  Batch(const Gemm& gemm, Operands operands) : operands_(static_cast<int>(operands.size())) {
    const Operand& c = operands[0];
    const int64_t batch_rank = c.shape.size() - 2;
    if (!gemm.has_bias) roles_[3] = &Product::second;
    for (int i = 0; i < operands_; ++i) form_.*roles_[i] = matrix_of(operands[i]);
    form_.m = c.shape[batch_rank];
    form_.n = c.shape.back();
    form_.k = operands[1].shape.back();
    // Without terms, a and b may have no memory to step through, and alpha nothing to scale.
    if (form_.k == 0) form_.a = form_.b = {};
    form_.alpha = form_.k == 0 ? 1 : gemm.alpha;
    form_.beta = gemm.beta;
    if (gemm.epilogue) form_.epilogue = map_loop(*gemm.epilogue, c.dtype, c.dtype);
    if (form_.c.column_stride != 1) {
      form_ = form_.transposed();
      std::swap(roles_[1], roles_[2]);
    }
    for (int64_t axis = 0; axis < batch_rank; ++axis) {
      size_ *= c.shape[axis];
      if (c.shape[axis] == 1) continue;
      Axis& added = axes_.emplace_back(Axis{.size = c.shape[axis], .strides = {}});
      for (int i = 0; i < operands_; ++i) added.strides[i] = operands[i].strides[axis];
    }
    if (form_.m == 0 || form_.n == 0) size_ = 0;
  }

  int64_t size() const { return size_; }

  /// Sizes and strides, without data.
  const Product& form() const { return form_; }
  bool swaps_factors() const { return roles_[1] == &Product::b; }

  Product at(int64_t index, Pointers pointers) const {
    Product product = form_;
    for (int i = 0; i < operands_; ++i) {
      (product.*roles_[i]).data = static_cast<std::byte*>(pointers[i]);
    }
    for (auto axis = axes_.rbegin(); index != 0; index /= axis->size, ++axis) {
      for (int i = 0; i < operands_; ++i) {
        Matrix& matrix = product.*roles_[i];
        matrix.data += index % axis->size * axis->strides[i] * matrix.itemsize;
      }
    }
    return product;
  }

 private:
  static constexpr int max_operands = 5;
  struct Axis {
    int64_t size;
    std::array<int64_t, max_operands> strides;
  };

  Product form_;
  int operands_;
  std::array<Matrix Product::*, max_operands> roles_{&Product::c, &Product::a, &Product::b,
                                                     &Product::bias, &Product::second};
  int64_t size_ = 1;
  PoolVector<Axis> axes_;
};

template <class Strategy>
class GemmKernel final : public Kernel {
 public:
  GemmKernel(Batch&& batch, const Strategy& strategy)
      : batch_(std::move(batch)), strategy_(strategy) {
    constexpr double epilogue_cost = 0.15;
    const Product& form = batch_.form();
    double each = strategy_.cost();
    if (form.epilogue) each += epilogue_cost * static_cast<double>(form.m * form.n);
    cost = static_cast<int64_t>(std::min(each * static_cast<double>(batch_.size()), 1e18));

    const int tasks = tasks_for(cost);
    if (tasks == 1) return;
    split_ = Split::of(form, batch_.size(), tasks, !std::is_same_v<Strategy, Integer>);
    if constexpr (std::is_same_v<Strategy, Native>) strategy_.fit(split_.largest_part(form));
  }

  void run(Pointers pointers) const override {
    if (split_.tasks == 1 && batch_.size() == 1) return strategy_.multiply(batch_.at(0, pointers));
    if (split_.term_parts > 1) return run_split_sums(batch_.at(0, pointers));
    parallel_for(split_.tasks, [&](int task) { run_share(task, pointers); });
  }

  std::string strategy() const override {
    return message(strategy_.name(split_.largest_part(batch_.form())), ", ", split_.tasks,
                   split_.tasks == 1 ? " thread" : " threads",
                   split_.term_parts > 1 ? " along k" : "");
  }

 private:
  void run_share(int task, Pointers pointers) const {
    const int parts = split_.parts();
    const Range items = share_of(batch_.size() * parts, task, split_.tasks);
    for (int64_t item = items.begin; item < items.end; ++item) {
      if (parts == 1) {
        strategy_.multiply(batch_.at(item, pointers));
      } else {
        const Product part =
            split_.part(batch_.at(item / parts, pointers), static_cast<int>(item % parts));
        if (part.m != 0 && part.n != 0) strategy_.multiply(part);
      }
    }
  }

  // The first task writes c. The caller adds the others' sums in order, so that the bits repeat.
  void run_split_sums(const Product& product) const {
    std::byte* const memory = scratch().partial_sums;
    parallel_for(split_.tasks, [&](int task) {
      Product part = split_.part(product, task);
      if (task != 0) {
        part.c = partial_sums(product, task, memory);
        part.beta = 0;
        part.epilogue = nullptr;
      }
      strategy_.multiply(part);
    });
    for (int task = 1; task < split_.tasks; ++task) {
      add_to_result(product, partial_sums(product, task, memory));
    }
    apply_epilogue(product);
  }

  Batch batch_;
  Strategy strategy_;
  Split split_;
};

template <class Strategy>
Ref<Kernel> make_kernel(Batch& batch, const Strategy& strategy) {
  return Ref<GemmKernel<Strategy>>::make(std::move(batch), strategy);
}

}  // namespace
}  // namespace gemm

Ref<Kernel> prepare(const Gemm& gemm, Operands operands) {
  using namespace gemm;  // NOLINT(google-build-using-namespace)
  Batch batch(gemm, operands);
  const Product& form = batch.form();
  const Dtype dtype = operands[0].dtype;
  if (blas_takes(dtype, form)) return make_kernel(batch, Blas(form));
  if (is_floating_point(dtype)) return make_kernel(batch, Native(dtype, form));
  const int first = batch.swaps_factors() ? 2 : 1;
  return make_kernel(batch, Integer(operands[first].dtype, operands[3 - first].dtype, form));
}

}  // namespace retape::kernel::cpu
