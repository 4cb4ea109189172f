"""Activations as modules."""

from retape import _types
from retape._C import Tensor
from retape._C.functional import (
    celu,
    elu,
    gelu,
    glu,
    hardshrink,
    hardsigmoid,
    hardswish,
    hardtanh,
    leaky_relu,
    log_softmax,
    logsigmoid,
    mish,
    prelu,
    relu,
    relu6,
    selu,
    sigmoid,
    silu,
    softmax,
    softmin,
    softplus,
    softshrink,
    softsign,
    tanh,
    tanhshrink,
    threshold,
)
from retape._C.functions import empty
from retape.nn._module import Module
from retape.nn.parameter import Parameter

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "ReLU",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softmin",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Tanh",
    "Tanhshrink",
    "Threshold",
]


class _WithSettings(Module):
    _settings: tuple[str, ...] = ()
    inplace = False

    def extra_repr(self) -> str:
        names = (*self._settings, "inplace") if self.inplace else self._settings
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)


class _MaybeInPlace(_WithSettings):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = bool(inplace)


class ReLU(_MaybeInPlace):
    """Applies `max(x, 0)` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return relu(input, self.inplace)


class ReLU6(_MaybeInPlace):
    """Limits each element to the range from 0 to 6."""

    def forward(self, input: Tensor) -> Tensor:
        return relu6(input, self.inplace)


class SiLU(_MaybeInPlace):
    """Applies `x * sigmoid(x)` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return silu(input, self.inplace)


class LeakyReLU(_WithSettings):
    """Gives x above zero, and `negative_slope * x` elsewhere."""

    _settings = ("negative_slope",)

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__()
        self.negative_slope = negative_slope
        self.inplace = bool(inplace)

    def forward(self, input: Tensor) -> Tensor:
        return leaky_relu(input, self.negative_slope, self.inplace)


class ELU(_WithSettings):
    """Gives x above zero, and `alpha * (exp(x) - 1)` elsewhere."""

    _settings = ("alpha",)

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        self.alpha = alpha
        self.inplace = bool(inplace)

    def forward(self, input: Tensor) -> Tensor:
        return elu(input, self.alpha, self.inplace)


class Hardtanh(_WithSettings):
    """Limits each element to the range from `min_val` to `max_val`."""

    _settings = ("min_val", "max_val")

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        self.min_val = min_val
        self.max_val = max_val
        self.inplace = bool(inplace)

    def forward(self, input: Tensor) -> Tensor:
        return hardtanh(input, self.min_val, self.max_val, self.inplace)


class GELU(_WithSettings):
    """Multiplies x by the normal distribution function at x, or by its "tanh" approximation."""

    _settings = ("approximate",)

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        return gelu(input, approximate=self.approximate)


class Softplus(_WithSettings):
    """Applies `log(1 + exp(beta * x)) / beta`, or gives x where `beta * x` is above `threshold`."""

    _settings = ("beta", "threshold")

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        super().__init__()
        self.beta = beta
        self.threshold = threshold

    def forward(self, input: Tensor) -> Tensor:
        return softplus(input, self.beta, self.threshold)


class LogSigmoid(Module):
    """Applies `log(sigmoid(x))` to each element, without overflow."""

    def forward(self, input: Tensor) -> Tensor:
        return logsigmoid(input)


class Tanh(Module):
    """Applies the hyperbolic tangent to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return tanh(input)


class Sigmoid(Module):
    """Applies `1 / (1 + exp(-x))` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return sigmoid(input)


class _AlongAxis(Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def extra_repr(self) -> str:
        return f"dim={self.dim}"


class Softmax(_AlongAxis):
    """Applies `exp(x) / sum(exp(x))` along the axis `dim`."""

    def forward(self, input: Tensor) -> Tensor:
        return softmax(input, self.dim)


class LogSoftmax(_AlongAxis):
    """Applies `x - logsumexp(x)` along the axis `dim`."""

    def forward(self, input: Tensor) -> Tensor:
        return log_softmax(input, self.dim)


class Softmin(_AlongAxis):
    """Applies `softmax(-x)` along the axis `dim`."""

    def forward(self, input: Tensor) -> Tensor:
        return softmin(input, self.dim)


class GLU(_AlongAxis):
    """Splits the axis `dim` in two, and multiplies the first half by the sigmoid of the second."""

    def __init__(self, dim: int = -1) -> None:
        super().__init__(dim)

    def forward(self, input: Tensor) -> Tensor:
        return glu(input, self.dim)


class CELU(_WithSettings):
    """Gives x above zero, and `alpha * (exp(x / alpha) - 1)` elsewhere."""

    _settings = ("alpha",)

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__()
        self.alpha = alpha
        self.inplace = bool(inplace)

    def forward(self, input: Tensor) -> Tensor:
        return celu(input, self.alpha, self.inplace)


class SELU(_MaybeInPlace):
    """The scaled ELU that preserves a mean of 0 and a variance of 1."""

    def forward(self, input: Tensor) -> Tensor:
        return selu(input, self.inplace)


class Mish(_MaybeInPlace):
    """Applies `x * tanh(softplus(x))` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return mish(input, self.inplace)


class Hardsigmoid(_MaybeInPlace):
    """Applies `relu6(x + 3) / 6` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return hardsigmoid(input, self.inplace)


class Hardswish(_MaybeInPlace):
    """Applies `x * relu6(x + 3) / 6` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return hardswish(input, self.inplace)


class Softsign(Module):
    """Applies `x / (1 + abs(x))` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return softsign(input)


class Tanhshrink(Module):
    """Applies `x - tanh(x)` to each element."""

    def forward(self, input: Tensor) -> Tensor:
        return tanhshrink(input)


class _Shrink(_WithSettings):
    _settings = ("lambd",)

    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd


class Hardshrink(_Shrink):
    """Zero within `lambd` of zero, and x elsewhere."""

    def forward(self, input: Tensor) -> Tensor:
        return hardshrink(input, self.lambd)


class Softshrink(_Shrink):
    """Moves each element toward zero by `lambd`, and stops at zero."""

    def forward(self, input: Tensor) -> Tensor:
        return softshrink(input, self.lambd)


class Threshold(_WithSettings):
    """Gives x where it is above `threshold`, and `value` elsewhere."""

    _settings = ("threshold", "value")

    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__()
        self.threshold = threshold
        self.value = value
        self.inplace = bool(inplace)

    def forward(self, input: Tensor) -> Tensor:
        return threshold(input, self.threshold, self.value, self.inplace)


class PReLU(_WithSettings):
    """A LeakyReLU that learns its slope: a single slope, or a slope for each channel."""

    _settings = ("num_parameters",)

    weight: Parameter

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__()
        self.num_parameters = num_parameters
        self.init = init
        self.weight = Parameter(empty(num_parameters, dtype=dtype, device=device))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Sets every slope to `init`."""
        self.weight.detach().fill_(self.init)

    def forward(self, input: Tensor) -> Tensor:
        return prelu(input, self.weight)
