import retape
from ops import SPECIAL, Error, Row, fixed, flags, given, integers, real, shuffled

BASIC = ["1", "-1, 2, 3", "np.int32(1), 1:", ":, ::2", "..., -2:", "None, 0, ..., None", "()"]
BASIC += ["...", "5:", ":, 2:1", "-99:99", "0, :, 1:9:2"]
ARRAYS = ["[1, 0, 1]", ":, [-1, 0]", "0, :, y", "..., y[0]", "None, :, y[0, 0]", "[]"]
ARRAYS += ["np.array([1, 1])", "[0, 1], [2, 0]", ":, y, y[0]", "[[1], [0]], :, [3, 0, 0]"]
ARRAYS += ["1, y, ::2", "[1], None, y", "..., y[:, :1], y[0]", "range(2), y[:, 0], -1"]
# No place is named twice, since then PyTorch doesn't say which value wins.
DISTINCT = ["[1, 0]", ":, y", "0, y[1:], 1:", "[[1], [0]], :, y", ":, y, y", "[], 1"]
# y is (2, 3), and z is (4).
MASKS = ["y", "y[:, 0]", "..., z", "y, 1:", ":, y[0], None", "y, [1]", "0, :, z", "True", "False"]
MASKS += ["[True, False]", "np.array([False, False])", "x > 0"]
MASKED = real(2, 3, 4), given([[1, 0, 1], [0, 0, 1]], "bool"), given([0, 1, 1, 0], "bool")


def mask_rows(index):
    yield Row(f"x[{index}]", *MASKED, replayable=False)
    yield Row(f"x = x * 1; x[{index}] *= x[{index}]; x", *MASKED, replayable=False)


def along_axis_rows(dim):
    distinct = "y" if dim else "y.T"
    yield Row(f"(x.gather({dim}, y), lib.gather(x.T, {dim}, y[:1]))", real(5, 6), integers(4, 3))
    yield Row(f"x.index_select({dim}, y.int())", real(5, 6), integers(7))
    for target, suffix in [("x", ""), ("(x * 1)", "_"), ("(x * 1).T", "_")]:
        scatter = f"{target}.scatter{suffix}({dim}, {distinct}"
        source = "z" if dim else "z.T"
        yield Row(
            f"({scatter}, {source}), {scatter}, 2.5))", real(5, 5), shuffled(3, 5), real(3, 5)
        )
        yield Row(
            f"{target}.scatter_add{suffix}({dim}, y, z)", real(5, 5), integers(4, 3), real(4, 3)
        )
        yield Row(
            f"{target}.index_add{suffix}({dim}, y, z, alpha=2)", real(5, 5), integers(5), real(5, 5)
        )


ROWS = [
    *(Row(f"x[{index}]", real(2, 3, 4)) for index in BASIC),
    *(Row(f"x = x * 1; x[{index}] = y; x", real(2, 3, 4), real()) for index in BASIC),
    *(Row(f"x[{index}]", real(2, 3, 4), integers(2, 5, low=-3, high=3)) for index in ARRAYS),
    Row("x = x * 1; x[0] = 5; x[1] = y; x[:, 0] += y[0, 0]; x", real(2, 3), real(1, 3)),
    Row("x = x * 1; x[y] = 5; x", real(7, 3), integers()),
    *(
        Row(f"x = x * 1; x[{index}] = x[{index}] ** 2 * z; x", real(2, 3, 4), shuffled(3), real())
        for index in DISTINCT
    ),
    *(row for index in MASKS for row in mask_rows(index)),
    *(row for dim in [0, -1] for row in along_axis_rows(dim)),
    Row("x = x * 1; x[x > 0] = 2; x[y] = z; x", real(2, 3), flags(2), real(3)),
    Row("x = x * 1; x.mT[1:, y, y] = z; x", real(3, 3, 3), shuffled(3), real(3)),
    Row("(x[::-1], x[:, 3:0:-2])", real(2, 5), torch="(x.flip(0), x[:, [3, 1]])"),
    Row("(x.T[y, y], x[::2, 1:][y // 2, y])", fixed(real(5, 6)), integers(9)),
    Row(
        "(x[y], x.gather(0, y), x.index_add(0, y, x), x.scatter_add(0, y, x))",
        integers(5, dtype="int8"),
        integers(5),
    ),
    Row("x.index_put((y, y.flip(0)), z, accumulate=True)", real(5, 5), integers(9), real(9)),
    Row("(x * 1).index_put_((y,), z)", real(5, 2), shuffled(5), real(2)),
    Row(
        "(x.gather(0, y), x.index_select(-1, y), x.scatter(0, y, x * 2))", real(), integers(high=1)
    ),
    Row(
        "(x[y], x.gather(1, y[None]), x.index_select(1, y), x.index_add(0, y, x[:0]))",
        real(2, 3),
        integers(0),
    ),
    *(
        Row("(x.nonzero(), *lib.nonzero(x, as_tuple=True), *lib.where(x > 0))", x, replayable=False)
        for x in [flags(3, 5, 7), flags(), flags(0, 3), SPECIAL]
    ),
    Row("x.masked_select(y)", real(2, 3), flags(3), replayable=False),
    Row(
        "(F.embedding(y, x), F.embedding(y.T.int(), x), F.embedding(y[0, 0], x))",
        real(5, 3),
        integers(2, 7),
    ),
    Row("F.embedding(y, x, padding_idx=-2)", real(5, 3), integers(19), smooth=False),
    Row("F.embedding(y, x)", real(5, 3), integers(0, 2)),
    Row("(F.one_hot(x, 7), F.one_hot(x[0, 0], 5), F.one_hot(x[:0], 2))", integers(2, 3)),
    Row("F.one_hot(x)", integers(2, 3), replayable=False),
    Row("tuple(x)", real(2, 3)),
    Row("x.gather(1, y)", real(2, 5), integers(2, 7)),
    Row("lib.index_select(x, -1, y)", real(2, 5), integers(7)),
]

ERRORS = [
    Error(retape.IndexError, "2", "x[2]", real(2, 3)),
    Error(retape.IndexError, r"too many indices: 3 .* \(2, 3\)", "x[0, 0, 0]", real(2, 3)),
    Error(retape.IndexError, "too many indices: 1", "x[0]", real()),
    Error(retape.IndexError, "float", "x[0.5]", real(2, 3)),
    Error(retape.IndexError, "float", "x[x]", real(2)),
    Error(retape.IndexError, "range", "x[[2]]", real(2, 3)),
    Error(retape.IndexError, "range", "x[[-3]]", real(2, 3)),
    Error(retape.IndexError, "range", "x.gather(0, y)", real(2), integers(3, low=2)),
    Error(retape.ValueError, "step", "x[::0]", real(2, 3)),
    Error(retape.ShapeError, r"\(4,\)", "x[0] = y; x", real(2, 3), real(4)),
    Error(TypeError, "NoneType", "x[0] = None; x", real(2, 3)),
    Error(TypeError, "deleted", "del x[0]; x", real(2, 3)),
    Error(retape.IndexError, "range", "x[[0], [3]]", real(2, 3)),
    Error(retape.IndexError, "range", "x[[2]] = 1; x", real(2, 3)),
    Error(retape.IndexError, "broadcast", "x[[0, 1], [0, 1, 2]]", real(2, 3)),
    Error(retape.IndexError, r"\(3,\)", "x[y] = 0; x", real(2, 3), flags(3)),
    Error(retape.ShapeError, r"\(2,\)", "x[[0]] = y; x", real(2, 3), real(2)),
    Error(retape.IndexError, "scatter: .* 2", "x.scatter(0, y, 1)", real(2), given([2], "int64")),
    Error(
        retape.IndexError, "index_add: .* -1", "x.index_add(0, y, x)", real(1), given([-1], "int64")
    ),
    Error(
        retape.IndexError,
        "index_select: .* 2",
        "x.index_select(0, y)",
        real(2),
        given([2], "int64"),
    ),
    Error(
        retape.IndexError, "embedding: .* 2", "F.embedding(y, x)", real(2, 3), given([2], "int64")
    ),
    Error(retape.IndexError, "one_hot: .* 2", "F.one_hot(x, 2)", given([2], "int64")),
    Error(retape.DtypeError, "scatter_add: ", "x.scatter_add(0, y, y)", real(5), integers(5)),
    Error(retape.DtypeError, "embedding: ", "F.embedding(x, x)", real(2, 3)),
]
