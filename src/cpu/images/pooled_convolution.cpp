// A convolution and a pooling on one band of images after another.
#include <cstring>
#include <vector>

#include "core/fail.h"
#include "cpu/backend.h"
#include "cpu/balance.h"
#include "cpu/strategy.h"
#include "cpu/workspace.h"

namespace retape::kernel::cpu {
namespace {

// What a thread has of the images between the two. It leaves half of L2 to the convolution.
constexpr int64_t band_bytes = 400 << 10;

int64_t bytes_per_item(const Operand& operand) {
  return product(operand.shape) / operand.shape[0] * itemsize(operand.dtype);
}

class PooledConvolutionKernel final : public Kernel {
 public:
  PooledConvolutionKernel(const PooledConvolution& how, Operands operands)
      : how_(how), operands_(operands.begin(), operands.end()), batch_(operands[0].shape[0]) {
    const Stages whole = stages_for(batch_);
    cost = whole.convolution->cost + whole.pool->cost;
    // If the images don't divide well among the threads, those share each band instead.
    const int threads = writes_filter() ? static_cast<int>(filter().shape[0]) : tasks_for(cost);
    tasks_ = batch_ % threads == 0 || batch_ / 8 >= threads ? threads : 1;
    const int64_t fitting = threads / tasks_ * band_bytes / bytes_per_item(operands[how.between]);
    bands_ = std::min(batch_, round_up(ceil_div(batch_, std::max<int64_t>(fitting, 1)), tasks_));

    if (writes_filter()) operands_[Convolution::filter].shape[0] /= tasks_;
    short_ = stages_for(batch_ / bands_);
    if (batch_ % bands_ != 0) long_ = stages_for(batch_ / bands_ + 1);
  }

  void run(Pointers pointers) const override {
    parallel_for(tasks_, [&](int task) {
      // The bands of a task add to its parts of the filter, in order.
      std::byte* own = static_cast<std::byte*>(pointers[Convolution::filter]);
      if (writes_filter()) {
        const int64_t bytes = product(filter().shape) * itemsize(filter().dtype);
        std::memset(own += task * bytes, 0, bytes);
      }
      balanced(share_of(bands_, task, tasks_), {cost / bands_, writes_filter() ? 1 : tasks_},
               [&](int64_t band) {
                 run_band(pointers, own, {batch_ * band / bands_, batch_ * (band + 1) / bands_});
               });
    });
  }

  std::string strategy() const override {
    const std::string inner = short_.convolution->strategy();
    return message(inner.substr(0, inner.find(',')), ", in ", bands_,
                   bands_ == 1 ? " band" : " bands", on_threads(tasks_));
  }

 private:
  struct Stages {
    Ref<Kernel> convolution;
    Ref<Kernel> pool;
  };

  bool writes_filter() const { return how_.convolution.writes == Convolution::filter; }
  const Operand& filter() const { return operands_[Convolution::filter]; }
  std::size_t first_of_pool() const { return how_.convolution.has_bias ? 4 : 3; }
  bool is_image(std::size_t place) const {
    return place < Convolution::filter || place >= first_of_pool();
  }

  Stages stages_for(int64_t images) const {
    std::vector<Operand> some = operands_;
    for (std::size_t place = 0; place < some.size(); ++place) {
      if (is_image(place)) some[place].shape[0] = images;
    }
    Convolution convolution = how_.convolution;
    convolution.accumulates = writes_filter();
    return {prepare(convolution, Operands(some).first(first_of_pool())),
            prepare(how_.pool, Operands(some).subspan(first_of_pool()))};
  }

  void run_band(Pointers pointers, std::byte* filter, Range images) const {
    void* own[7];
    for (std::size_t place = 0; place < operands_.size(); ++place) {
      const int64_t skipped = is_image(place) ? images.begin * bytes_per_item(operands_[place]) : 0;
      own[place] = static_cast<std::byte*>(pointers[place]) + skipped;
    }
    own[Convolution::filter] = filter;
    void** const of_pool = own + first_of_pool();
    own[how_.between] = of_pool[how_.pool.is_backward ? 0 : 1] =
        workspace<PooledConvolution>(images.size() * bytes_per_item(operands_[how_.between]));

    const Stages& stages = images.size() == batch_ / bands_ ? short_ : long_;
    if (how_.pool.is_backward) stages.pool->run(of_pool);
    stages.convolution->run(own);
    if (!how_.pool.is_backward) stages.pool->run(of_pool);
  }

  PooledConvolution how_;
  std::vector<Operand> operands_;  // A filter that is written has the parts of one task.
  int64_t batch_;
  int64_t bands_;
  int tasks_;
  Stages short_;  // Bands differ by an image at most.
  Stages long_;
};

}  // namespace

Ref<Kernel> prepare(const PooledConvolution& how, Operands operands) {
  return Ref<PooledConvolutionKernel>::make(how, operands);
}

}  // namespace retape::kernel::cpu
