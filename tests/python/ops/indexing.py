import retape
from ops import Error, Row, flags, integers, real

BASIC = ["1", "-1, 2, 3", "np.int32(1), 1:", ":, ::2", "..., -2:", "None, 0, ..., None", "()"]
BASIC += ["...", "5:", ":, 2:1", "-99:99", "0, :, 1:9:2"]
ARRAYS = ["[1, 0, 1]", ":, [-1, 0]", "0, :, y", "..., y[0]", "None, :, y[0, 0]", "[]"]
ARRAYS += ["np.array([1, 1])"]

ROWS = [
    *(Row(f"x[{index}]", real(2, 3, 4)) for index in BASIC),
    *(Row(f"x = x * 1; x[{index}] = y; x", real(2, 3, 4), real()) for index in BASIC),
    *(Row(f"x[{index}]", real(2, 3, 4), integers(2, 5, low=-3, high=3)) for index in ARRAYS),
    Row("x = x * 1; x[0] = 5; x[1] = y; x[:, 0] += y[0, 0]; x", real(2, 3), real(1, 3)),
    Row("x = x * 1; x[y] = 5; x", real(7, 3), integers(), replayable=False),
    Row("tuple(x)", real(2, 3)),
    Row("x.gather(1, y)", real(2, 5), integers(2, 7)),
    Row("lib.index_select(x, -1, y)", real(2, 5), integers(7)),
]

ERRORS = [
    Error(retape.IndexError, "2", "x[2]", real(2, 3)),
    Error(retape.IndexError, r"3 indices for the shape \(2, 3\)", "x[0, 0, 0]", real(2, 3)),
    Error(retape.IndexError, "1 indices", "x[0]", real()),
    Error(retape.IndexError, "float", "x[0.5]", real(2, 3)),
    Error(retape.IndexError, "float", "x[x]", real(2)),
    Error(retape.IndexError, "range", "x[[2]]", real(2, 3)),
    Error(retape.IndexError, "range", "x[[-3]]", real(2, 3)),
    Error(retape.IndexError, "range", "x.gather(0, y)", real(2), integers(3, low=2)),
    Error(retape.ValueError, "step", "x[::-1]", real(2, 3)),
    Error(retape.ShapeError, r"\(4,\)", "x[0] = y; x", real(2, 3), real(4)),
    Error(TypeError, "NoneType", "x[0] = None; x", real(2, 3)),
    Error(TypeError, "deleted", "del x[0]; x", real(2, 3)),
    # Indexing that retape lacks is refused, and never read another way.
    Error(retape.IndexError, "bool", "x[y]", real(2), flags(2), torch=False),
    Error(retape.IndexError, "bool", "x[True]", real(2), torch=False),
    Error(retape.IndexError, "only one tensor", "x[[0], [1]]", real(2, 3), torch=False),
    Error(retape.IndexError, "assignment", "x[[0]] = 1; x", real(2, 3), torch=False),
]
