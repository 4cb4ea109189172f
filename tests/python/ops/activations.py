from ops import SPECIAL, Error, Row, between, given, integers, real
from ops.elementwise import AT_KINKS
from retape import DtypeError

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
    Row("(F.hardtanh(x), F.relu6(x))", integers(9, low=-9, high=9)),
    Row("F.softplus(x, -2)", given([-30, -1, 0, 30])),
    Row("1 / F.softplus(x.detach()) > 0", given([-1000])),
]

ERRORS = [
    Error(DtypeError, "gelu: .*int64", "F.gelu(x)", integers(3)),
    Error(ValueError, "gelu: .*'fast'", "F.gelu(x, approximate='fast')", real(3)),
    Error(ValueError, "hardtanh: min_val 2 .* max_val 1", "F.hardtanh(x, 2, 1)", real(3)),
]
