// Scaled dot product attention.

#include "retape/ops/attention.h"

#include <cmath>
#include <limits>

#include "core/fail.h"
#include "core/sizes.h"
#include "dispatch/apply.h"
#include "dispatch/as_result.h"
#include "dispatch/writes_nothing.h"
#include "ops/attention/attention_weights.h"
#include "ops/batches.h"
#include "ops/pointwise.h"
#include "ops/precision.h"
#include "retape/config.h"
#include "retape/creation.h"
#include "retape/ops.h"
#include "retape/random.h"

namespace retape::nn {
namespace {

using Place = kernel::Attention::Place;

constexpr std::string_view op_name = "scaled_dot_product_attention";
constexpr double hidden = -std::numeric_limits<double>::infinity();

// With dense rows, and for a GPU's tensor cores in the float16 or bfloat16 that it stands for.
Tensor as_factor(Tensor x, std::optional<Dtype> half) {
  if (half && is_gpu(x.device())) x = converted_in_order(x, *half);
  return x.stride(-1) == 1 ? x : x.contiguous();
}

// The uniform draws that the kernel makes from a stream, which stays as it is.
struct Redraw : ConstantOp {
  static constexpr std::string_view name = "attention_draws";
  TensorType result;

  void attributes(Attributes& visit) { visit("shape", result.shape); }

  TensorType type(const Tensor& /*stream*/) const { return result; }
  static void launch(const Tensor& draws, const Tensor& stream) {
    Launch("rand", kernel::Random{}).write(draws).update(stream.clone()).run();
  }
};

// The inputs of the op, in the order of Place. The last two may be undefined.
struct Inputs {
  Tensor query, key, value, mask, stream;

  static Inputs of(TensorRefs x) { return {*x[0], *x[1], *x[2], *x[3], *x[4]}; }
  static Inputs of(const Backward& pass) {
    return {pass.input(0), pass.input(1), pass.input(2), pass.input(3), pass.input(4)};
  }
  std::array<const Tensor*, 5> refs() const { return {&query, &key, &value, &mask, &stream}; }

  Shape scores_shape(const Shape& batch) const {
    return each_of(batch, {rows_of(query), rows_of(key)});
  }

  // Adds the operands before Place::result.
  void add_to(Launch& launch, const Shape& batch, std::optional<Dtype> half) const {
    for (const Tensor* input : {&query, &key, &value}) {
      const Tensor x = as_factor(*input, half);
      launch.read(x, expanded(layout_of(x), each_of(batch, {rows_of(x), x.size(-1)})));
    }
    // The query is a placeholder for absent operands.
    mask.defined() ? launch.read(mask, expanded(layout_of(mask), scores_shape(batch)))
                   : launch.read(query);
    launch.read(stream.defined() ? stream : query);
  }

  // The factors that the kernel's dropout gives the weights, or an undefined tensor.
  Tensor dropout_mask(const Shape& batch, double p) const {
    if (!stream.defined()) return {};
    const int64_t queries = rows_of(query);
    const int64_t padded = computed({queries}, [](const Shape& known) {
      return round_up(known[0], kernel::Attention::draw_grain);
    });
    const Tensor draws =
        apply(Redraw{{}, {query.dtype(), each_of(batch, {rows_of(key), padded})}}, stream);
    return pointwise<kernel::DropoutMask>(
        {draws.narrow(-1, 0, queries).transpose(-2, -1), p, 1 / (1 - p)}, no_derivative,
        no_derivative, no_derivative);
  }
};

struct Attention : Op {
  static constexpr std::string_view name = op_name;
  kernel::Attention attention;
  Shape batch;
  // The heads of a query lie side by side, as when they are cut from one projection. The result and
  // the gradients then do so too, so that joining the heads copies nothing. The op itself sees its
  // result with those two axes swapped.
  bool interleaves;
  std::optional<Dtype> half;

  void attributes(Attributes& visit) {
    visit("scale", attention.scale);
    visit("dropout", attention.dropout);
    visit("is_causal", attention.is_causal);
    visit("batch", batch);
    visit("interleaves", interleaves);
  }

  Shape stored(Shape shape) const {
    if (interleaves) std::swap(shape[shape.size() - 3], shape[shape.size() - 2]);
    return shape;
  }
  Tensor shown(const Tensor& x) const { return interleaves ? x.transpose(-3, -2) : x; }

  // The result, and the statistics of its softmax.
  std::array<TensorType, 2> type(TensorRefs inputs) const {
    const Inputs x = Inputs::of(inputs);
    const int64_t queries = rows_of(x.query);
    return {{{x.query.dtype(), stored(each_of(batch, {queries, x.value.shape().back()}))},
             {x.query.dtype(), each_of(batch, {2, queries})}}};
  }

  void launch(const std::array<Tensor, 2>& results, TensorRefs inputs) const {
    Launch launch(name, attention);
    Inputs::of(inputs).add_to(launch, batch, half);
    launch.write(shown(results[0])).write(results[1]);
    if (!writes_nothing(launch, Place::result)) launch.run();
  }

  static Saves saves(int /*input*/) { return {.inputs = 0b11111, .outputs = 0b11}; }

  void fused_gradients(Backward& pass) const {
    const Inputs x = Inputs::of(pass);
    kernel::Attention backward = attention;
    backward.is_backward = true;
    Launch launch("scaled_dot_product_attention_backward", backward);
    x.add_to(launch, batch, half);
    launch.read(shown(pass.output(0))).read(pass.output(1));
    launch.read(as_factor(shown(pass.grad()), half));

    const auto written = [&](int64_t rows, int64_t columns) {
      const TensorType type{x.query.dtype(), stored(each_of(batch, {rows, columns}))};
      Tensor grad = shown(allocate(name, type, x.query.device()));
      launch.write(grad);
      return grad;
    };
    const auto like = [&](const Tensor& input) { return written(rows_of(input), input.size(-1)); };
    pass.give(Place::query, like(x.query));
    pass.give(Place::key, like(x.key));
    pass.give(Place::value, like(x.value));
    if (pass.wants(Place::mask)) pass.give(Place::mask, written(rows_of(x.query), rows_of(x.key)));
    if (!writes_nothing(launch, Place::result)) launch.run();
  }

  Tensor weights_of(const Inputs& x) const {
    Tensor scores = matmul(x.query, x.key, {.transpose_b = true}) * attention.scale;
    if (x.mask.defined()) {
      scores = x.mask.dtype() == bool_ ? where(x.mask, scores, hidden) : scores + x.mask;
    }
    if (attention.is_causal) {
      scores = where(tril(ones(x.scores_shape({}), {bool_, scores.device()})), scores, hidden);
    }
    return attention_weights(scores);
  }

  // The product of the softmax's Jacobian, which is symmetric, with h.
  static Tensor through_softmax(const Tensor& weights, const Tensor& h) {
    return weights * (h - sum(weights * h, -1, {.keepdim = true}));
  }

  void gradients(Backward& pass) const {
    const Inputs x = Inputs::of(pass);
    const Tensor g = shown(pass.grad());
    const Tensor kept = x.dropout_mask(batch, attention.dropout);
    const auto dropped = [&](const Tensor& t) { return kept.defined() ? t * kept : t; };
    const Tensor weights = weights_of(x);
    const Tensor ds = through_softmax(weights, dropped(matmul(g, x.value, {.transpose_b = true})));
    pass.give(Place::query, matmul(ds, x.key) * attention.scale);
    pass.give(Place::key, matmul(ds, x.query, {.transpose_a = true}) * attention.scale);
    pass.give(Place::value, matmul(dropped(weights), g, {.transpose_a = true}));
    pass.give(Place::mask, ds);
  }

  Tensor tangent(const Forward& forward) const {
    const Inputs x = Inputs::of(refs_to(forward.inputs));
    const Inputs t = Inputs::of(refs_to(forward.tangents));
    const Tensor kept = x.dropout_mask(batch, attention.dropout);
    const auto mixed = [&](const Tensor& weights, const Tensor& values) {
      return matmul(kept.defined() ? weights * kept : weights, values);
    };
    const auto scores = [&](const Tensor& query, const Tensor& key) {
      if (!query.defined() || !key.defined()) return Tensor();
      return matmul(query, key, {.transpose_b = true}) * attention.scale;
    };
    const Tensor weights = weights_of(x);
    const Tensor ds = plus(plus(scores(t.query, x.key), scores(x.query, t.key)), t.mask);
    const Tensor total = plus(ds.defined() ? mixed(through_softmax(weights, ds), x.value) : ds,
                              t.value.defined() ? mixed(weights, t.value) : t.value);
    return shown(total.expand(stored(forward.outputs[0].shape())));
  }

  // With dropout, each example must draw from the start of its stream.
  std::optional<std::array<Tensor, 2>> batched(const Batch& examples) const {
    if (attention.dropout > 0) return {};
    const auto input = [&](int place) { return examples.aligned(place, batch.size() + 2); };
    const Inputs x{
        input(Place::query), input(Place::key), input(Place::value), input(Place::mask), {}};
    return apply_to_list(Attention{{}, attention, examples.of_all(batch), interleaves, half},
                         x.refs());
  }
};

template <class... Parts>
[[noreturn]] void fail_on_shapes(const Inputs& x, const Parts&... fault) {
  fail<ShapeError>(op_name, ": the query is ", x.query.shape(), ", the key ", x.key.shape(),
                   " and the value ", x.value.shape(), ", but ", fault...);
}

void check_matrices(const Inputs& x, int64_t least_rank) {
  const Dtype dtype = x.query.dtype();
  if (!is_floating_point(dtype) || x.key.dtype() != dtype || x.value.dtype() != dtype) {
    fail<DtypeError>(op_name, ": query, key and value need one floating dtype, but they are ",
                     dtype, ", ", x.key.dtype(), " and ", x.value.dtype());
  }
  if (std::min({x.query.dim(), x.key.dim(), x.value.dim()}) < least_rank) {
    fail_on_shapes(x, "each needs ", least_rank, " axes or more");
  }
  if (!unify(x.query.shape().back(), x.key.shape().back())) {
    fail_on_shapes(x, "query and key must agree on the last axis");
  }
  if (!unify(rows_of(x.key), rows_of(x.value))) fail_on_shapes(x, "each key needs one value");
}

// The key or the value, with a head for each of the query's, or with one for all.
Tensor with_shared_heads(const Inputs& x, const Tensor& shared) {
  const int64_t own = shared.shape()[shared.dim() - 3];
  const int64_t wanted = x.query.shape()[x.query.dim() - 3];
  if (own == 1 || own == wanted) return shared;
  const std::optional<int64_t> group = count_ratio({wanted}, {own});
  if (!group) fail_on_shapes(x, "the heads of key and value must divide those of the query");
  require_known(op_name, *group);
  return is_unknown(*group) ? shared : repeat_interleave(shared, *group, -3);
}

Shape common_batch(const Inputs& x) {
  std::optional<Shape> batch = broadcast(batch_of(x.query.shape()), batch_of(x.key.shape()));
  if (batch) batch = broadcast(*batch, batch_of(x.value.shape()));
  if (!batch)
    fail_on_shapes(x, "the leading axes must broadcast. For shared heads, set enable_gqa.");
  return *batch;
}

Tensor checked_mask(const Tensor& mask, Dtype dtype, const Shape& scores) {
  if (mask.dtype() != bool_ && mask.dtype() != float32 && mask.dtype() != dtype) {
    fail<DtypeError>(op_name, ": the mask must be bool or ", dtype, ", but it is ", mask.dtype());
  }
  if (!broadcasts_to(mask.shape(), scores)) {
    fail<ShapeError>(op_name, ": the mask ", mask.shape(), " doesn't broadcast to the scores ",
                     scores);
  }
  return mask.dtype() == bool_ ? mask : mask.to(dtype);
}

// A copy that stays broadcast along the axes where `x` is.
Tensor compact_copy(Tensor x) {
  for (int64_t axis = 0; axis < x.dim() && !needs_tape(x); ++axis) {
    if (x.stride(axis) == 0 && x.shape()[axis] > 1) x = x.narrow(axis, 0, 1);
  }
  return x.clone();
}

// PyTorch's backward pass reads the caller's own query, key and mask only where they have heads,
// and never a bool mask. So programs overwrite the others, and the tape needs copies.
void keep_copies(Inputs& x) {
  if (!has_addresses(x.query) || !needs_tape(x.refs())) return;
  const bool has_heads = x.query.dim() == 4;
  if (x.mask.defined() && (!has_heads || x.mask.dtype() == bool_)) x.mask = compact_copy(x.mask);
  if (has_heads) return;
  x.query = x.query.clone();
  x.key = x.key.clone();
}

double default_scale(const Tensor& query) {
  const int64_t features = resolve(query.shape().back());
  require_known(op_name, features);
  return 1 / std::sqrt(std::max<int64_t>(features, 1));
}

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
              const AttentionOptions& options, std::optional<Dtype> half) {
  if (!(options.dropout_p >= 0 && options.dropout_p <= 1)) {
    fail<ValueError>(op_name, ": dropout_p must be between 0 and 1, but it is ", options.dropout_p);
  }
  if (gives_half(query, key) && gives_half(query, value)) {
    AttentionOptions wide = options;
    wide.attn_mask = widened(options.attn_mask);
    return in_float32(product_dtype_of(query), attend, query, key, value, wide,
                      product_dtype_of(query));
  }
  Inputs x{query, key, value, {}, {}};
  check_matrices(x, options.enable_gqa ? 3 : 2);
  if (options.enable_gqa)
    x = {query, with_shared_heads(x, key), with_shared_heads(x, value), {}, {}};
  const Shape batch = common_batch(x);
  if (options.attn_mask.defined()) {
    x.mask = checked_mask(options.attn_mask, query.dtype(), x.scores_shape(batch));
  }
  keep_copies(x);
  // A stream of its own lets the backward pass make the same draws again.
  if (options.dropout_p > 0) x.stream = randint(int64_t{1} << 62, {2}, {.device = query.device()});

  const kernel::Attention attention{.scale = options.scale ? *options.scale : default_scale(query),
                                    .dropout = options.dropout_p,
                                    .is_causal = options.is_causal,
                                    .has_mask = x.mask.defined()};

  const bool interleaves = query.dim() > 2 && query.shape()[query.dim() - 3] > 1 &&
                           query.stride(-3) < query.stride(-2) && query.stride(-3) > 0;
  const Attention op{{}, attention, batch, interleaves, half};
  return as_result(op.shown(apply_to_list(op, x.refs())[0]));
}

}  // namespace

Tensor attention_weights(const Tensor& scores) {
  const Tensor sees_nothing = all(scores == hidden, -1, {.keepdim = true});
  return where(sees_nothing, 0, softmax(where(sees_nothing, 0, scores), -1));
}

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options) {
  return attend(query, key, value, options, {});
}

}  // namespace retape::nn
