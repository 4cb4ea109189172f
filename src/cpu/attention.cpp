// Attention in blocks of scores that stay in cache, with a running softmax over the keys. The
// backward pass computes each block again. See Dao, "FlashAttention-2" (2023).
#include <algorithm>
#include <limits>
#include <numeric>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/balance.h"
#include "cpu/gemm/microkernels.h"
#include "cpu/simd/attention_loops.h"
#include "cpu/simd/random_loops.h"
#include "cpu/strategy.h"
#include "cpu/workspace.h"

namespace retape::kernel::cpu {
namespace {

using gemm::Matrix;
using Place = Attention::Place;

constexpr int64_t most_queries = 64;
constexpr int64_t most_keys = 128;

// What is the same for every item of the batch.
template <class T>
struct Problem {
  Problem(const Attention& attention, Operands operands)
      : attention(attention),
        operands(operands.begin(), operands.end()),
        batch(operands[Place::query].shape.begin(), operands[Place::query].shape.end() - 2),
        queries(operands[Place::query].shape[batch.size()]),
        keys(operands[Place::key].shape[batch.size()]),
        depth(operands[Place::query].shape.back()),
        value_depth(operands[Place::value].shape.back()),
        // Narrow blocks follow the diagonal more closely, and wide ones multiply faster.
        block_queries(attention.is_causal && queries <= 256 ? most_queries / 2 : most_queries),
        copy_mask(copy_loop(operands[Place::mask].dtype)) {}

  Attention attention;
  PoolVector<Operand> operands;
  Shape batch;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  int64_t block_queries;

  const AttentionLoops<T>& loops = attention_loops<T>();
  const gemm::Tiles& tiles = gemm::tiles_for(dtype_of<T>);
  RandomLoop draw = uniform_loop(dtype_of<T>);
  CopyLoop copy = copy_loop(dtype_of<T>);
  CopyLoop copy_mask;
};

// One item of the batch, as one thread works on it.
template <class T>
class Head {
 public:
  Head(const Problem<T>& problem, Pointers pointers, int64_t item)
      : problem_(problem), loops_(problem.loops), pointers_(pointers), item_(item) {
    const int64_t keys = std::min(problem.keys, most_keys);
    const auto memory =
        workspaces(stride() * sizeof(T), {keys, keys, keys, problem.depth, problem.value_depth});
    const auto part = [&](int index) { return Matrix{memory[index], stride(), 1, sizeof(T)}; };
    weights_ = part(0);
    score_grads_ = part(1);
    staged_ = part(2);
    query_columns_ = part(3);
    grad_columns_ = part(4);
    for (int64_t axis = index_.size() - 1; axis >= 0; item /= problem.batch[axis--]) {
      index_[axis] = item % problem.batch[axis];
    }
  }

  void forward(Range queries) {
    begin(queries);
    const Matrix result = matrix(Place::result).from(queries.begin, 0);
    const Matrix value = matrix(Place::value);
    if (problem_.keys == 0) clear(result, queries.size(), problem_.value_depth);
    std::fill_n(peaks_, queries.size(), std::numeric_limits<T>::lowest());
    T totals[most_queries] = {};
    T decays[most_queries];

    for_key_blocks([&](Range keys) {
      compute_scores(keys);
      loops_.exponentiate(scores(weights_, keys), peaks_, totals, decays);
      if (keys.begin != 0) scale_rows(result, decays);
      if (drops()) {
        draw(keys);
        drop(weights_, keys);
      }
      multiply({queries.size(), problem_.value_depth, keys.size(), result, weights_.transposed(),
                value.from(keys.begin, 0), keys.begin == 0 ? 0. : 1.});
    });
    for (int64_t i = 0; i < queries.size(); ++i) norms_[i] = totals[i] == 0 ? 0 : 1 / totals[i];
    scale_rows(result, norms_);
  }

  // The last queries go first. They see every key that any query sees, and so begin those sums.
  void backward() {
    const int64_t queries = problem_.queries;
    const int64_t seen = queries == 0 ? 0 : keys_seen_by({0, queries});
    if (seen == 0) clear(matrix(Place::query_grad), queries, problem_.depth);
    clear(matrix(Place::key_grad).from(seen, 0), problem_.keys - seen, problem_.depth);
    clear(matrix(Place::value_grad).from(seen, 0), problem_.keys - seen, problem_.value_depth);
    if (wants_mask_grad()) clear(matrix(Place::mask_grad), queries, problem_.keys);
    for (int64_t block = ceil_div(queries, stride()); block > 0; --block) {
      backward(Range{(block - 1) * stride(), block * stride()}.within(queries));
    }
  }

 private:
  // With weights P = softmax(S) and the result's gradient G:
  //   dV = Pᵀ G,   dS = P (G Vᵀ - rowsum(G result)),   dQ = scale dS K,   dK = scale dSᵀ Q.
  void backward(Range queries) {
    begin(queries);
    const int64_t count = queries.size();
    const int64_t depth = problem_.depth;
    const int64_t value_depth = problem_.value_depth;
    const double scale = problem_.attention.scale;
    const auto rows = [&](Place place, Range range) { return matrix(place).from(range.begin, 0); };
    const Matrix grad = rows(Place::grad, queries);
    problem_.copy(grad_columns_, grad.transposed(), value_depth, count);
    T means[most_queries];
    loops_.dot_rows(means, rows(Place::result, queries), grad, count, value_depth);

    for_key_blocks([&](Range keys) {
      compute_scores(keys);
      loops_.normalise(scores(weights_, keys), peaks_, norms_);
      const Matrix values = rows(Place::value, keys);
      multiply({keys.size(), count, value_depth, score_grads_, values, grad_columns_});
      if (drops()) {
        draw(keys);
        drop(score_grads_, keys);
      }
      loops_.pull_back(scores(score_grads_, keys), weights_.elements<T>(), means);
      if (drops()) drop(weights_, keys);

      const double beta = queries.end == problem_.queries ? 0 : 1;
      multiply(
          {keys.size(), value_depth, count, rows(Place::value_grad, keys), weights_, grad, beta});
      multiply({keys.size(), depth, count, rows(Place::key_grad, keys), score_grads_,
                rows(Place::query, queries), beta, scale});
      multiply({count, depth, keys.size(), rows(Place::query_grad, queries),
                score_grads_.transposed(), rows(Place::key, keys), keys.begin == 0 ? 0. : 1.,
                scale});
      if (wants_mask_grad()) {
        problem_.copy(matrix(Place::mask_grad).from(queries.begin, keys.begin),
                      score_grads_.transposed(), count, keys.size());
      }
    });
  }

  void begin(Range queries) {
    queries_ = queries;
    const Matrix statistics = matrix(Place::statistics);
    peaks_ = statistics.from(0, queries.begin).elements<T>();
    norms_ = statistics.from(1, queries.begin).elements<T>();
    problem_.copy(query_columns_, matrix(Place::query).from(queries.begin, 0).transposed(),
                  problem_.depth, queries.size());
  }

  // It leaves out the keys that are in the future of all these queries.
  int64_t keys_seen_by(Range queries) const {
    return problem_.attention.is_causal ? std::min(problem_.keys, queries.end) : problem_.keys;
  }

  void for_key_blocks(const auto& visit) const {
    const int64_t end = keys_seen_by(queries_);
    for (int64_t first = 0; first < end; first += most_keys) {
      visit(Range{first, std::min(first + most_keys, end)});
    }
  }

  void compute_scores(Range keys) const {
    const Attention& attention = problem_.attention;
    const Matrix key = matrix(Place::key).from(keys.begin, 0);
    multiply({keys.size(), queries_.size(), problem_.depth, weights_, key, query_columns_, 0,
              attention.scale});
    if (attention.has_mask) apply_mask(keys);
    if (attention.is_causal)
      loops_.hide_future(scores(weights_, keys), queries_.begin - keys.begin);
  }

  void apply_mask(Range keys) const {
    const Matrix mask = matrix(Place::mask).from(queries_.begin, keys.begin);
    problem_.copy_mask(staged_, mask.transposed(), keys.size(), queries_.size());
    if (problem_.operands[Place::mask].dtype == bool_) {
      loops_.hide(scores(weights_, keys), staged_.elements<std::uint8_t>());
    } else {
      loops_.add(scores(weights_, keys), staged_.elements<T>());
    }
  }

  bool drops() const { return problem_.attention.dropout != 0; }
  bool wants_mask_grad() const { return problem_.operands.size() > Place::mask_grad; }

  void draw(Range keys) const {
    constexpr int64_t per_counter = philox_block_bytes / sizeof(T);
    const auto* stream = static_cast<const std::uint64_t*>(pointers_[Place::stream]);
    const int64_t draws_per_key = round_up(problem_.queries, Attention::draw_grain);
    for (int64_t key = keys.begin; key < keys.end; ++key) {
      const int64_t position = (item_ * problem_.keys + key) * draws_per_key + queries_.begin;
      problem_.draw(staged_.from(key - keys.begin, 0).data, queries_.size(), stream[0],
                    stream[1] + position / per_counter);
    }
  }

  void drop(const Matrix& block, Range keys) const {
    loops_.drop(scores(block, keys), staged_.elements<T>(),
                static_cast<T>(problem_.attention.dropout));
  }

  void multiply(const gemm::Product& product) const {
    problem_.tiles.for_panels(product.n, [&](Range panel) {
      problem_.tiles.multiply(product, panel, product.b.from(0, panel.begin));
    });
  }

  void scale_rows(const Matrix& result, const T* factors) const {
    loops_.scale_rows(result, factors, queries_.size(), problem_.value_depth);
  }

  void clear(const Matrix& matrix, int64_t rows, int64_t columns) const {
    T zero = 0;
    problem_.copy(matrix, {&zero, 0, 0}, rows, columns);
  }

  int64_t stride() const { return problem_.block_queries; }
  Scores<T> scores(const Matrix& block, Range keys) const {
    return {block.elements<T>(), keys.size(), queries_.size(), stride()};
  }

  Matrix matrix(Place place) const {
    const Operand& operand = problem_.operands[place];
    const int64_t offset =
        std::inner_product(index_.begin(), index_.end(), operand.strides.begin(), int64_t{0});
    const int64_t size = itemsize(operand.dtype);
    return {static_cast<std::byte*>(pointers_[place]) + offset * size,
            operand.strides[operand.shape.size() - 2], operand.strides.back(), size};
  }

  const Problem<T>& problem_;
  const AttentionLoops<T>& loops_;
  Pointers pointers_;
  int64_t item_;
  Shape index_ = problem_.batch;  // Of the item, along each axis.

  // Scratch, with a column for each query of the block.
  Matrix weights_;
  Matrix score_grads_;
  Matrix staged_;  // The mask, and then the draws.
  Matrix query_columns_;
  Matrix grad_columns_;

  Range queries_{};
  T* peaks_ = nullptr;
  T* norms_ = nullptr;
};

template <class T>
class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const Attention& attention, Operands operands) : problem_(attention, operands) {
    // The gradients of keys and values sum over the queries, so there an item is one job.
    jobs_per_item_ = attention.is_backward ? 1 : ceil_div(problem_.queries, problem_.block_queries);
    jobs_ = product(problem_.batch) * jobs_per_item_;
    const int64_t scores = product(problem_.batch) * problem_.queries * problem_.keys;
    cost =
        scores * (problem_.depth + problem_.value_depth + 32) / (attention.is_backward ? 32 : 80);
    tasks_ = static_cast<int>(std::clamp<int64_t>(jobs_, 1, tasks_for(cost)));
  }

  void run(Pointers pointers) const override {
    parallel_for(tasks_, [&](int task) {
      const Pace pace{cost / std::max<int64_t>(jobs_, 1), tasks_};
      balanced(share_of(jobs_, task, tasks_), pace, [&](int64_t job) {
        Head<T> head(problem_, pointers, job / jobs_per_item_);
        problem_.attention.is_backward ? head.backward() : head.forward(queries_of(job));
      });
    });
  }

  std::string strategy() const override {
    return message("blocks of ", problem_.block_queries, " queries", on_threads(tasks_));
  }

 private:
  // Early and late blocks take turns, so that a causal triangle is shared evenly.
  Range queries_of(int64_t job) const {
    const int64_t turn = job % jobs_per_item_;
    const int64_t block = turn % 2 == 0 ? turn / 2 : jobs_per_item_ - 1 - turn / 2;
    const int64_t first = block * problem_.block_queries;
    return {first, std::min(first + problem_.block_queries, problem_.queries)};
  }

  Problem<T> problem_;
  int64_t jobs_per_item_;
  int64_t jobs_;
  int tasks_;
};

}  // namespace

Ref<Kernel> prepare(const Attention& attention, Operands operands) {
  return with_real_type(operands[Place::query].dtype, [&]<class T>(T) -> Ref<Kernel> {
    return Ref<AttentionKernel<T>>::make(attention, operands);
  });
}

}  // namespace retape::kernel::cpu
