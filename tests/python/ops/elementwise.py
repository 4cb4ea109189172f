import itertools

from ops import SPECIAL, Error, Row, flags, given, integers, positive, real
from retape import DtypeError, ShapeError

UNARY = {
    **dict.fromkeys(["neg", "abs", "sign", "square", "exp", "tanh", "sigmoid", "relu"], real),
    **dict.fromkeys(["sqrt", "log"], positive),
}
BINARY = {
    **dict.fromkeys(["add", "sub", "mul", "maximum", "minimum"], real),
    **dict.fromkeys(["div", "pow"], positive),
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
DTYPES = ["bool", "uint8", "int8", "int32", "int64", "float32"]


def unary_rows(name, domain):
    yield Row(f"lib.{name}(x)", domain(2, 37))
    yield Row(f"x.T[::2].{name}()", domain(3, 5))
    yield Row(f"(x * 1).{name}_()", domain(3))
    yield Row(f"x.{name}()", domain())
    yield Row(f"x.{name}()", domain(0, 3))
    yield Row(f"x.{name}()", integers(4, low=1))
    yield Row(f"x.{name}()", SPECIAL)


def binary_rows(name, domain):
    yield Row(f"lib.{name}(x, y)", domain(2, 37), domain(2, 37))
    yield Row(f"x.{name}(y.T)", domain(2, 1, 3), domain(3, 4))
    yield Row(f"x.{name}(y)", domain(), domain(0, 2))
    yield Row(f"x.{name}(y)", integers(4, low=1), integers(4, low=1))
    yield Row(f"x[:, None].{name}(x)", SPECIAL)


def operator_rows(symbol):
    yield Row(f"x {symbol} y", positive(2, 1), positive(3))
    yield Row(f"(x {symbol} 2, 2.5 {symbol} x, np.float64(3) {symbol} x)", positive(3))
    yield Row(f"(x {symbol} 2, x {symbol} 0.5, x {symbol} np.int32(2))", integers(3, low=1))
    yield Row(f"x = x * 1; x {symbol}= 2; x = x * 1; x {symbol}= y; x", positive(2, 3), positive(3))


def promotion_rows():
    for a, b in itertools.combinations(DTYPES, 2):
        # PyTorch gives int16 for uint8 with int8. We have no int16, and give int32.
        widen = "x = x.int(); " * ((a, b) == ("uint8", "int8"))
        inputs = integers(3, dtype=a), integers(3, dtype=b)
        yield Row("(x + y, x < y)", *inputs, torch=f"{widen}(x + y, x < y)")
        yield Row("(y * x[0], x * y[0])", *inputs)
    for dtype in DTYPES:
        yield Row("(x + True, x * 2, x + 2.5, x / 2)", integers(3, dtype=dtype))


ROWS = [
    *(row for name, domain in UNARY.items() for row in unary_rows(name, domain)),
    *(row for name, domain in BINARY.items() for row in binary_rows(name, domain)),
    *(row for symbol in ["+", "-", "*", "/", "**"] for row in operator_rows(symbol)),
    *(
        Row(f"(x[:, None] {symbol} x, 1 {symbol} x, x.{name}(0), x.clone().{name}_(1))", SPECIAL)
        for name, symbol in COMPARISONS.items()
    ),
    *promotion_rows(),
    Row("(-x, +x, abs(x))", real(3)),
    Row("(lib.add(x, other=y, alpha=2), x.sub(y, alpha=0.5))", real(3), real(3)),
    Row("(x * 1).add_(y, alpha=3).mul_(y).sub_(1).div_(2)", real(3), real(3)),
    Row("x = x * 1; x.mul_(x).pow_(x)", positive(3), torch="(x * x) ** (x * x)"),
    Row(
        "(lib.where(z, x, y), lib.where(z, x, 2), x.where(z, y))", real(2, 3), real(3), flags(2, 1)
    ),
    Row("(x.int(), x.long(), x.bool(), x.float(), x.char())", given([0, 1.7, -2.7])),
    Row("(x.to(lib.float64), x.type_as(y), x.to(y), x.to('cpu', lib.int8))", flags(3), real(2)),
]

ERRORS = [
    Error(ShapeError, r"add.*\(2, 3\).*\(4,\)", "x + y", real(2, 3), real(4)),
    Error(ShapeError, "add_", "x.add_(y)", real(3), real(2, 3)),
    Error(ShapeError, "pow_", "x.pow_(y)", real(3), real(2, 3)),
    Error(DtypeError, "exp_", "x.exp_()", integers(3)),
    Error(DtypeError, "div_", "x /= 2; x", integers(3)),
    Error(DtypeError, "where", "lib.where(x, x, x)", real(3)),
    Error(TypeError, "exp: argument 'input' must be Tensor, not NoneType", "lib.exp(None)"),
    Error(TypeError, "add: argument 'other' is missing", "x.add()", real(3)),
    Error(TypeError, "argument 'beta' is not supported", "x.add(x, beta=2)", real(3)),
    Error(TypeError, "'input' was given twice", "lib.exp(x, input=x)", real(3)),
    Error(TypeError, "unsupported operand", "x + 'one'", real(3)),
    Error(TypeError, "not supported", "x < None", real(3)),
    Error(TypeError, "ndarray", "x += np.ones(3); x", real(3), torch=False),
    Error(ValueError, "overflows", "x + 2**70", real(3), torch=False),
]
