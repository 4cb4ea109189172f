#include "core/fail.h"
#include "table/table.h"

namespace retape::test {
namespace {

std::optional<Dtype> product_dtype(Dtype dtype) {
  if (dtype == uint8) return std::nullopt;  // It pairs with int8 only.
  return dtype == int8 ? int32 : dtype;
}

Array flagged(const Array& x, bool flag) { return flag ? reference::transpose(x) : x; }

// The operand that has `shape` once the flag has swapped its last two axes.
Input stored(Shape shape, bool flag) {
  if (flag) std::swap(shape[shape.size() - 2], shape.back());
  return {shape, any};
}

// A form for each of the four pairs of flags.
Row with_all_flags(std::string name, Tensor (*op)(const Tensor&, const Tensor&, bool, bool)) {
  const std::pair<Shape, Shape> shapes[] = {
      {{4, 3}, {3, 5}},    {{1, 3}, {3, 1}},    {{4, 1}, {1, 5}},           {{2, 4, 3}, {2, 3, 5}},
      {{2, 4, 3}, {3, 5}}, {{4, 3}, {2, 3, 5}}, {{2, 1, 2, 3}, {4, 3, 5}},  {{4, 0}, {0, 5}},
      {{0, 3}, {3, 5}},    {{0, 4, 3}, {3, 5}}, {{3, 19, 37}, {3, 37, 21}}, {{67, 130}, {130, 101}},
  };
  Row row(std::move(name), product_dtype);
  for (const bool flag_a : {false, true}) {
    for (const bool flag_b : {false, true}) {
      row.with(
          message(flag_a ? 'T' : 'N', flag_b ? 'T' : 'N'),
          [=](auto a, auto b) { return op(a, b, flag_a, flag_b); },
          [=](auto a, auto b) {
            return reference::matmul(flagged(a, flag_a), flagged(b, flag_b));
          });
      for (const auto& [a, b] : shapes) row.on({stored(a, flag_a), stored(b, flag_b)});
      row.refuses<ShapeError>({{4, 3}, {5, 7}}, {"(4, 3)", "(5, 7)"})
          .refuses<ShapeError>({{2, 3, 3}, {4, 3, 3}}, {"(2, 3, 3)", "(4, 3, 3)"})
          .refuses<ShapeError>({scalar, {3, 3}}, {"()"})
          .refuses<DtypeError>({{3, 3}, {{3, 3}, only(float64)}}, {"float32", "float64"});
    }
  }
  return row;
}

Array by_transpose(const Array& a, const Array& b) {
  return reference::matmul(a, reference::transpose(b));
}

Array by_transpose_plus(const Array& a, const Array& b, const Array& bias) {
  return reference::add(by_transpose(a, b), bias);
}

Tensor flagged_matmul(const Tensor& a, const Tensor& b, bool flag_a, bool flag_b) {
  return matmul(a, b, {.transpose_a = flag_a, .transpose_b = flag_b});
}

Tensor flagged_batch_matmul(const Tensor& a, const Tensor& b, bool flag_a, bool flag_b) {
  return batch_matmul(a, b, {}, {.transpose_a = flag_a, .transpose_b = flag_b});
}

Tensor with_layouts(const Tensor& a, const Tensor& b, const Tensor& bias) {
  return batch_matmul(a, b, bias, {.layout_a = "NDHT", .layout_b = "NHTD", .layout_out = "NDTH"});
}

Array with_permutations(const Array& a, const Array& b, const Array& bias) {
  const Array product = reference::matmul(reference::transpose(a, 1, 2), b);
  return reference::permute(reference::add(product, bias), {0, 2, 3, 1});
}

Array outer_product(const Array& a, const Array& b) {
  return reference::map(std::multiplies(), {reference::reshape(a, {-1, 1}), b});
}

Array scaled_sum(const Array& input, const Array& a, const Array& b) {
  return reference::map([](double x, double y) { return 2 * x + 3 * y; },
                        {input, reference::matmul(a, b)});
}

// clang-format off
const Family built_on_products{
    Row("mm", product_dtype, mm, reference::matmul).on({{4, 3}, {3, 5}})
        .refuses<ShapeError>({{4, 3}, {3}}, {"(4, 3)", "(3,)"}),
    Row("bmm", product_dtype, bmm, reference::matmul).on({{2, 4, 3}, {2, 3, 5}})
        .refuses<ShapeError>({{2, 4, 3}, {1, 3, 5}}, {"(1, 3, 5)"}),
    Row("mv", product_dtype, mv, reference::matmul).on({{4, 3}, {3}}),
    Row("dot", product_dtype, dot, reference::matmul).on({{3}, {3}}).on({{0}, {0}}),
    Row("outer", same_dtype, outer, outer_product).on({{3}, {5}}),
    Row("addmm", product_dtype, [](auto x, auto a, auto b) { return x.addmm(a, b, {2, 3}); },
        scaled_sum)
        .on({{5}, {4, 3}, {3, 5}}).on({{4, 5}, {4, 3}, {3, 5}}),
    Row("einsum", same_dtype, [](auto a, auto b) { return einsum("...ik,...jk", {a, b}); },
        by_transpose)
        .on({{4, 3}, {5, 3}}).on({{2, 4, 3}, {1, 5, 3}}).on({{3, 19, 37}, {21, 37}})
        .refuses<ShapeError>({{4, 3}, {3, 5}}, {"'k'", "(3, 5)"}),
};

const Family products{
    with_all_flags("matmul", flagged_matmul)
        .with("vectors", [](auto a, auto b) { return matmul(a, b); }, reference::matmul)
        .on({{3}, {3}}).on({{0}, {0}}).on({{4, 3}, {3}}).on({{3}, {3, 5}}).on({{2, 4, 3}, {3}})
        .on({{3}, {2, 3, 5}}).on({{large, any}, {large[1]}}).on({{large[0]}, {large, any}})
        .refuses<ShapeError>({{3}, {4}}, {"(3,)", "(4,)"}),
    Row("dense", product_dtype, [](auto x, auto weight) { return dense(x, weight); }, by_transpose)
        .on({{3}, {5, 3}}).on({{2, 4, 3}, {5, 3}})
        .refuses<ShapeError>({{4, 3}, {3, 5}}, {"(4, 3)", "(3, 5)"})
        .refuses<ShapeError>({{4, 3}, {2, 5, 3}}, {"(2, 5, 3)"})
        .with("bias", [](auto x, auto weight, auto bias) { return dense(x, weight, bias); },
              by_transpose_plus)
        .on({{3}, {5, 3}, {5}}).on({{4, 3}, {5, 3}, {5}}).on({{4, 3}, {5, 3}, scalar})
        .on({{2, 4, 3}, {5, 3}, {5}}).on({{2, 4, 3}, {5, 3}, {4, 1}}).on({{0, 3}, {5, 3}, {5}})
        .on({{4, 0}, {5, 0}, {5}}).on({{67, 130}, {101, 130}, {101}})
        .refuses<ShapeError>({{4, 3}, {5, 3}, {4}}, {"(4,)"}),
    with_all_flags("batch_matmul", flagged_batch_matmul)
        .refuses<ShapeError>({{3}, {3, 3}}, {"(3,)"})
        .with("bias", [](auto a, auto b, auto bias) { return batch_matmul(a, b, bias); },
              by_transpose_plus)
        .on({{2, 4, 3}, {2, 5, 3}, {5}}).on({{2, 4, 3}, {5, 3}, {2, 1, 5}})
        .on({{4, 3}, {2, 5, 3}, {2, 4, 5}})
        .with("layouts", with_layouts, with_permutations)
        .on({{2, 3, 2, 4}, {1, 2, 4, 5}, {2, 1, 5}}).on({{2, 19, 3, 37}, {2, 3, 37, 21}, {21}}),
};
// clang-format on

}  // namespace
}  // namespace retape::test
