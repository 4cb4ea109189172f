// SGD and Adam: one pass over the memory of all parameters.

#include "cpu/backend.h"
#include "cpu/evict.h"
#include "cpu/simd/optimizer_loops.h"
#include "cpu/strategy.h"

namespace retape::kernel::cpu {
namespace {

struct SgdRule {
  using Options = Sgd;
  using Step = SgdStep;
  static constexpr auto find_loop = sgd_loop;
  static constexpr int64_t bytes_per_nanosecond = 24;

  static bool counts_steps(const Sgd& sgd) { return sgd.has_momentum; }
};

struct AdamRule {
  using Options = Adam;
  using Step = AdamStep;
  static constexpr auto find_loop = adam_loop;
  static constexpr int64_t bytes_per_nanosecond = 7;

  static bool counts_steps(const Adam& /*adam*/) { return true; }
};

template <class Rule>
class OptimizerKernel final : public Kernel {
  using Options = typename Rule::Options;

 public:
  OptimizerKernel(const Options& options, Operands operands)
      : options_(options), stride_(options.operands_per_parameter()) {
    const Operands tensors = operands.subspan(Options::settings);
    const Dtype dtype = tensors[0].dtype;
    loop_ = Rule::find_loop(dtype);
    itemsize_ = itemsize(dtype);
    counts_.reserve(tensors.size() / stride_);
    for (std::size_t first = 0; first < tensors.size(); first += stride_) {
      counts_.push_back(product(tensors[first].shape));
      cost += 10 + counts_.back() * itemsize_ / Rule::bytes_per_nanosecond;
    }
    tasks_ = tasks_for(cost);
    // Every thread has read the weights, but those of a large model have left the caches since.
    evicts_ = tasks_ > 1 && cost < machine().l3_bytes / 2 / Rule::bytes_per_nanosecond;
  }

  void run(Pointers pointers) const override {
    parallel_for(tasks_, [&](int task) { run_task(pointers, task); });
    if (!Rule::counts_steps(options_)) return;
    for (int64_t parameter = 0; parameter < std::ssize(counts_); ++parameter) {
      ++step_count(pointers, parameter);
    }
  }

  std::string strategy() const override {
    return message("fused over ", counts_.size(), counts_.size() == 1 ? " tensor" : " tensors",
                   on_threads(tasks_));
  }

 private:
  Pointers tensors_of(Pointers pointers, int64_t parameter) const {
    return pointers + Options::settings + parameter * stride_;
  }

  double& step_count(Pointers pointers, int64_t parameter) const {
    return *static_cast<double*>(tensors_of(pointers, parameter)[stride_ - 1]);
  }

  // Each task takes the same slice of a large parameter at every step. Small ones are dealt whole.
  Range share(int64_t parameter, int task) const {
    constexpr int64_t least_slice = 256;
    const int64_t count = counts_[parameter];
    if (tasks_ == 1) return {0, count};
    if (count >= tasks_ * least_slice) return share_of(count, task, tasks_, 16);
    return {0, parameter % tasks_ == task ? count : 0};
  }

  void run_task(Pointers pointers, int task) const {
    // Step counts are nearly always equal, and Adam's powers cost more than a small tensor does.
    typename Rule::Step step{};
    std::optional<double> step_made_for;
    for (int64_t parameter = 0; parameter < std::ssize(counts_); ++parameter) {
      const double earlier = Rule::counts_steps(options_) ? step_count(pointers, parameter) : 0;
      if (step_made_for != earlier) step = step_of(options_, {pointers}, earlier);
      step_made_for = earlier;
      const Pointers tensors = tensors_of(pointers, parameter);
      const Range own = share(parameter, task);
      if (evicts_) {
        evict(static_cast<std::byte*>(tensors[0]) + own.begin * itemsize_, own.size() * itemsize_);
      }
      loop_(step, tensors, own);
    }
  }

  Options options_;
  int stride_;
  OptimizerLoop<typename Rule::Step> loop_;
  PoolVector<int64_t> counts_;
  int64_t itemsize_;
  int tasks_;
  bool evicts_;
};

template <class Rule>
Ref<Kernel> prepare_by(const typename Rule::Options& options, Operands operands) {
  if (operands.size() == Rule::Options::settings) return Ref<EmptyKernel>::make();
  return Ref<OptimizerKernel<Rule>>::make(options, operands);
}

}  // namespace

Ref<Kernel> prepare(const Sgd& sgd, Operands operands) {
  return prepare_by<SgdRule>(sgd, operands);
}

Ref<Kernel> prepare(const Adam& adam, Operands operands) {
  return prepare_by<AdamRule>(adam, operands);
}

}  // namespace retape::kernel::cpu
