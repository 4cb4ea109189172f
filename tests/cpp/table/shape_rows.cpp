#include <algorithm>

#include "retape/nn/padding.h"
#include "table/table.h"

namespace retape::test {
namespace {

Reference reshaped_to(const Shape& shape) {
  return [=](const Array& x) { return reference::reshape(x, shape); };
}

Reference unchanged() {
  return [](const Array& x) { return x; };
}

Reference sliced(int64_t dim, int64_t start, int64_t end, int64_t step = 1) {
  return [=](const Array& x) { return reference::slice(x, dim, start, end, step); };
}

Reference selected(int64_t axis, int64_t index) {
  return [=](const Array& x) {
    Array result = reference::slice(x, axis, index, index + 1);
    result.shape.erase(axis);
    return result;
  };
}

// Of a contiguous vector.
Row window(const Shape& shape, const Strides& strides, int64_t offset) {
  return {"", same_dtype,
          [=](const Tensor& x) { return as_strided(x.clone(), shape, strides, offset); },
          [=](const Array& x) {
            return reference::generate(shape, [&](const Shape& i) {
              return x[{offset + i[0] * strides[0] + i[1] * strides[1]}];
            });
          }};
}

// An op on a (3, 5) matrix, with a result of `shape`. Its element (i, j) is that of the matrix at
// `source(i, j)`, or zero if that lies outside.
Row picking(std::string name, Function function, const Shape& shape,
            Shape (*source)(int i, int j)) {
  const auto picked = [=](const Array& x) {
    return reference::generate(shape, [&](const Shape& index) {
      const Shape from = source(static_cast<int>(index[0]), static_cast<int>(index.back()));
      return from[0] >= 0 && from[0] < 3 && from[1] >= 0 && from[1] < 5 ? x[from] : 0;
    });
  };
  return Row(std::move(name), same_dtype, std::move(function), picked).on({{3, 5}});
}

Function padded(nn::PadMode mode) {
  return [=](const Tensor& x) { return nn::pad(x, {2, 1}, {mode}); };
}

// clang-format off
const Family rearrangements{
    picking("movedim", [](auto x) { return x.movedim(0, -1); }, {5, 3},
            [](int i, int j) { return Shape{j, i}; }),
    picking("broadcast_to", [](auto x) { return x[1].broadcast_to({2, 5}); }, {2, 5},
            [](int, int j) { return Shape{1, j}; }),
    picking("meshgrid", [](auto x) { return meshgrid({x[0], x.t()[1]})[0]; }, {5, 3},
            [](int i, int) { return Shape{0, i}; }),
    picking("split", [](auto x) { return x.split(2, 1)[1]; }, {3, 2},
            [](int i, int j) { return Shape{i, j + 2}; }),
    picking("chunk", [](auto x) { return x.chunk(2, -1)[1]; }, {3, 2},
            [](int i, int j) { return Shape{i, j + 3}; }),
    picking("unbind", [](auto x) { return x.unbind(1)[3]; }, {3},
            [](int i, int) { return Shape{i, 3}; }),
    picking("cat", [](auto x) { return cat({x, x.slice(1, 0, 2)}, 1); }, {3, 7},
            [](int i, int j) { return Shape{i, j % 5}; }),
    picking("stack", [](auto x) { return stack({x[2], x[1]}, -1); }, {5, 2},
            [](int i, int j) { return Shape{2 - j, i}; }),
    picking("repeat", [](auto x) { return x.repeat({2, 2}); }, {6, 10},
            [](int i, int j) { return Shape{i % 3, j % 5}; }),
    picking("repeat_interleave", [](auto x) { return x.repeat_interleave(2, 1); }, {3, 10},
            [](int i, int j) { return Shape{i, j / 2}; }),
    picking("flip", [](auto x) { return x.flip({0, 1}); }, {3, 5},
            [](int i, int j) { return Shape{2 - i, 4 - j}; }),
    picking("roll", [](auto x) { return x.roll({1, -2}, {0, 1}); }, {3, 5},
            [](int i, int j) { return Shape{(i + 2) % 3, (j + 2) % 5}; }),
    picking("tril", [](auto x) { return x.tril(1); }, {3, 5},
            [](int i, int j) { return Shape{i, j <= i + 1 ? j : -1}; }),
    picking("triu", [](auto x) { return x.triu(); }, {3, 5},
            [](int i, int j) { return Shape{i, j >= i ? j : -1}; }),
    picking("diagonal", [](auto x) { return x.diagonal(1); }, {3},
            [](int i, int) { return Shape{i, i + 1}; }),
    picking("diag", [](auto x) { return x[2].diag(); }, {5, 5},
            [](int i, int j) { return Shape{2, i == j ? j : -1}; }),
    picking("diag_embed", [](auto x) { return diag_embed(x[0], 1); }, {6, 6},
            [](int i, int j) { return Shape{0, j == i + 1 ? i : -1}; }),
    picking("pad", padded(nn::PadMode::constant), {3, 8},
            [](int i, int j) { return Shape{i, j - 2}; })
        .with("reflect", picking("", padded(nn::PadMode::reflect), {3, 8},
            [](int i, int j) { return Shape{i, j < 7 ? std::abs(j - 2) : 3}; }))
        .with("replicate", picking("", padded(nn::PadMode::replicate), {3, 8},
            [](int i, int j) { return Shape{i, std::clamp(j - 2, 0, 4)}; }))
        .with("circular", picking("", padded(nn::PadMode::circular), {3, 8},
            [](int i, int j) { return Shape{i, (j + 3) % 5}; })),
    Row("unflatten", same_dtype, [](auto x) { return x.unflatten(1, {2, -1}); },
        reshaped_to({-1, 2, 3}))
        .on({{5, 6}})
        .refuses<ShapeError>({{5, 7}}, {"(2, -1)"}),
    Row("trace", accumulated, trace,
        [](auto x) { return Array{{}, {x[{0, 0}] + x[{1, 1}] + x[{2, 2}]}}; })
        .on({{3, 5}}),
};

const Family reshapes{
    Row("reshape", same_dtype)
        .with("(6, -1)", [](auto x) { return reshape(x, {6, -1}); }, reshaped_to({6, -1}))
        .on({{2, 3, 5}}).on({{4, 3}}).on({{0, 3}}).on({{264, 389}})
        .refuses<ShapeError>({{5, 7}}, {"(5, 7)", "(6, -1)"})
        .with("()", [](auto x) { return reshape(x, {}); }, reshaped_to({}))
        .on({{1, 1}}).on({scalar}),
    Row("view", same_dtype, [](auto x) { return x.contiguous().view({-1, 5}); },
        reshaped_to({-1, 5}))
        .on({{2, 3, 5}})
        .refuses<ShapeError>({{2, 3}}, {"(2, 3)"}),
    Row("flatten", same_dtype, [](auto x) { return flatten(x); }, reshaped_to({-1}))
        .on({scalar}).on({{2, 3, 5}}).on({{2, 0}})
        .with("1, 2", [](auto x) { return flatten(x, 1, 2); }, reshaped_to({2, 12, 2}))
        .on({{2, 3, 4, 2}})
        .refuses<IndexError>({{2, 3}}, {"dim 2"}),
    Row("squeeze", same_dtype, [](auto x) { return squeeze(x); }, reshaped_to({3, 5}))
        .on({{1, 3, 1, 5}})
        .needs_sizes()
        .with("1, -1", [](auto x) { return squeeze(x, {1, -1}); }, reshaped_to({1, 3, 5}))
        .on({{1, 1, 3, 5}}).on({{1, 3, 5, 1}})
        .refuses<IndexError>({{3}}, {"dim 1"}),
    Row("unsqueeze", same_dtype, [](auto x) { return unsqueeze(x, -1); }, reshaped_to({-1, 1}))
        .on({{5}}).on({{0}})
        .with("2", [](auto x) { return unsqueeze(x, 2); }, reshaped_to({2, 3, 1, 5}))
        .on({{2, 3, 5}})
        .refuses<IndexError>({{3}}, {"dim 2"}),
};

const Family permutations{
    Row("permute", same_dtype, [](auto x) { return permute(x, {2, 0, -2}); },
        [](auto x) { return reference::permute(x, {2, 0, 1}); })
        .on({{2, 3, 5}}).on({{2, 0, 5}})
        .refuses<ShapeError>({{2, 3, 4, 5}}, {"(2, 0, -2)"}),
    Row("transpose", same_dtype, [](auto x) { return transpose(x, -1, 1); },
        [](auto x) { return reference::transpose(x, 1, -1); })
        .on({{2, 3, 5}}).on({{3, 5}})
        .refuses<IndexError>({{3}}, {"dim 1"}),
    Row("t", same_dtype, t,
        [](auto x) { return x.shape.size() < 2 ? x : reference::transpose(x); })
        .on({scalar}).on({{5}}).on({{3, 5}})
        .refuses<ShapeError>({{2, 3, 4}}, {"(2, 3, 4)"}),
    Row("expand", same_dtype, [](auto x) { return x.expand({2, -1, 5}); },
        [](auto x) { return reference::broadcast_to(x, {2, x.shape[0], 5}); })
        .on({{3, 1}}).on({{3, 5}}).on({{0, 1}})
        .refuses<ShapeError>({{3, 4}}, {"(3, 4)"}),
};

const Family parts{
    Row("slice", same_dtype, [](auto x) { return x.slice(1, 1, -1, 2); }, sliced(1, 1, 6, 2))
        .on({{3, 7, 2}}).on({{0, 7}})
        .refuses<IndexError>({{7}}, {"dim 1"})
        .with("past the end", [](auto x) { return x.slice(0, -3, 100); }, sliced(0, 2, 5))
        .on({{5, 3}})
        .with("empty", [](auto x) { return x.slice(-1, 4, 2); }, sliced(-1, 0, 0))
        .on({{3, 5}}),
    Row("narrow", same_dtype, [](auto x) { return narrow(x, -1, 1, 3); }, sliced(-1, 1, 4))
        .on({{2, 5}}).on({{4}})
        .refuses<IndexError>({{2, 3}}, {"3"}),
    Row("select", same_dtype, [](auto x) { return select(x, 1, -2); }, selected(1, 1))
        .on({{2, 3, 5}})
        .refuses<IndexError>({{2, 1}}, {"-2"})
        .with("0", [](auto x) { return x[4]; }, selected(0, 4))
        .on({{5}}).on({{5, 0}})
        .refuses<IndexError>({{4}}, {"4"}),
    Row("as_strided", same_dtype)
        .with("overlapping", window({4, 3}, {2, 1}, 1).on({{11}}))
        .with("backwards", window({2, 3}, {-1, -3}, 9).on({{11}}))
        .with("repeating", window({2, 3}, {0, 2}, 3).on({{11}}))
        .refuses<ShapeError>({{7}}, {"(2, 3)"}),
};

const Family copies{
    unary("clone", same_dtype, clone, [](double x) { return x; }),
    Row("contiguous", same_dtype, [](auto x) { return x.contiguous(); }, unchanged())
        .on({{2, 3, 5}}).on({{large, any}}),
    unary("to", [](Dtype) { return std::optional(float64); },
          [](auto x) { return x.to(float64); }, [](double x) { return x; }),
};
// clang-format on

}  // namespace
}  // namespace retape::test
