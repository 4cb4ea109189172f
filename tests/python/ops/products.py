import itertools
import math

from ops import Error, Row, given, integers, real
from retape import DtypeError, ShapeError

SHAPES = [((2, 3), (3, 5)), ((3,), (3,)), ((2, 3), (3,)), ((3,), (4, 3, 5)), ((2, 0), (0, 3))]
SHAPES += [((4, 2, 3), (3, 5)), ((4, 1, 2, 3), (6, 3, 5))]
# Each with the shapes of its operands.
EQUATIONS = {
    "ij,jk->ik": [(2, 3), (3, 5)],
    "ij,jk": [(2, 0), (0, 5)],
    "ji,kj": [(3, 2), (5, 3)],
    "i,i": [(5,), (5,)],
    "i,j->ji": [(2,), (3,)],
    "ij,ij->ij": [(2, 3), (1, 3)],
    "ij,jk->ki": [(2, 1), (3, 5)],
    "ij,kl->": [(2, 3), (4, 5)],
    "ii": [(3, 3)],
    "ii->i": [(3, 3)],
    "iji->ji": [(3, 2, 3)],
    "iiij,j->i": [(2, 2, 2, 3), (3,)],
    "ba": [(2, 3)],
    "aB": [(2, 3)],
    "ijk->kj": [(2, 3, 4)],
    " i j -> ": [(2, 3)],
    "": [()],
    ",i->i": [(), (3,)],
    "bhqd,bhkd->bhqk": [(2, 3, 4, 2), (2, 3, 5, 2)],
    "bhqk,bkhd->bqhd": [(2, 3, 1, 4), (2, 4, 3, 2)],
    "abcd,dbe->eca": [(2, 3, 1, 4), (4, 3, 5)],
    "...ij,...jk->...ik": [(2, 1, 2, 3), (4, 3, 2)],
    "i...,i...": [(3, 2, 1), (3, 4)],
    "...ii->...i": [(2, 3, 3)],
    "a...b->b...a": [(2, 3, 4, 5)],
    "...i->i": [(2, 3, 4)],
    "bi,oij,bj->bo": [(2, 3), (4, 3, 5), (2, 5)],
    "ij,jk,kl,l": [(2, 3), (3, 4), (4, 5), (5,)],
    "i,i,i->": [(3,), (3,), (3,)],
}


def einsum_row(equation, shapes):
    operands = ", ".join("xyzw"[: len(shapes)])
    return Row(f"lib.einsum('{equation}', {operands})", *(real(*shape) for shape in shapes))


def flag_rows(transpose_a, transpose_b):
    a = real(4, 3, 2) if transpose_a else real(4, 2, 3)
    b = real(5, 3) if transpose_b else real(3, 5)
    reference = f"x{'.mT' * transpose_a} @ y{'.mT' * transpose_b}"
    for name in ["matmul", "batch_matmul"]:
        yield Row(f"lib.{name}(x, y, {transpose_a=}, {transpose_b=})", a, b, torch=reference)


ROWS = [
    *(einsum_row(*case) for case in EQUATIONS.items()),
    Row("lib.einsum('ij,kj', [x.T, x.T])", real(2, 3)),
    Row("x = x * 1; lib.einsum('ii->i', x).zero_(); x", real(3, 3)),
    Row(
        "(lib.einsum('ij,kj', x, x), lib.einsum('ij,ij->j', y, y))",
        integers(2, 3),
        integers(2, 3, dtype="uint8"),
    ),
    Row("(x.mm(y), lib.mm(y.T, x.T), x.mv(y[:, 0]), x[0].dot(y[:, 1]))", real(2, 3), real(3, 5)),
    Row("(x.mm(y), x.mv(y[:, 0]), x[0].dot(y[:, 1]), x[0].outer(x[1]))", real(2, 0), real(0, 5)),
    Row("(x.bmm(y), lib.bmm(y.mT, x.mT), x[:0].bmm(y[:0]))", real(4, 2, 3), real(4, 3, 5)),
    Row("(x.outer(y), lib.outer(y, x), y.outer(y))", real(3), integers(5)),
    Row("(x.mm(x.T), x[0].dot(x[1]), x[0, :2].addmm(x, x.T, beta=2, alpha=3))", integers(2, 3)),
    *(
        Row(f"lib.addmm(x, y, z{options})", real(*shape), real(2, 3), real(3, 5))
        for shape in [(), (5,), (2, 1), (2, 5)]
        for options in ["", ", beta=0.5, alpha=-2", ", beta=0"]
    ),
    Row("x.addmm(y, y, beta=0)", given([math.nan, math.inf]), real(2, 2)),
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
    Error(DtypeError, r"float64 by float32.*\.float\(\)", "F.linear(x, x.float())", real(2, 3)),
    Error(ValueError, "einsum: .* 2 operands, not 1", "lib.einsum('i,j', x)", real(3)),
    Error(ValueError, r"einsum: 'i\.'", "lib.einsum('i.', x)", real(3)),
    Error(ValueError, "einsum: 'i->i'", "lib.einsum('i->i->i', x)", real(3)),
    Error(ValueError, "einsum: .*'j'", "lib.einsum('i->j', x)", real(3)),
    Error(ValueError, "einsum: .*'i'", "lib.einsum('i->ii', x)", real(3)),
    Error(ValueError, "einsum: .* 64", "lib.einsum(',' * 99, [x] * 100)", real(), torch=False),
    Error(ShapeError, r"einsum: 'ij' .*\(3,\)", "lib.einsum('ij', x)", real(3)),
    Error(ShapeError, r"einsum: 'j' has size 2", "lib.einsum('ij,jk', x, x)", real(2, 3)),
    Error(ShapeError, r"einsum: 'i' has size 3", "lib.einsum('ii', x)", real(1, 3)),
    Error(ShapeError, r"mm: .*\(3,\)", "x.mm(x)", real(3)),
    Error(ShapeError, r"bmm: .*\(1, 3, 3\)", "x.bmm(x[:1])", real(2, 3, 3)),
    Error(ShapeError, r"dot: .*\(2,\)", "x.dot(x[1:])", real(3)),
    Error(ShapeError, r"addmm: .*\(2,\)", "y.addmm(x, x)", real(3, 3), real(2)),
    Error(ShapeError, r"matmul.*\(4, 3\).*\(5, 3\)", "x @ y", real(4, 3), real(5, 3)),
    Error(DtypeError, "matmul", "x @ x.float()", real(3, 3)),
    Error(TypeError, "unsupported operand", "x @ 2", real(3, 3)),
    Error(TypeError, "'weight' must be Tensor", "F.linear(x, None)", real(3, 3)),
    Error(ShapeError, "units", "lib.dense(x, x, units=2)", real(3, 3), torch=False),
]
