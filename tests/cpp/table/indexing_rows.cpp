#include "retape/nn/embedding.h"
#include "table/table.h"

namespace retape::test {
namespace {

Row gather_along(int64_t axis) {
  return {"", same_dtype, [=](auto x, auto index) { return gather(x, axis, index); },
          [=](const Array& x, const Array& index) {
            return reference::generate(index.shape, [&](Shape i) {
              i[axis] = static_cast<int64_t>(index[i]);
              return x[i];
            });
          }};
}

Row index_select_along(int64_t axis) {
  return {"", same_dtype, [=](auto x, auto index) { return index_select(x, axis, index); },
          [=](const Array& x, const Array& index) {
            Shape shape = x.shape;
            shape[axis] = index.shape[0];
            return reference::generate(shape, [&](Shape i) {
              i[axis] = static_cast<int64_t>(index[{i[axis]}]);
              return x[i];
            });
          }};
}

Array rows_of(const Array& x, const Array& index) {
  return reference::generate({index.shape[0], x.shape[1]}, [&](const Shape& i) {
    return x[{static_cast<int64_t>(index[{i[0]}]), i[1]}];
  });
}

// Element (i, j) of the source goes to row index[i][j], or to index[i], of the matrix x.
Row placing(std::string name, Function function, int index_rank, bool adds) {
  const auto placed = [=](Array x, const Array& index, const Array& source) {
    const auto width = static_cast<std::size_t>(x.shape[1]);
    for (std::size_t i = 0; i < source.values.size(); ++i) {
      const auto row =
          static_cast<std::size_t>(index.values[index.shape.size() == 1 ? i / width : i]);
      double& element = x.values[row * width + i % width];
      element = source.values[i] + (adds ? element : 0);
    }
    return x;
  };
  const auto sample = [&](int64_t rows, int64_t count, int64_t width, int64_t high) -> Sample {
    const Shape shape = index_rank == 1 ? Shape{count} : Shape{count, width};
    return {{rows, width}, {shape, indices(0, static_cast<double>(high))}, {count, width}};
  };
  return Row(std::move(name), same_dtype, std::move(function), placed)
      .on(sample(5, 7, 3, 5))
      .on(sample(5, 0, 3, 5))
      .on(sample(large[0], 300, large[1], large[0]))
      .refuses<IndexError>(sample(5, 7, 3, 50), {"out of range"});
}

// clang-format off
const Family placements{
    placing("scatter", [](auto x, auto i, auto y) { return x.scatter(0, i, y); }, 2, false),
    placing("scatter_add", [](auto x, auto i, auto y) { return x.scatter_add(0, i, y); }, 2, true),
    placing("index_add", [](auto x, auto i, auto y) { return x.index_add(0, i, y); }, 1, true),
    placing("index_put", [](auto x, auto i, auto y) { return x.index_put({i}, y); }, 1, false),
    placing("index_put_", [](auto x, auto i, auto y) { return x.clone().index_put_({i}, y, {true}); },
            1, true),
};

const Family lookups{
    Row("index", same_dtype, [](auto x, auto i) { return x.index({i, indexing::Slice()}); }, rows_of)
        .on({{5, 3}, {{7}, indices(0, 5)}})
        .refuses<IndexError>({{5, 3}, {{7}, indices(5, 6)}}, {"5"}),
    Row("embedding", same_dtype, [](auto x, auto i) { return nn::embedding(i, x); }, rows_of)
        .on({{5, 3}, {{7}, indices(0, 5)}}).on({{large, any}, {{300}, indices(0, 263)}})
        .refuses<IndexError>({{5, 3}, {{7}, indices(-1, 0)}}, {"-1"}),
    Row("one_hot", to_int64, [](auto labels) { return nn::one_hot(labels, 5); },
        [](auto labels) {
          return reference::generate({7, 5}, [&](const Shape& i) { return labels[{i[0]}] == i[1]; });
        })
        .on({{{7}, indices(0, 5)}})
        .refuses<IndexError>({{{7}, indices(5, 6)}}, {"5"}),
};
// clang-format on

const Family gathers{
    Row("gather", same_dtype)
        .with("dim=0", gather_along(0))
        .on({{5}, {{7}, indices(0, 5)}})
        .on({{5, 3}, {{7, 2}, indices(0, 5)}})
        .with("dim=1", gather_along(1))
        .on({{2, 3, 5}, {{2, 4, 5}, indices(0, 3)}})
        .on({{2, 3}, {{2, 0}, indices(0, 3)}})
        .on({{large, any}, {{large[0], 130}, indices(0, 389)}})
        .refuses<IndexError>({{2, 3}, {{2, 2}, indices(3, 4)}}, {"3"})
        .refuses<IndexError>({{2, 3}, {{2, 2}, indices(-1, 0)}}, {"-1"})
        .refuses<ShapeError>({{2, 3}, {{4, 2}, indices(0, 3)}}, {"(2, 3)", "(4, 2)"})
        .refuses<DtypeError>({{2, 3}, {2, 2}}, {"float32"}),
    Row("index_select", same_dtype)
        .with("dim=0", index_select_along(0))
        .on({{5, 3}, {{7}, indices(0, 5)}})
        .on({{5, 3}, {{0}, indices(0, 5)}})
        .on({{large, any}, {{300}, indices(0, 263)}})
        .with("dim=1", index_select_along(1))
        .on({{2, 3, 5}, {{4}, indices(0, 3)}})
        .refuses<IndexError>({{2, 3}, {{2}, indices(3, 4)}}, {"3"})
        .refuses<ShapeError>({{2, 3}, {{2, 2}, indices(0, 3)}}, {"(2, 2)"})
        .refuses<DtypeError>({{2, 3}, {2}}, {"float32"}),
};

}  // namespace
}  // namespace retape::test
