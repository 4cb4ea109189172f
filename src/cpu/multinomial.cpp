// Draws of categories in proportion to their weights.

#include <bit>
#include <cmath>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/strategy.h"
#include "cpu/threads.h"

namespace retape::kernel::cpu {
namespace {

// Node i holds the sum of nodes 2 i and 2 i + 1, and the n weights are the nodes from n on. So both
// a draw and the removal of a category take log n steps.
class SumTree {
 public:
  template <class T>
  SumTree(double* nodes, const T* weights, int64_t count) : nodes_(nodes), count_(count) {
    for (int64_t category = 0; category < count; ++category) {
      const T weight = weights[category];
      if (!(weight >= 0) || std::isinf(weight)) {
        fail<ValueError>("multinomial: probabilities must be finite and not negative, but one is ",
                         weight);
      }
      nodes[count + category] = weight;
    }
    for (int64_t node = count - 1; node > 0; --node) add_children(node);
  }

  double total() const { return nodes_[1]; }

  // Never a category without weight, however the subtractions round.
  int64_t category_at(double uniform) const {
    double rest = uniform * total();
    int64_t node = 1;
    while (node < count_) {
      const double left = nodes_[2 * node];
      // Arithmetic in place of a branch, which would be guessed wrong half of the time.
      const int goes_right =
          static_cast<int>(rest >= left) & static_cast<int>(nodes_[2 * node + 1] > 0);
      rest -= goes_right * left;
      node = 2 * node + goes_right;
    }
    return node - count_;
  }

  void remove(int64_t category) {
    nodes_[count_ + category] = 0;
    for (int64_t node = (count_ + category) / 2; node > 0; node /= 2) add_children(node);
  }

 private:
  void add_children(int64_t node) { nodes_[node] = nodes_[2 * node] + nodes_[2 * node + 1]; }

  double* nodes_;
  int64_t count_;
};

template <class T>
class MultinomialKernel final : public Kernel {
 public:
  MultinomialKernel(const Multinomial& multinomial, Operands operands)
      : replacement_(multinomial.replacement),
        samples_(operands[0].shape.back()),
        categories_(operands[2].shape.back()),
        rows_(product(operands[0].shape) / samples_) {
    const auto depth =
        static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(categories_)));
    cost = rows_ * (categories_ + 4 * samples_ * depth);
    tasks_ = static_cast<int>(std::clamp<int64_t>(rows_, 1, tasks_for(cost)));
  }

  void run(Pointers pointers) const override {
    parallel_for(tasks_, [&](int task) {
      const Range rows = share_of(rows_, task, tasks_);
      double* nodes = static_cast<double*>(pointers[1]) + rows.begin * 2 * categories_;
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        draw({nodes, static_cast<const T*>(pointers[2]) + row * categories_, categories_},
             static_cast<const double*>(pointers[3]) + row * samples_,
             static_cast<int64_t*>(pointers[0]) + row * samples_);
      }
    });
  }

  std::string strategy() const override { return "sum tree" + on_threads(tasks_); }

 private:
  void draw(SumTree tree, const double* uniforms, int64_t* result) const {
    if (tree.total() == 0 || std::isinf(tree.total())) {
      fail<ValueError>("multinomial: probabilities must have a positive, finite sum, but it is ",
                       tree.total());
    }
    for (int64_t sample = 0; sample < samples_; ++sample) {
      if (tree.total() == 0) {
        fail<ValueError>("multinomial: cannot draw ", samples_,
                         " samples without replacement from ", sample, " probabilities above zero");
      }
      result[sample] = tree.category_at(uniforms[sample]);
      if (!replacement_) tree.remove(result[sample]);
    }
  }

  bool replacement_;
  int64_t samples_;
  int64_t categories_;
  int64_t rows_;
  int tasks_;
};

}  // namespace

Ref<Kernel> prepare(const Multinomial& multinomial, Operands operands) {
  return with_real_type(operands[2].dtype, [&]<class T>(T) -> Ref<Kernel> {
    return Ref<MultinomialKernel<T>>::make(multinomial, operands);
  });
}

}  // namespace retape::kernel::cpu
