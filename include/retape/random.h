// Random tensors. Numbers come from a counter (Philox), so a seed gives the same ones eagerly, in a
// compiled step and on any number of threads. They are not PyTorch's numbers for that seed.
#pragma once

#include <cstdint>
#include <optional>

#include "retape/tensor.h"

namespace retape {

/// A stream of random numbers. A copy shares the stream, and threads may draw from it at once.
class Generator {
 public:
  explicit Generator(std::uint64_t seed = 67280421310721);

  /// Restarts the stream from `seed`, and returns this generator.
  const Generator& manual_seed(std::uint64_t seed) const;
  /// The seed from which the stream was last started.
  std::uint64_t initial_seed() const;

  /// A copy of the seed and the position in the stream, as an int64 tensor of two elements.
  Tensor get_state() const;
  /// Returns the stream to a state that `get_state` gave.
  void set_state(const Tensor& state) const;

 private:
  friend detail::Internals;

  Tensor state_;
};

/// The generator of draws that are given none. Its seed differs from run to run until it is set.
const Generator& default_generator();
/// Restarts the default generator from `seed`, and returns that generator. The numbers are not
/// those that PyTorch draws for the same seed.
const Generator& manual_seed(std::uint64_t seed);

struct RandomOptions {
  std::optional<Dtype> dtype = {};
  std::optional<Device> device = {};
  bool requires_grad = false;
  std::optional<Generator> generator = {};
};

/// A tensor of uniform draws from [0, 1), in the default dtype unless `dtype` is given.
Tensor rand(const Shape& shape, const RandomOptions& options = {});
/// A tensor of normal draws with mean 0 and variance 1, in the default dtype unless `dtype` is
/// given.
Tensor randn(const Shape& shape, const RandomOptions& options = {});
/// A tensor of uniform integers from [low, high), by default from 0 and as int64.
Tensor randint(int64_t high, const Shape& shape, const RandomOptions& options = {});
Tensor randint(int64_t low, int64_t high, const Shape& shape, const RandomOptions& options = {});
/// The integers from 0 to n - 1 in random order, by default as int64.
Tensor randperm(int64_t n, const RandomOptions& options = {});

/// Uniform draws from [0, 1), with the shape, dtype and device of `input`.
Tensor rand_like(const Tensor& input, const RandomOptions& options = {});
/// Normal draws with mean 0 and variance 1, with the shape, dtype and device of `input`.
Tensor randn_like(const Tensor& input, const RandomOptions& options = {});
/// Uniform integers from [low, high), by default from 0, with the shape, dtype and device of
/// `input`.
Tensor randint_like(const Tensor& input, int64_t high, const RandomOptions& options = {});
Tensor randint_like(const Tensor& input, int64_t low, int64_t high,
                    const RandomOptions& options = {});

struct DrawOptions {
  std::optional<Generator> generator = {};
};

/// Normal draws, in the shape that `mean` and `std` broadcast to, or in the given shape. The
/// gradient is zero: to differentiate a draw, write `mean + std * randn_like(mean)`.
Tensor normal(const TensorOrScalar& mean, const TensorOrScalar& std,
              const DrawOptions& options = {});
Tensor normal(double mean, double std, const Shape& shape, const RandomOptions& options = {});

/// Draws 1 with the probability in each element, and otherwise 0, in the input's dtype. The
/// gradient is zero.
Tensor bernoulli(const Tensor& probabilities, const DrawOptions& options = {});

struct MultinomialOptions {
  bool replacement = false;  ///< Whether a row may draw a category again.
  std::optional<Generator> generator = {};
};

/// Draws `num_samples` int64 categories in proportion to `weights` (n), or for each row of
/// (rows, n). A row needs a positive weight, and without replacement a positive weight for each
/// sample.
Tensor multinomial(const Tensor& weights, int64_t num_samples,
                   const MultinomialOptions& options = {});

}  // namespace retape
