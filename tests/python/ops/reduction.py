import retape
from ops import SPECIAL, Error, Row, flags, given, integers, real
from retape import DtypeError, ShapeError

AXES = ["", "1", "-1, keepdim=True", "dim=(0, 2)", "axis=[2, 1], keepdims=True"]

ROWS = [
    *(
        Row(f"x.{name}({axes})", real(2, 3, 19))
        for name in ["sum", "mean", "amax", "amin"]
        for axes in AXES
    ),
    *(
        Row(f"lib.{name}(x.permute(2, 0, 1), {axes})", real(2, 3, 19))
        for name in ["argmax", "argmin"]
        for axes in AXES[:3]
    ),
    *(
        Row(f"(lib.{name}(x, 0), x.{name}(dim=-1), F.{name}(x.mT, dim=1))", real(2, 3, 19))
        for name in ["softmax", "log_softmax"]
    ),
    Row("(x.sum(0), x.mean(-1), x.amax(), x.argmax(), x.softmax(0))", real()),
    Row("(x.sum(0), x.sum(1), x.mean(0), x.sum(None))", real(0, 3)),
    Row("(x.sum(), x.amax(), x.amin(), x.argmax(), x.argmin())", SPECIAL),
    Row("(x.sum(), y.sum(0), y.amax(1))", flags(9), integers(3, 4, dtype="int8")),
    Row("(x.sum(dtype=lib.float64), x.mean(0, dtype=lib.float32))", integers(3, 4)),
    Row("x.softmax(0, dtype=lib.float64)", given([1, 2], "float32")),
    Row("lib.collapse_sum_to(x, (3, 1))", real(2, 3, 4), torch="x.sum_to_size(3, 1)"),
    Row("lib.collapse_sum_like(x, x[0, 0])", real(2, 3, 4), torch="x.sum_to_size(4)"),
]

ERRORS = [
    Error(retape.IndexError, "sum: dim 2 is out of range", "x.sum(2)", real(2, 3)),
    Error(ShapeError, "twice", "x.sum((0, -2))", real(2, 3)),
    Error(DtypeError, "mean", "x.mean()", integers(3)),
    Error(TypeError, "'dim' must be", "x.sum(1.0)", real(2, 3)),
    Error(TypeError, "'keepdim' must be bool", "x.sum(0, 1)", real(2, 3)),
    Error(TypeError, "'dtype' is not supported", "x.amax(dtype=lib.float32)", real(2, 3)),
]
