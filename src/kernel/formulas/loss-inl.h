// The losses of one element. It is a part of `formulas-inl.h`.

/// Quadratic in the error up to delta, and linear beyond.
struct Huber : Real<2> {
  static constexpr const char* name = "huber_loss";
  template <class V>
  static RETAPE_ANYWHERE V of(V error, V delta) {
    const V size = abs(error);
    const V slope = select(size > delta, delta, size);
    return slope * (size - slope * 0.5);
  }
};

/// Each logarithm stops at -100, so that a certain mistake has a finite loss.
struct BinaryCrossEntropy : Real<2, 8> {
  static constexpr const char* name = "binary_cross_entropy";
  template <class V>
  static RETAPE_ANYWHERE V of(V p, V target) {
    const V yes = log(p);
    const V no = log1p(-p);
    return (target - 1) * select(no < -100, V(-100), no) -
           target * select(yes < -100, V(-100), yes);
  }
};

struct BinaryCrossEntropyWithLogits : Real<2, 7> {
  static constexpr const char* name = "binary_cross_entropy_with_logits";
  template <class V>
  static RETAPE_ANYWHERE V of(V logit, V target) {
    return select(logit < 0, -target, 1 - target) * logit +
           log1p_of_fraction(exp_of_negative(-abs(logit)));
  }
};

using LossFormulas = List<Huber, BinaryCrossEntropy, BinaryCrossEntropyWithLogits>;
