#include "cpu/simd/optimizer_loops.h"

#include "cpu/simd/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/optimizer_loops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vocabulary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace retape::kernel::cpu::HWY_NAMESPACE {
namespace {

// A moment that decays long enough turns subnormal, and would then slow every later step.
template <class T>
HWY_INLINE Pack<T> flushed(Pack<T> moment) {
  return select(abs(moment) < std::numeric_limits<T>::min(), 0, moment);
}

template <class T>
T* slice(void* tensor, Range elements) {
  return static_cast<T*>(tensor) + elements.begin;
}

template <class T>
HWY_FLATTEN void sgd(const SgdStep& step, Pointers tensors, Range elements) {
  using P = Pack<T>;
  T* weights = slice<T>(tensors[0], elements);
  const T* gradients = slice<T>(tensors[1], elements);
  T* buffer = step.options.has_momentum ? slice<T>(tensors[2], elements) : nullptr;

  const P sign = step.options.maximize ? -0.0 : 0.0;
  const P descent = -step.lr;
  const P momentum = step.momentum;
  const P undamped = 1 - step.dampening;
  const P weight_decay = step.weight_decay;
  const bool decays = step.weight_decay != 0;
  const bool is_first = step.is_first;
  const bool nesterov = step.options.nesterov;

  for_each_pack<T>(elements.size(), [&](int64_t offset, int64_t width) RETAPE_INLINE_LAMBDA {
    const P weight = P::load(weights + offset, width);
    P gradient = P::load(gradients + offset, width) ^ sign;
    if (decays) gradient = fma(weight_decay, weight, gradient);
    if (buffer) {
      const P velocity =
          is_first ? gradient : fma(undamped, gradient, momentum * P::load(buffer + offset, width));
      flushed(velocity).store(buffer + offset, width);
      gradient = nesterov ? fma(momentum, velocity, gradient) : velocity;
    }
    fma(descent, gradient, weight).store(weights + offset, width);
  });
}

template <class T>
HWY_FLATTEN void adam(const AdamStep& step, Pointers tensors, Range elements) {
  using P = Pack<T>;
  T* weights = slice<T>(tensors[0], elements);
  const T* gradients = slice<T>(tensors[1], elements);
  T* means = slice<T>(tensors[2], elements);
  T* squares = slice<T>(tensors[3], elements);
  T* peaks = step.options.amsgrad ? slice<T>(tensors[4], elements) : nullptr;

  const bool is_decoupled = step.options.decoupled_weight_decay;
  const bool decays_gradient = step.weight_decay != 0 && !is_decoupled;
  const P sign = step.options.maximize ? -0.0 : 0.0;
  const P weight_decay = step.weight_decay;
  const P shrink = is_decoupled ? 1 - step.lr * step.weight_decay : 1;
  // The mean is interpolated from its nearer end, as torch.lerp does.
  const bool mean_is_nearer = step.beta1 > 0.5;
  const P mean_rate = mean_is_nearer ? 1 - step.beta1 : -step.beta1;
  const P beta2 = step.beta2;
  const P square_rate = 1 - step.beta2;
  const P correction = step.second_correction;
  const P eps = step.eps;
  const P descent = -step.step_size;

  for_each_pack<T>(elements.size(), [&](int64_t offset, int64_t width) RETAPE_INLINE_LAMBDA {
    const P weight = P::load(weights + offset, width);
    P gradient = P::load(gradients + offset, width) ^ sign;
    if (decays_gradient) gradient = fma(weight_decay, weight, gradient);

    P mean = P::load(means + offset, width);
    mean = fma(mean_rate, gradient - mean, mean_is_nearer ? mean : gradient);
    flushed(mean).store(means + offset, width);

    P square = fma(square_rate * gradient, gradient, beta2 * P::load(squares + offset, width));
    flushed(square).store(squares + offset, width);
    if (peaks) {
      square = Maximum::of(square, P::load(peaks + offset, width));
      flushed(square).store(peaks + offset, width);
    }

    const P direction = mean / fma(sqrt(square), correction, eps);
    fma(descent, direction, weight * shrink).store(weights + offset, width);
  });
}

OptimizerLoop<SgdStep> find_sgd_loop(Dtype dtype) {
  return dtype == float32 ? sgd<float> : sgd<double>;
}

OptimizerLoop<AdamStep> find_adam_loop(Dtype dtype) {
  return dtype == float32 ? adam<float> : adam<double>;
}

}  // namespace
}  // namespace retape::kernel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace retape::kernel::cpu {

OptimizerLoop<SgdStep> sgd_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_sgd_loop)(dtype); }
OptimizerLoop<AdamStep> adam_loop(Dtype dtype) { return RETAPE_FOR_TARGET(find_adam_loop)(dtype); }

}  // namespace retape::kernel::cpu
#endif
