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

const Family indexing{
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
