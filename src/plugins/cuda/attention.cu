// Attention as products on cuBLAS around one kernel on the rows of the scores. It takes as many
// queries at a time as fit a bounded workspace, and the backward pass computes their scores again.
//
// If the query, key, value and gradient are float16 or bfloat16, the products run on tensor cores.
// The scores, the softmax and the results are float32 all the same.
#include <vector>

#include "core/dtypes.h"
#include "plugins/cuda/blocks.h"
#include "plugins/cuda/elements.h"
#include "plugins/cuda/philox.h"

namespace retape::kernel::cuda {
namespace {

using Place = Attention::Place;

constexpr int64_t most_scores = int64_t{1} << 23;

Layout with_rows(Layout x, int64_t rows) {
  x.shape[x.shape.size() - 2] = rows;
  return x;
}

// A row of a matrix with the shape of the scores.
struct RowFinder {
  explicit RowFinder(const Layout& x)
      : items({x.shape.begin(), x.shape.end() - 2},
              std::array{Strides(x.strides.begin(), x.strides.end() - 2)}),
        down(x.strides[x.shape.size() - 2]),
        across(x.strides.back()) {}

  RETAPE_DEVICE int64_t offset(int64_t item, int64_t query) const {
    return items.offset(0, items.index_of(item)) + query * down;
  }

  Walk<1> items;
  int64_t down;
  int64_t across;
};

// Turns the scores S of some queries into the weights P = dropout(softmax(S)). Going backward it
// also turns dP into dS = softmax(S) (dP - Σ P dP).
template <class T>
struct Weighing {
  Attention attention;
  int64_t queries;
  int64_t keys;
  RowFinder mask_rows;
  RowFinder mask_grad_rows;
  bool is_mask_bool;
  T* weights;
  T* weight_grads;
  Factors<T> weight_factors;  // The same memory as those two, unless the dtype differs.
  Factors<T> grad_factors;
  int64_t first = 0;
  int64_t count = 0;
  const void* mask = nullptr;
  const int64_t* stream = nullptr;
  T* statistics = nullptr;
  T* mask_grad = nullptr;

  RETAPE_DEVICE T masked(T score, int64_t query, int64_t key, int64_t mask_row) const {
    if (attention.is_causal && key > query) return -INFINITY;
    if (!attention.has_mask) return score;
    const int64_t offset = mask_row + key * mask_rows.across;
    if (!is_mask_bool) return score + static_cast<const T*>(mask)[offset];
    return static_cast<const std::uint8_t*>(mask)[offset] != 0 ? score : -INFINITY;
  }

  RETAPE_DEVICE T kept(int64_t item, int64_t query, int64_t key) const {
    if (attention.dropout == 0) return 1;
    const int64_t per_key = round_up(queries, Attention::draw_grain);
    const auto p = static_cast<T>(attention.dropout);
    return DropoutMask::of(uniform<T>(stream, (item * keys + key) * per_key + query), p,
                           1 / (1 - p));
  }

  // Each thread meets the same elements in every pass, so it needs no barrier between them.
  RETAPE_DEVICE void operator()(int64_t row) const {
    const int64_t item = row / count;
    const int64_t query = first + row % count;
    T* const p = weights + row * keys;
    T& peak_kept = statistics[2 * item * queries + query];
    T& norm_kept = statistics[(2 * item + 1) * queries + query];
    const int64_t mask_row = mask_rows.offset(item, query);
    along_row(keys, [&](int64_t j) { p[j] = masked(p[j], query, j, mask_row); });

    // From the lowest finite number, a query that sees no key gets zeros and no NaN.
    const T peak =
        row_peak(keys, std::numeric_limits<T>::lowest(), [&](int64_t j) { return p[j]; });
    const double total = row_sum(keys, [&](int64_t j) { return p[j] = exp(p[j] - peak); });
    const auto norm = static_cast<T>(total == 0 ? 0 : 1 / total);
    along_row(keys, [&](int64_t j) { p[j] *= norm; });
    if (attention.is_backward) {
      pull_back(p, weight_grads + row * keys, item, query);
    } else if (thread_index() == 0) {
      peak_kept = peak;
      norm_kept = norm;
    }
    along_row(keys, [&](int64_t j) {
      weight_factors.store(row * keys + j, p[j] * kept(item, query, j));
      if (attention.is_backward) grad_factors.store(row * keys + j, weight_grads[row * keys + j]);
    });
  }

  RETAPE_DEVICE void pull_back(const T* p, T* grads, int64_t item, int64_t query) const {
    const auto mean = static_cast<T>(
        row_sum(keys, [&](int64_t j) { return p[j] * (grads[j] *= kept(item, query, j)); }));
    const int64_t mask_row = mask_grad_rows.offset(item, query);
    along_row(keys, [&](int64_t j) {
      grads[j] = p[j] * (grads[j] - mean);
      if (mask_grad) mask_grad[mask_row + j * mask_grad_rows.across] = grads[j];
    });
  }
};

// The products for `count` queries from `first` on.
struct QueryBlock {
  QueryBlock(const Attention& attention, Operands x, int64_t first, int64_t count)
      : first(first), count(count) {
    const auto some = [&](Place place) { return with_rows(x[place], count); };
    Shape shape = some(Place::query).shape;
    shape.back() = flipped(x[Place::key]).shape.back();
    const Layout sums = dense_layout(x[Place::result].dtype, shape);
    const Layout square = dense_layout(x[Place::query].dtype, shape);
    const double scale = attention.scale;
    scores = product_part(sums, some(Place::query), flipped(x[Place::key]), 0, scale);
    if (!attention.is_backward) {
      result = product_part(some(Place::result), square, x[Place::value]);
      return;
    }
    const double beta = first == 0 ? 0 : 1;
    weight_grads = product_part(sums, some(Place::grad), flipped(x[Place::value]));
    value_grad = product_part(x[Place::value_grad], flipped(square), some(Place::grad), beta);
    key_grad = product_part(x[Place::key_grad], flipped(square), some(Place::query), beta, scale);
    query_grad = product_part(some(Place::query_grad), square, x[Place::key], 0, scale);
  }

  int64_t first;
  int64_t count;
  Part scores, result, weight_grads, value_grad, key_grad, query_grad;
};

template <class T>
void run_block(const QueryBlock& block, Weighing<T> weighing, const std::vector<Operand>& x,
               Pointers pointers) {
  const auto some = [&](Place place) {
    return element_of(pointers[place], x[place].dtype,
                      block.first * x[place].strides[x[place].shape.size() - 2]);
  };
  weighing.first = block.first;
  weighing.count = block.count;
  weighing.mask = pointers[Place::mask];
  weighing.stream = typed<int64_t>(pointers, Place::stream);
  weighing.statistics = typed<T>(pointers, Place::statistics);
  weighing.mask_grad = typed<T>(pointers, Place::mask_grad, x.size() > Place::mask_grad);

  const bool is_backward = weighing.attention.is_backward;
  block.scores(weighing.weights, some(Place::query), pointers[Place::key]);
  if (is_backward)
    block.weight_grads(weighing.weight_grads, some(Place::grad), pointers[Place::value]);
  for_each_row(weighing.mask_rows.items.count() * block.count, weighing.keys, weighing);
  const void* const weights = weighing.weight_factors.data;
  const void* const grads = weighing.grad_factors.data;
  if (!is_backward) return block.result(some(Place::result), weights, pointers[Place::value]);
  block.value_grad(pointers[Place::value_grad], weights, some(Place::grad));
  block.key_grad(pointers[Place::key_grad], grads, some(Place::query));
  block.query_grad(some(Place::query_grad), grads, pointers[Place::key]);
}

template <class T>
Ref<Kernel> prepare_attention(const Attention& attention, Operands operands) {
  const std::vector x(operands.begin(), operands.end());
  const int64_t items = RowFinder(x[Place::query]).items.count();
  const int64_t queries = flipped(x[Place::query]).shape.back();
  const int64_t keys = flipped(x[Place::key]).shape.back();
  const int64_t step = std::max<int64_t>(most_scores / std::max<int64_t>(items * keys, 1), 1);
  const int64_t scores = round_up(items * std::min(step, queries) * keys, 64);
  const int64_t sums = (attention.is_backward ? 2 : 1) * scores;
  const Dtype dtype = x[Place::query].dtype;
  const Workspace workspace(sums * (int64_t{sizeof(T)} + (is_half(dtype) ? itemsize(dtype) : 0)));
  void* const factors = workspace.data<T>() + (is_half(dtype) ? sums : 0);

  // Without queries there is still one block, which zeroes the other gradients.
  std::vector<QueryBlock> blocks;
  for (int64_t first = 0; first < std::max<int64_t>(queries, 1); first += step) {
    blocks.emplace_back(attention, operands, first, std::min(step, queries - first));
  }
  const Weighing<T> weighing{
      attention,
      queries,
      keys,
      RowFinder(x[Place::mask]),
      RowFinder(x[x.size() > Place::mask_grad ? Place::mask_grad : Place::query]),
      x[Place::mask].dtype == bool_,
      workspace.data<T>(),
      workspace.data<T>() + scores,
      {factors, dtype},
      {element_of(factors, dtype, scores), dtype}};
  return kernel_of(is_half(dtype) ? "cublas, on tensor cores" : "cublas",
                   [blocks, weighing, x, workspace](Pointers pointers) {
                     for (const QueryBlock& block : blocks) run_block(block, weighing, x, pointers);
                   });
}

}  // namespace

Ref<Kernel> prepare(const Attention& attention, Operands operands) {
  return with_real_type(operands[Place::result].dtype,
                        [&]<class T>(T) { return prepare_attention<T>(attention, operands); });
}

}  // namespace retape::kernel::cuda
