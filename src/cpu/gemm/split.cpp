#include "cpu/gemm/split.h"

#include <numeric>

#include "cpu/gemm/scratch.h"

namespace retape::kernel::cpu::gemm {
namespace {

constexpr int64_t share_grain = 4;

int64_t result_bytes(const Product& product) {
  return round_up(product.m * product.n * product.c.itemsize, cache_line);
}

bool should_split_sums(const Product& product, int parts) {
  const int64_t longer_side = std::max({product.m, product.n, grain});
  // In a weight's gradient the terms are the rows of the batch, and each thread has its own in
  // cache. Only the small partial sums then cross between the cores.
  const bool terms_are_rows = product.a.row_stride == 1 && product.b.column_stride == 1;
  const bool is_result_too_small = longer_side < parts * grain;
  const bool is_long = product.k >= parts * grain &&
                       product.k * (product.m + product.n) >= 2 * parts * product.m * product.n;
  return (terms_are_rows || is_result_too_small) && is_long &&
         (parts - 1) * result_bytes(product) <= int64_t{sizeof(Scratch::partial_sums)};
}

// A thread reads its rows of a and its columns of b. The next op goes by rows, so it fetches the
// columns of c that other threads wrote.
int best_row_parts(const Product& product, int parts) {
  const auto traffic = [&](int row_parts) {
    const int64_t columns = product.n * row_parts / parts;
    return (product.m / row_parts + columns) * product.k +
           product.m * (product.n - columns) / parts;
  };
  int best = parts;
  for (int row_parts = parts / 2; row_parts > 0; --row_parts) {
    if (parts % row_parts == 0 && traffic(row_parts) < traffic(best)) best = row_parts;
  }
  return best;
}

}  // namespace

Split Split::of(const Product& product, int64_t batch, int tasks, bool may_split_sums) {
  // The parts of all products divide evenly among the tasks, unless there are so many that one more
  // or less doesn't matter.
  const int parts = batch / 8 >= tasks ? 1 : tasks / static_cast<int>(std::gcd(batch, tasks));
  if (parts == 1) return {.tasks = tasks};
  if (may_split_sums && batch == 1 && should_split_sums(product, parts)) {
    return {.tasks = tasks, .term_parts = parts};
  }
  const int row_parts = best_row_parts(product, parts);
  return {.tasks = tasks, .row_parts = row_parts, .column_parts = parts / row_parts};
}

Product Split::largest_part(Product form) const {
  form.m = ceil_div(form.m, row_parts);
  form.n = ceil_div(form.n, column_parts);
  form.k = ceil_div(form.k, term_parts);
  return form;
}

Product Split::part(const Product& product, int index) const {
  if (term_parts > 1) return product.terms(share_of(product.k, index, term_parts, grain));
  return product.rows(share_of(product.m, index / column_parts, row_parts, share_grain))
      .columns(share_of(product.n, index % column_parts, column_parts, grain));
}

Matrix partial_sums(const Product& product, int index, std::byte* memory) {
  return {memory + (index - 1) * result_bytes(product), product.n, 1, product.c.itemsize};
}

}  // namespace retape::kernel::cpu::gemm
