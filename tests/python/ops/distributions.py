"""Draws whose outcome is certain. The C++ tests check the distributions."""

from ops import Error, Row, given, integers, positive, real
from retape import DtypeError, ShapeError

ROWS = [
    Row("(lib.bernoulli(x), x.bernoulli(1.0), x.long().bernoulli_(x))", given([[0, 1], [1, 0]])),
    Row("x.clone().bernoulli_(0, generator=lib.Generator())", integers(3)),
    Row("(x.multinomial(1), lib.multinomial(x[0], 4, True))", given([[0, 0, 2], [5, 0, 0]])),
    Row("x.multinomial(5).sum(-1)", positive(3, 5)),
    Row("x.multinomial(2)", positive(0, 5)),
    Row("(lib.normal(x, 0.0), lib.normal(x, x * 0))", real(2, 3), smooth=False),
    Row("(lib.normal(2.0, x), lib.normal(2, 0, (3, 2), dtype=x.dtype))", given([0, 0])),
    Row("(lib.randint_like(x, 1), lib.randint_like(x, 4, 5, dtype=lib.int32))", given([1, 2])),
    Row("(x.clone().random_(3, 4), x.clone().random_(1), x.clone().random_() >= 0)", integers(9)),
]

ERRORS = [
    Error(ValueError, "bernoulli: .* 1.5", "x.bernoulli()", given([0.5, 1.5])),
    Error(ValueError, "bernoulli_: .* -1", "x.bernoulli_(-1)", real(3)),
    Error(DtypeError, "bernoulli: .*int64", "x.bernoulli()", integers(3)),
    Error(ValueError, "normal: .* -2", "lib.normal(x, x)", given([1, -2])),
    Error(ValueError, "multinomial: .* -1", "x.multinomial(1)", given([2, -1])),
    Error(ValueError, "multinomial: .* 3 samples .* 2 categories", "x.multinomial(3)", positive(2)),
    Error(ValueError, "multinomial: num_samples", "x.multinomial(0)", positive(2)),
    Error(ShapeError, r"multinomial: .*\(2, 3, 4\)", "x.multinomial(1)", positive(2, 3, 4)),
    Error(ValueError, "randint_like: low 3", "lib.randint_like(x, 3, 3)", real(2)),
]
