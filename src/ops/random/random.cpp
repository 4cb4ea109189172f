#include "retape/random.h"

#include <numbers>
#include <random>

#include "core/fail.h"
#include "core/internals.h"
#include "dispatch/as_result.h"
#include "ops/batches.h"
#include "ops/complex/pairs.h"
#include "ops/in_place.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/cell.h"
#include "retape/creation.h"
#include "retape/cuda.h"
#include "retape/ops/elementwise.h"
#include "retape/ops/shape.h"

namespace retape {
namespace {

using Kind = kernel::Random::Kind;

// After `cuda::manual_seed`, the default generator has this second stream for the GPU.
struct GpuStream {
  Cell<bool> is_in_use = false;
  Tensor state = zeros({2}, {.dtype = int64});
};

GpuStream& gpu_stream() {
  const Unrecorded once;
  static GpuStream& stream = *new GpuStream;
  return stream;
}

bool is_default(const Generator& generator) {
  return Internals::state(generator).is_same(Internals::state(default_generator()));
}

bool has_gpu_stream(const Generator& generator) {
  return is_default(generator) && gpu_stream().is_in_use;
}

// The input is the generator's state.
struct Draw : ConstantOp {
  static constexpr OpKind kind = OpKind::draw;
  std::string_view name;
  kernel::Random random;
  TensorType result;
  Device device;

  void attributes(Attributes& visit) {
    visit("shape", result.shape);
    visit("device", device);
    visit("distribution", random.kind);
    if (random.kind != Kind::integer) return;
    auto range = static_cast<double>(random.range);
    visit("low", random.low);
    visit("range", range);
  }

  TensorType type(const Tensor& /*state*/) const { return result; }

  void launch(const Tensor& values, const Tensor& state) const {
    Launch(name, random)
        .write(values)
        .update(is_gpu(device) ? reserve(values, state) : state)
        .run();
  }

  // For a GPU, the host advances the generator.
  Tensor reserve(const Tensor& values, const Tensor& state) const {
    const int64_t per_block =
        values.is_floating_point() ? kernel::Random::block_bytes / itemsize(values.dtype()) : 1;
    const auto blocks = static_cast<std::uint64_t>(ceil_div(values.numel(), per_block));
    const Tensor reserved = allocate(name, {int64, {2}});
    Launch(name, kernel::Random{Kind::reservation, 0, blocks}).write(reserved).update(state).run();
    return reserved.to(device);
  }

  std::optional<Tensor> batched(const Batch& batch) const {
    if (random.kind == Kind::permutation) return {};
    return apply(Draw{{}, name, random, {result.dtype, batch.of_all(result.shape)}, device},
                 batch[0]);
  }
};

// Draws in `drawn`, and converts to the dtype of the options.
Tensor draw(std::string_view op, const kernel::Random& random, const Shape& shape, Dtype drawn,
            const RandomOptions& options) {
  const Device device = options.device.value_or(cpu);
  const Device source = is_gpu(device) && random.kind == Kind::permutation ? cpu : device;
  const Generator& generator = options.generator ? *options.generator : default_generator();
  const Tensor values =
      apply(Draw{{}, op, random, {drawn, shape}, source},
            is_gpu(source) && has_gpu_stream(generator) ? gpu_stream().state
                                                        : Internals::state(generator));
  Tensor result = values.to(device).to(options.dtype.value_or(drawn));
  if (options.requires_grad) result.requires_grad_();
  return result;
}

RandomOptions in(Dtype dtype, RandomOptions options) {
  options.dtype = dtype;
  return options;
}

Tensor draw_real(std::string_view op, Kind kind, const Shape& shape, const RandomOptions& options) {
  const Dtype dtype = options.dtype ? *options.dtype : get_default_dtype();
  if (is_complex(dtype)) {
    const RandomOptions of_parts{real_dtype(dtype), options.device, false, options.generator};
    const Tensor pairs = draw_real(op, kind, each_of(shape, {2}), of_parts);
    return as_result(from_pairs(kind == Kind::normal ? pairs / std::numbers::sqrt2 : pairs))
        .requires_grad_(options.requires_grad);
  }
  check_floating(op, dtype);
  if (!is_half(dtype) || kind != Kind::uniform) {
    return draw(op, {kind}, shape, computing_dtype(dtype), in(dtype, options));
  }
  // Round down, since rounding to nearest could give 1.
  const Tensor draws =
      draw(op, {kind}, shape, float32, {{}, options.device, false, options.generator});
  const double spacing = limits_of(dtype).epsilon / 2;
  return (floor(draws / spacing) * spacing).to(dtype).requires_grad_(options.requires_grad);
}

Tensor draw_integers(std::string_view op, int64_t low, int64_t high, const Shape& shape,
                     const RandomOptions& options) {
  for (const int64_t bound : {low, high}) require_known(op, bound);
  if (low >= high) fail<ValueError>(op, ": low ", low, " must be less than high ", high);
  const Dtype dtype = options.dtype.value_or(int64);
  if (dtype == bool_ && (low < 0 || high > 2)) {
    fail<ValueError>(op, ": bool cannot hold the numbers from ", low, " to ", high - 1);
  }
  check_fits(op, low, dtype);
  check_fits(op, high - 1, dtype);
  const std::uint64_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  return draw(op, {Kind::integer, low, range}, shape, int64, options);
}

RandomOptions like(const Tensor& input, RandomOptions options) {
  note_use(input);
  options.dtype = options.dtype.value_or(input.dtype());
  options.device = options.device.value_or(input.device());
  return options;
}

// target = shift + scale draws
const Tensor& draw_into(std::string_view op, Kind kind, const Tensor& target, double shift,
                        double scale, const Generator& generator) {
  if (target.is_complex()) {
    // The two parts share the variance.
    if (kind == Kind::normal) scale /= std::numbers::sqrt2;
    draw_into(op, kind, view_as_real(target), shift, scale, generator);
    return target;
  }
  const Tensor draws =
      draw_real(op, kind, target.shape(),
                like(target, {.dtype = computing_dtype(target.dtype()), .generator = generator}));
  return in_place<kernel::MulAdd>(op, target, {shift, draws, scale},
                                  [&] { return add(shift, draws, {.alpha = scale}); });
}

}  // namespace

Generator::Generator(std::uint64_t seed) : state_(empty({2}, {.dtype = int64})) {
  state_.copy_(tensor({static_cast<int64_t>(seed), int64_t{0}}));
}

const Generator& Generator::manual_seed(std::uint64_t seed) const {
  set_state(tensor({static_cast<int64_t>(seed), int64_t{0}}));
  return *this;
}

std::uint64_t Generator::initial_seed() const {
  return static_cast<std::uint64_t>(state_[0].item<int64_t>());
}

Tensor Generator::get_state() const {
  return has_gpu_stream(*this) ? cat({state_, gpu_stream().state}) : state_.clone();
}

void Generator::set_state(const Tensor& state) const {
  const bool has_two_streams = state.shape() == Shape{4};
  if (state.dtype() != int64 || !(has_two_streams || state.shape() == state_.shape())) {
    fail<ValueError>("set_state: a generator's state is int64 ", state_.shape(), ", but this is ",
                     state.dtype(), " ", state.shape());
  }
  state_.copy_(state.narrow(0, 0, 2));
  if (!is_default(*this)) return;
  if (has_two_streams) gpu_stream().state.copy_(state.narrow(0, 2, 2));
  gpu_stream().is_in_use = has_two_streams;
}

const Generator& default_generator() {
  static const Generator& generator = *[] {
    const Unrecorded once;
    std::random_device entropy;
    return new Generator(std::uniform_int_distribution<std::uint64_t>()(entropy));
  }();
  return generator;
}

const Generator& manual_seed(std::uint64_t seed) { return default_generator().manual_seed(seed); }

void cuda::manual_seed(std::uint64_t seed) {
  if (!is_available()) return;
  // Far from the start, so that the CPU doesn't draw the same numbers from the same seed.
  gpu_stream().state.copy_(tensor({static_cast<int64_t>(seed), int64_t{1} << 62}));
  gpu_stream().is_in_use = true;
}

Tensor rand(const Shape& shape, const RandomOptions& options) {
  return draw_real("rand", Kind::uniform, shape, options);
}

Tensor randn(const Shape& shape, const RandomOptions& options) {
  return draw_real("randn", Kind::normal, shape, options);
}

Tensor rand_like(const Tensor& input, const RandomOptions& options) {
  return rand(input.shape(), like(input, options));
}

Tensor randn_like(const Tensor& input, const RandomOptions& options) {
  return randn(input.shape(), like(input, options));
}

Tensor randint(int64_t high, const Shape& shape, const RandomOptions& options) {
  return randint(0, high, shape, options);
}

Tensor randint(int64_t low, int64_t high, const Shape& shape, const RandomOptions& options) {
  return draw_integers("randint", low, high, shape, options);
}

Tensor randint_like(const Tensor& input, int64_t high, const RandomOptions& options) {
  return randint_like(input, 0, high, options);
}

Tensor randint_like(const Tensor& input, int64_t low, int64_t high, const RandomOptions& options) {
  return draw_integers("randint_like", low, high, input.shape(), like(input, options));
}

Tensor randperm(int64_t n, const RandomOptions& options) {
  if (n > 0) check_fits("randperm", n - 1, options.dtype.value_or(int64));
  return draw("randperm", {Kind::permutation}, {n}, int64, options);
}

const Tensor& Tensor::random_(int64_t from, int64_t to) const {
  return random_(from, to, default_generator());
}

const Tensor& Tensor::random_(int64_t from, int64_t to, const Generator& generator) const {
  return in_place("random_", *this, [&] {
    return draw_integers("random_", from, to, shape(), like(*this, {.generator = generator}));
  });
}

const Tensor& Tensor::uniform_(double from, double to) const {
  return uniform_(from, to, default_generator());
}

const Tensor& Tensor::uniform_(double from, double to, const Generator& generator) const {
  if (!(from <= to)) fail<ValueError>("uniform_: from ", from, " must not be above to ", to);
  for (const double bound : {from, to}) check_fits("uniform_", bound, dtype());
  draw_into("uniform_", Kind::uniform, *this, from, to - from, generator);
  // In float16 and bfloat16 many draws round up to `to`, which is excluded.
  return is_half(dtype()) ? masked_fill_(widened(*this) >= to, from) : *this;
}

const Tensor& Tensor::normal_(double mean, double std) const {
  return normal_(mean, std, default_generator());
}

const Tensor& Tensor::normal_(double mean, double std, const Generator& generator) const {
  if (!(std >= 0)) fail<ValueError>("normal_: std must not be negative, but it is ", std);
  return draw_into("normal_", Kind::normal, *this, mean, std, generator);
}

}  // namespace retape
