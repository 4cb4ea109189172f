// A recurrent layer through time. Each step is a product with the weight, which is packed once for
// all of them, and a pass over the gates. Samples never meet, so a thread can take its own through
// the whole sequence.
#include <algorithm>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/gemm/native.h"
#include "cpu/simd/recurrence_loops.h"
#include "cpu/strategy.h"

namespace retape::kernel::cpu {
namespace {

using gemm::Matrix;
using Place = Recurrence::Place;

// What is the same for every run.
template <class T>
struct Problem {
  Problem(const Recurrence& recurrence, Operands operands)
      : recurrence(recurrence),
        operands(operands.begin(), operands.end()),
        steps(operands[Place::hidden].shape[0]),
        batch(operands[Place::hidden].shape[1]),
        size(operands[Place::hidden].shape[2]),
        columns(recurrence.is_backward ? size : recurrence.gates() * size),
        terms(recurrence.is_backward ? recurrence.gates() * size : size),
        loops(recurrence_loops<T>(recurrence.cell)) {}

  Recurrence recurrence;
  PoolVector<Operand> operands;
  int64_t steps;
  int64_t batch;
  int64_t size;
  // Of each step's product.
  int64_t columns;
  int64_t terms;

  const RecurrenceLoops<T>& loops;
  const gemm::Tiles& tiles = gemm::tiles_for(dtype_of<T>);
  int64_t panel_width = tiles.usual_vectors * tiles.lanes;
  CopyLoop copy = copy_loop(dtype_of<T>);

  bool packs() const { return steps > 1; }
};

// The arrays of one run. Steps count in the order of the forward pass, whichever way time goes.
template <class T>
class Sequence {
 public:
  Sequence(const Problem<T>& problem, Pointers pointers)
      : problem_(problem), recurrence_(problem.recurrence), pointers_(pointers) {}

  void pack(Range columns) const {
    for_panels(columns, [&](Range panel) {
      problem_.copy(packed(panel), weight().from(0, panel.begin), problem_.terms, panel.size());
    });
  }

  void multiply(int64_t step, Range rows, Range columns) const {
    gemm::Lookahead ahead = lookahead_of(recurrence_.is_backward ? step - 1 : step, rows);
    gemm::Product part = product(step).rows(rows);
    if (columns.size() == problem_.columns) part.ahead = &ahead;
    if (!problem_.packs()) {
      const gemm::Product block = part.columns(columns);
      return gemm::Native(dtype_of<T>, block).multiply(block);
    }
    for_panels(columns, [&](Range panel) { problem_.tiles.multiply(part, panel, packed(panel)); });
  }

  void apply_gates(int64_t step, Range rows) const {
    const Matrix projected = at(Place::projected, step);
    const Matrix products = matrix(Place::scratch);
    for_cells(step, rows, [&](const CellRow<T>& cell, int64_t row) {
      problem_.loops.forward(cell, row_of(projected, row), row_of(products, row));
    });
  }

  void pull_back_gates(int64_t step, Range rows) const {
    const Matrix output = at(Place::grad, step);
    const Matrix hidden = matrix(Place::hidden_grad);
    const Matrix cells = is_lstm() ? matrix(Place::cell_grad) : Matrix();
    const Matrix projected = at(Place::projected_grad, step);
    const Matrix products = product_grad(step);
    for_cells(step, rows, [&](const CellRow<T>& cell, int64_t row) {
      problem_.loops.backward(cell, {row_of(output, row), row_of(hidden, row), row_of(cells, row),
                                     row_of(projected, row), row_of(products, row)});
    });
  }

 private:
  bool is_lstm() const { return recurrence_.cell == Recurrence::Cell::lstm; }
  bool is_gru() const { return recurrence_.cell == Recurrence::Cell::gru; }

  // What the gates of a step read and write.
  gemm::Lookahead lookahead_of(int64_t step, Range rows) const {
    gemm::Lookahead ahead;
    if (step < 0) return ahead;
    const auto look_at = [&](Place place) {
      const Matrix first = at(place, step).from(rows.begin, 0);
      ahead.add(first.data, problem_.operands[place].shape[2] * sizeof(T), rows.size(),
                first.row_stride * sizeof(T));
    };
    look_at(recurrence_.is_backward ? Place::projected_grad : Place::projected);
    if (recurrence_.memories() != 0) look_at(Place::memory);
    look_at(recurrence_.is_backward ? Place::grad : Place::hidden);
    return ahead;
  }

  gemm::Product product(int64_t step) const {
    gemm::Product product;
    product.m = problem_.batch;
    product.n = problem_.columns;
    product.k = problem_.terms;
    product.b = weight();
    if (recurrence_.is_backward) {
      product.c = matrix(Place::hidden_grad);
      product.a = product_grad(step);
      product.beta = is_gru() ? 1 : 0;
    } else {
      product.c = matrix(Place::scratch);
      product.a = hidden_before(step);
      if (recurrence_.has_bias) product.bias = {bytes(Place::bias), 0, 1, sizeof(T)};
    }
    return product;
  }

  void for_cells(int64_t step, Range rows, const auto& visit) const {
    const Matrix previous = is_lstm() ? cell_before(step) : hidden_before(step);
    const Matrix hidden = at(Place::hidden, step);
    const Matrix memory = recurrence_.memories() == 0 ? Matrix() : at(Place::memory, step);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      visit({problem_.size, row_of(previous, row), row_of(hidden, row), row_of(memory, row)}, row);
    }
  }

  void for_panels(Range columns, const auto& visit) const {
    for (int64_t first = columns.begin; first < columns.end; first += problem_.panel_width) {
      visit(Range{first, std::min(first + problem_.panel_width, columns.end)});
    }
  }

  // (terms, columns)
  Matrix weight() const {
    // A plan may have transposed it once for many steps.
    const Operand& stored = problem_.operands[Place::weight];
    const Matrix rows = is_contiguous(stored)
                            ? matrix(Place::weight)
                            : Matrix{bytes(Place::weight), 1, stored.shape[0], sizeof(T)};
    return recurrence_.is_backward ? rows : rows.transposed();
  }

  // Each panel is one run of memory. They lie behind the products of a step.
  Matrix packed(Range panel) const {
    std::byte* const panels = matrix(Place::scratch).from(problem_.batch, 0).data;
    return {panels + panel.begin * problem_.terms * sizeof(T), panel.size(), 1, sizeof(T)};
  }

  Matrix hidden_before(int64_t step) const {
    return step == 0 ? matrix(Place::first_hidden) : at(Place::hidden, step - 1);
  }
  Matrix cell_before(int64_t step) const {
    if (step == 0) return matrix(Place::first_cell);
    return at(Place::memory, step - 1).from(0, recurrence_.gates() * problem_.size);
  }
  Matrix product_grad(int64_t step) const {
    return at(is_gru() ? Place::product_grad : Place::projected_grad, step);
  }

  Matrix at(Place place, int64_t step) const {
    const Operand& operand = problem_.operands[place];
    const int64_t time = recurrence_.reversed ? problem_.steps - 1 - step : step;
    const int64_t offset = operand.shape[0] == 1 ? 0 : time * operand.strides[0];
    return {bytes(place) + offset * int64_t{sizeof(T)}, operand.strides[1], 1, sizeof(T)};
  }
  Matrix matrix(Place place) const {
    return {bytes(place), problem_.operands[place].shape[1], 1, sizeof(T)};
  }
  std::byte* bytes(Place place) const { return static_cast<std::byte*>(pointers_[place]); }
  static T* row_of(const Matrix& matrix, int64_t row) { return matrix.from(row, 0).elements<T>(); }

  const Problem<T>& problem_;
  const Recurrence& recurrence_;
  Pointers pointers_;
};

template <class T>
class RecurrenceKernel final : public Kernel {
 public:
  RecurrenceKernel(const Recurrence& recurrence, Operands operands)
      : problem_(recurrence, operands) {
    const int64_t batch = problem_.batch;
    const int64_t weights = problem_.terms * problem_.columns;
    // With few rows, a product waits for the weight.
    const int64_t product_cost = std::max(batch, least_rows) * weights / 40;
    const int64_t gates_cost = batch * recurrence.gates() * problem_.size / 2;
    cost = problem_.steps * (product_cost + gates_cost);
    const auto at_most = [](int tasks, int64_t parts) {
      return static_cast<int>(std::clamp<int64_t>(parts, 1, tasks));
    };

    // A thread with samples of its own reads all of the weight at each step. That needs a weight
    // that stays in its cache, or samples enough to hide the wait.
    const bool fits_cache = weights * sizeof(T) <= Machine::l2_bytes;
    row_tasks_ = at_most(tasks_for(cost), fits_cache ? batch : batch / (4 * least_rows));
    column_tasks_ =
        at_most(tasks_for(product_cost), ceil_div(problem_.columns, problem_.panel_width));
    by_samples_ = row_tasks_ >= column_tasks_;
    if (!by_samples_) row_tasks_ = at_most(tasks_for(gates_cost), batch);
  }

  void run(Pointers pointers) const override {
    const Sequence<T> sequence(problem_, pointers);
    if (problem_.packs()) share_columns([&](Range columns) { sequence.pack(columns); });
    if (by_samples_) {
      share_rows([&](Range rows) {
        walk(
            [&](int64_t step) {
              sequence.multiply(step, rows, {0, problem_.columns});
            },
            [&](int64_t step) { gates(sequence, step, rows); });
      });
      return;
    }
    const Range rows{0, problem_.batch};
    walk(
        [&](int64_t step) {
          share_columns([&](Range own) { sequence.multiply(step, rows, own); });
        },
        [&](int64_t step) { share_rows([&](Range own) { gates(sequence, step, own); }); });
  }

  std::string strategy() const override {
    return by_samples_ ? message("by samples", on_threads(row_tasks_))
                       : message("by columns", on_threads(column_tasks_));
  }

 private:
  static constexpr int64_t least_rows = 4;

  void walk(const auto& multiply, const auto& gates) const {
    if (problem_.recurrence.is_backward) {
      for (int64_t step = problem_.steps - 1; step >= 0; --step) {
        gates(step);
        multiply(step);
      }
    } else {
      for (int64_t step = 0; step < problem_.steps; ++step) {
        multiply(step);
        gates(step);
      }
    }
  }

  void gates(const Sequence<T>& sequence, int64_t step, Range rows) const {
    problem_.recurrence.is_backward ? sequence.pull_back_gates(step, rows)
                                    : sequence.apply_gates(step, rows);
  }

  void share_rows(const auto& work) const {
    parallel_for(row_tasks_, [&](int task) { work(share_of(problem_.batch, task, row_tasks_)); });
  }

  void share_columns(const auto& work) const {
    parallel_for(column_tasks_, [&](int task) {
      work(share_of(problem_.columns, task, column_tasks_, problem_.panel_width));
    });
  }

  Problem<T> problem_;
  int row_tasks_;
  int column_tasks_;
  bool by_samples_;
};

}  // namespace

Ref<Kernel> prepare(const Recurrence& recurrence, Operands operands) {
  if (product(operands[Place::hidden].shape) == 0) return Ref<EmptyKernel>::make();
  return with_real_type(operands[Place::hidden].dtype, [&]<class T>(T) -> Ref<Kernel> {
    return Ref<RecurrenceKernel<T>>::make(recurrence, operands);
  });
}

}  // namespace retape::kernel::cpu
