import math

from ops import SPECIAL, Error, Row, between, exactly, given, integers, real
from ops.elementwise import AT_KINKS
from retape import DtypeError, ShapeError

# Each function's layer, and arguments other than the defaults.
ACTIVATIONS = {
    "leaky_relu": ("LeakyReLU", "negative_slope=-0.3"),
    "elu": ("ELU", "alpha=2.5"),
    "gelu": ("GELU", "approximate='tanh'"),
    "silu": ("SiLU", ""),
    "softplus": ("Softplus", "beta=3, threshold=2"),
    "logsigmoid": ("LogSigmoid", ""),
    "hardtanh": ("Hardtanh", "min_val=-0.5, max_val=2"),
    "relu6": ("ReLU6", ""),
}

COMPOSITE = [
    *("CELU(0.5)", "SELU()", "Mish()", "Hardswish()", "Hardshrink()", "Softshrink(0.3)"),
    *("Softsign()", "Tanhshrink()", "Threshold(0.5, -2)", "GLU()", "Softmin(0)"),
]


def activation_rows(name, layer, arguments):
    yield Row(f"(F.{name}(x), F.{name}(x.T[::2], {arguments}))", between(-7, 7, 3, 37))
    yield Row(f"(lib.nn.{layer}()(x), lib.nn.{layer}({arguments})(x))", real(9))
    yield Row(f"(F.{name}(x), F.{name}(y))", real(), real(0, 3))
    yield Row(f"F.{name}(x)", AT_KINKS, smooth=False)
    # In float32, PyTorch's gelu of infinity is NaN.
    yield Row(f"F.{name}(x.double(), {arguments})", SPECIAL)


ROWS = [
    *(row for name, form in ACTIVATIONS.items() for row in activation_rows(name, *form)),
    *(
        Row(f"x = x * 1; lib.nn.{layer}(inplace=True)(x[1:]); x", real(9))
        for layer in ["LeakyReLU", "ELU", "SiLU", "Hardtanh", "ReLU6"]
    ),
    *(
        Row(
            f"({', '.join(f'lib.nn.{layer}(x)' for layer in COMPOSITE)})",
            x,
            smooth=x.differentiable,
            orders=1,
        )
        for x in (between(-4, 4, 6), given([-300, -3, -0.5, 0, 0.5, 3, 300, math.nan]))
    ),
    Row("(F.celu(x, -2), F.selu(x), F.mish(x), F.softsign(x), F.tanhshrink(x))", real(5)),
    Row(
        "(F.hardswish(x), F.hardshrink(x), F.softshrink(x), F.threshold(x, 3, 1))",
        exactly([-3, -0.5, 0, 0.5, 3]),
        smooth=False,
        orders=1,
    ),
    Row(
        "x, y = x * 1, x * 2; F.selu(x[:2], True); F.threshold(y[2:], 0.1, 5, True); x, y", real(6)
    ),
    Row(
        "x = x * 3; (F.hardswish(x), F.softshrink(x), F.celu(x), F.hardswish(x * 1, True))", real(9)
    ),
    Row("(F.prelu(x, y), F.prelu(x, y[0]))", real(2, 3, 2), real(3)),
    # PyTorch's gradient has the 1 / 6 of a float32.
    Row("lib.nn.Hardsigmoid()(x)", between(-5, 5, 7), torch="F.relu6(x + 3) / 6"),
    Row("F.threshold(x, 2, -1)", integers(6)),
    Row("(F.hardtanh(x), F.relu6(x))", integers(9, low=-9, high=9)),
    Row("F.softplus(x, -2)", given([-30, -1, 0, 30])),
    Row("1 / F.softplus(x.detach()) > 0", given([-1000])),
]

ERRORS = [
    Error(ShapeError, "glu: .*even", "F.glu(x)", real(3)),
    Error(ShapeError, r"prelu: .*\(2,\).*\(4, 3\)", "F.prelu(x, y)", real(4, 3), real(2)),
    Error(DtypeError, "gelu: .*int64", "F.gelu(x)", integers(3)),
    Error(ValueError, "gelu: .*'fast'", "F.gelu(x, approximate='fast')", real(3)),
    Error(ValueError, "hardtanh: min_val 2 .* max_val 1", "F.hardtanh(x, 2, 1)", real(3)),
]
