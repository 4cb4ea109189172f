// The updates of SGD and Adam. A device includes this in its own namespace, after the formulas and
// `kernel/optimizer_steps.h`. V is a T or a pack of them, and `at` loads and stores one V of each
// of a parameter's operands.

/// A moment that decays long enough turns subnormal, and would then slow every later step.
template <class T, class V>
RETAPE_ANYWHERE inline V flushed(V moment) {
  return select(abs(moment) < std::numeric_limits<T>::min(), V(0), moment);
}

template <class T>
RETAPE_ANYWHERE inline bool is_finite(double setting) {
  return std::abs(setting) <= std::numeric_limits<T>::max();
}

/// Where the gradient and its mean are zero, as in the rows of a table that have long not been
/// read, the rule would write what is there already. If its settings let weights rest, it spares
/// that traffic.
template <class Step, class T, class V>
class Update;

template <class T, class V>
class Update<SgdStep, T, V> {
 public:
  RETAPE_ANYWHERE explicit Update(const SgdStep& step)
      : sign_(step.options.maximize ? -1 : 1),
        descent_(-step.lr),
        momentum_(step.momentum),
        undamped_(1 - step.dampening),
        weight_decay_(step.weight_decay),
        options_(step.options),
        decays_(step.weight_decay != 0),
        is_first_(step.is_first),
        can_rest_(!options_.has_momentum && !decays_ && is_finite<T>(step.lr)) {}

  template <class Elements>
  RETAPE_ANYWHERE void operator()(const Elements& at) const {
    V gradient = at.load(SgdStep::gradient) * sign_;
    if (can_rest_ && in_all_lanes(gradient == 0)) return;
    const V weight = at.load(SgdStep::weight);
    if (decays_) gradient = fma(weight_decay_, weight, gradient);
    if (options_.has_momentum) {
      const V velocity =
          is_first_ ? gradient : fma(undamped_, gradient, momentum_ * at.load(SgdStep::velocity));
      at.store(flushed<T>(velocity), SgdStep::velocity);
      gradient = options_.nesterov ? fma(momentum_, velocity, gradient) : velocity;
    }
    at.store(fma(descent_, gradient, weight), SgdStep::weight);
  }

 private:
  V sign_, descent_, momentum_, undamped_, weight_decay_;
  Sgd options_;
  bool decays_;
  bool is_first_;
  bool can_rest_;
};

template <class T, class V>
class Update<AdamStep, T, V> {
 public:
  RETAPE_ANYWHERE explicit Update(const AdamStep& step)
      : sign_(step.options.maximize ? -1 : 1),
        descent_(-step.step_size),
        weight_decay_(step.weight_decay),
        shrink_(step.options.decoupled_weight_decay ? 1 - step.lr * step.weight_decay : 1),
        mean_rate_(step.beta1 > 0.5 ? 1 - step.beta1 : -step.beta1),
        beta2_(step.beta2),
        square_rate_(1 - step.beta2),
        correction_(step.second_correction),
        eps_(step.eps),
        mean_is_nearer_(step.beta1 > 0.5),
        decays_gradient_(step.weight_decay != 0 && !step.options.decoupled_weight_decay),
        keeps_peak_(step.options.amsgrad),
        can_rest_(step.weight_decay == 0 && !keeps_peak_ && is_finite<T>(step.step_size) &&
                  static_cast<T>(step.eps) >= std::numeric_limits<T>::min()) {}

  template <class Elements>
  RETAPE_ANYWHERE void operator()(const Elements& at) const {
    V gradient = at.load(AdamStep::gradient) * sign_;
    V mean = at.load(AdamStep::mean);
    V square = beta2_ * at.load(AdamStep::square);
    if (can_rest_ && in_all_lanes(abs(gradient) + abs(mean) == 0) && in_all_lanes(square >= 0)) {
      if (!in_all_lanes(at.load(AdamStep::square) == 0))
        at.store(flushed<T>(square), AdamStep::square);
      return;
    }
    const V weight = at.load(AdamStep::weight);
    if (decays_gradient_) gradient = fma(weight_decay_, weight, gradient);

    // The mean is interpolated from its nearer end, as torch.lerp does.
    mean = fma(mean_rate_, gradient - mean, mean_is_nearer_ ? mean : gradient);
    at.store(flushed<T>(mean), AdamStep::mean);

    square = fma(square_rate_ * gradient, gradient, square);
    at.store(flushed<T>(square), AdamStep::square);
    if (keeps_peak_) {
      square = Maximum::of(square, at.load(AdamStep::peak));
      at.store(flushed<T>(square), AdamStep::peak);
    }

    const V direction = mean / fma(sqrt(square), correction_, eps_);
    at.store(fma(descent_, direction, weight * shrink_), AdamStep::weight);
  }

 private:
  V sign_, descent_, weight_decay_, shrink_, mean_rate_, beta2_, square_rate_, correction_, eps_;
  bool mean_is_nearer_;
  bool decays_gradient_;
  bool keeps_peak_;
  bool can_rest_;
};
