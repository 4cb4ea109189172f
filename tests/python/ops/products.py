import itertools

from ops import Error, Row, integers, real
from retape import DtypeError, ShapeError

SHAPES = [((2, 3), (3, 5)), ((3,), (3,)), ((2, 3), (3,)), ((3,), (4, 3, 5)), ((2, 0), (0, 3))]
SHAPES += [((4, 2, 3), (3, 5)), ((4, 1, 2, 3), (6, 3, 5))]


def flag_rows(transpose_a, transpose_b):
    a = real(4, 3, 2) if transpose_a else real(4, 2, 3)
    b = real(5, 3) if transpose_b else real(3, 5)
    reference = f"x{'.mT' * transpose_a} @ y{'.mT' * transpose_b}"
    for name in ["matmul", "batch_matmul"]:
        yield Row(f"lib.{name}(x, y, {transpose_a=}, {transpose_b=})", a, b, torch=reference)


ROWS = [
    *(Row("x @ y", real(*a), real(*b)) for a, b in SHAPES),
    *(row for flags in itertools.product([False, True], repeat=2) for row in flag_rows(*flags)),
    Row("(F.linear(x, y, z), F.linear(x[0, 0], y, bias=None))", real(4, 2, 3), real(5, 3), real(5)),
    Row("lib.dense(x, y, z, units=5)", real(2, 3), real(5, 3), real(5), torch="x @ y.T + z"),
    Row("lib.batch_matmul(x, y, z)", real(4, 2, 3), real(4, 5, 3), real(5), torch="x @ y.mT + z"),
    Row(
        "lib.batch_matmul(x, y, layout_a='NDHT', layout_b='NHTD', layout_out='NDTH')",
        real(2, 5, 3, 7),
        real(2, 3, 7, 4),
        torch="lib.einsum('ndhk,nhkt->ndth', x, y)",
    ),
    Row(
        "lib.matmul(x, y, out_dtype=lib.int32)",
        integers(2, 3, high=256, dtype="uint8"),
        integers(3, 5, low=-128, high=128, dtype="int8"),
        torch="x.int() @ y.int()",
    ),
]

ERRORS = [
    Error(ShapeError, r"matmul.*\(4, 3\).*\(5, 3\)", "x @ y", real(4, 3), real(5, 3)),
    Error(DtypeError, "matmul", "x @ x.float()", real(3, 3)),
    Error(TypeError, "unsupported operand", "x @ 2", real(3, 3)),
    Error(TypeError, "'weight' must be Tensor", "F.linear(x, None)", real(3, 3)),
    Error(ShapeError, "units", "lib.dense(x, x, units=2)", real(3, 3), torch=False),
]
