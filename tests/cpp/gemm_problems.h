// Products with known answers. Operands hold small integers, so every order of summation gives the
// same bits, and they lie among poison that shows a stray read or write.
#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "core/dtypes.h"
#include "cpu/backend.h"

namespace retape::kernel::gemm_problems {

enum class Order {
  rows,
  columns,
  padded_rows,
  padded_columns,
  spread,
  reversed,
  one_row,
  one_column
};
inline constexpr int dense_orders = 2;
inline constexpr int result_orders = 4;
inline constexpr int all_orders = 8;

inline Strides matrix_strides(Order order, int64_t rows, int64_t columns) {
  switch (order) {
    case Order::rows: return {columns, 1};
    case Order::columns: return {1, rows};
    case Order::padded_rows: return {columns + 203, 1};
    case Order::padded_columns: return {1, rows + 203};
    case Order::spread: return {3 * columns + 1, 3};
    case Order::reversed: return {-columns, -1};
    case Order::one_row: return {0, 1};
    case Order::one_column: break;
  }
  return {1, 0};
}

class Array {
 public:
  Array(Dtype dtype, Shape shape, int64_t rows, int64_t columns, Order order)
      : operand_{{dtype, {rows, columns}, matrix_strides(order, rows, columns)}} {
    for (; !shape.empty(); shape.pop_back()) {
      const int64_t stride = order == Order::one_row ? 0 : extent(operand_).size() + 1;
      operand_.shape.insert(0, shape.back());
      operand_.strides.insert(0, stride);
    }
    operand_.offset = -extent(operand_).begin;
    bytes_.resize(extent(operand_).size() * itemsize(dtype), std::byte{0xFF});  // NaN, or -1.
  }

  const Operand& operand() const { return operand_; }
  void* pointer() { return bytes_.data() + operand_.offset * itemsize(operand_.dtype); }
  int64_t size() const { return product(operand_.shape); }

  // Indices count in row-major order.
  void set(int64_t index, double value) {
    with_type(operand_.dtype, [&]<class T>(T) { element<T>(index) = static_cast<T>(value); });
  }
  std::vector<double> values() {
    std::vector<double> all(size());
    with_type(operand_.dtype, [&]<class T>(T) {
      for (int64_t i = 0; i < size(); ++i) all[i] = static_cast<double>(element<T>(i));
    });
    return all;
  }

  void fill(std::mt19937& generator, int low, int high) {
    std::uniform_int_distribution<int> uniform(low, high);
    for (int64_t i = 0; i < size(); ++i) set(i, uniform(generator));
  }

  // Counts differences in the whole buffer, where one NaN equals another.
  int64_t differences(const Array& other) const {
    return with_type(operand_.dtype, [&]<class T>(T) {
      const auto* mine = reinterpret_cast<const T*>(bytes_.data());
      const auto* theirs = reinterpret_cast<const T*>(other.bytes_.data());
      int64_t count = 0;
      for (std::size_t i = 0; i < bytes_.size() / sizeof(T); ++i) {
        count += mine[i] != theirs[i] && !(std::isnan(mine[i]) && std::isnan(theirs[i]));
      }
      return count;
    });
  }

 private:
  template <class T>
  T& element(int64_t index) {
    return static_cast<T*>(pointer())[offset_at(operand_.shape, operand_.strides, index)];
  }

  Operand operand_;
  std::vector<std::byte> bytes_;
};

struct Problem {
  int64_t m, n, k;
  Order a = Order::rows, b = Order::rows, c = Order::rows, bias = Order::one_row;
  Gemm gemm = {};
  Shape batch = {};
  Dtype dtype = float32;
  std::optional<Dtype> a_dtype = {}, b_dtype = {};
};

// A problem's arrays, with the epilogue Relu or Sub if it has one.
struct Instance {
  Problem problem;
  Array c{problem.dtype, problem.batch, problem.m, problem.n, problem.c};
  Array a{problem.a_dtype.value_or(problem.dtype), problem.batch, problem.m, problem.k, problem.a};
  Array b{problem.b_dtype.value_or(problem.dtype), problem.batch, problem.k, problem.n, problem.b};
  Array bias{problem.dtype, problem.batch, problem.m, problem.n, problem.bias};
  Array second = c;

  explicit Instance(const Problem& of) : problem(of) {
    std::mt19937 generator(problem.m + problem.k);
    for (Array* array : {&a, &b, &bias, &second}) {
      const Dtype dtype = array->operand().dtype;
      const int low = dtype == uint8 ? 0 : dtype == int8 ? -128 : -4;
      array->fill(generator, low, itemsize(dtype) == 1 ? low + 255 : 4);
    }
    if (problem.gemm.beta != 0) c.fill(generator, -4, 4);
  }

  Ref<Kernel> run() {
    std::vector arrays{&c, &a, &b};
    if (problem.gemm.has_bias) arrays.push_back(&bias);
    if (problem.gemm.epilogue == formula_of<Sub>) arrays.push_back(&second);
    std::vector<Operand> operands;
    std::vector<void*> pointers;
    for (Array* array : arrays) {
      operands.push_back(array->operand());
      pointers.push_back(array->pointer());
    }
    Ref<Kernel> kernel = cpu::prepare(problem.gemm, operands);
    kernel->run(pointers.data());
    return kernel;
  }

  Array expected() {
    const auto [m, n, k] = std::array{problem.m, problem.n, problem.k};
    const Gemm& gemm = problem.gemm;
    const std::vector<double> left = a.values(), right = b.values(), before = c.values();
    const std::vector<double> added = bias.values(), subtracted = second.values();
    Array result = c;
    for (int64_t i = 0; i < result.size(); ++i) {
      double sum = 0;
      for (int64_t term = 0; term < k; ++term) {
        sum += gemm.alpha * left[i / n * k + term] * right[(i / (m * n) * k + term) * n + i % n];
      }
      if (gemm.beta != 0) sum += gemm.beta * before[i];
      if (gemm.has_bias) sum += added[i];
      if (gemm.epilogue == formula_of<Relu> && sum < 0) sum = 0;
      if (gemm.epilogue == formula_of<Sub>) sum -= subtracted[i];
      result.set(i, sum);
    }
    return result;
  }
};

}  // namespace retape::kernel::gemm_problems
