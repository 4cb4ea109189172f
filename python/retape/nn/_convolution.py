"""Convolution and its transpose as layers."""

import math
from collections.abc import Callable, Sequence

from retape import _types, errors
from retape._C import Tensor, functional, init
from retape._C.functions import empty
from retape.nn._module import Module
from retape.nn.parameter import Parameter

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

Sizes = int | Sequence[int]


class _Filters(Module):
    _axes: int
    _convolve: Callable[..., Tensor]
    _is_transposed = False

    algorithm = "auto"
    weight: Parameter
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
        *,
        algorithm: str = "auto",
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise errors.ValueError(
                f"{type(self).__name__}: {in_channels} and {out_channels} channels don't both "
                f"split into {groups} groups"
            )
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = self._for_each_axis(kernel_size)
        self.stride = self._for_each_axis(stride)
        self.padding = padding if isinstance(padding, str) else self._for_each_axis(padding)
        self.dilation = self._for_each_axis(dilation)
        self.groups = groups
        self.padding_mode = padding_mode
        self.algorithm = algorithm

        rows, columns = (out_channels, in_channels)[:: -1 if self._is_transposed else 1]
        shape = (rows, columns // groups, *self.kernel_size)
        self.weight = Parameter(empty(shape, dtype=dtype, device=device))
        self.register_parameter(
            "bias", Parameter(self.weight.new_empty(out_channels)) if bias else None
        )
        self.reset_parameters()

    def _for_each_axis(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(sizes) if isinstance(sizes, Sequence) else (sizes,) * self._axes

    def reset_parameters(self) -> None:
        """Draws weight and bias uniformly within 1 / sqrt(the elements of one filter)."""
        fan_in = math.prod(self.weight.shape[1:])
        bound = 1 / math.sqrt(fan_in) if fan_in > 0 else 0
        init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            init.uniform_(self.bias, -bound, bound)

    def extra_repr(self) -> str:
        zeros, ones = self._for_each_axis(0), self._for_each_axis(1)
        defaults = {
            "kernel_size": None,
            "stride": None,
            "padding": zeros,
            "dilation": ones,
            "output_padding": zeros,
            "groups": 1,
            "padding_mode": "zeros",
            "algorithm": "auto",
        }
        settings = [
            f"{name}={getattr(self, name)}"
            for name, default in defaults.items()
            if getattr(self, name, default) != default
        ]
        bias = [] if self.bias is not None else ["bias=False"]
        return ", ".join([f"{self.in_channels}, {self.out_channels}", *settings, *bias])


class _Conv(_Filters):
    def forward(self, input: Tensor) -> Tensor:
        steps = self.stride, self.padding, self.dilation, self.groups
        modes = {"padding_mode": self.padding_mode, "algorithm": self.algorithm}
        return self._convolve(input, self.weight, self.bias, *steps, **modes)


class _ConvTranspose(_Filters):
    _is_transposed = True
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
        *,
        algorithm: str = "auto",
    ) -> None:
        if padding_mode != "zeros":
            raise errors.ValueError(f"{type(self).__name__}: padding_mode must be 'zeros'")
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*sizes, bias, "zeros", device, dtype, algorithm=algorithm)
        self.output_padding = self._for_each_axis(output_padding)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        """Applies the layer. `output_size` chooses among the sizes that the stride allows."""
        extra = self.output_padding if output_size is None else self._extra(input, output_size)
        steps = self.stride, self.padding, extra, self.groups, self.dilation
        return self._convolve(input, self.weight, self.bias, *steps, algorithm=self.algorithm)

    def _extra(self, input: Tensor, output_size: Sequence[int]) -> tuple[int, ...]:
        """The output padding that gives a result of that size."""
        extras = tuple(
            output_size[axis]
            - (input.shape[axis] - 1) * self.stride[axis]
            - (self.kernel_size[axis] - 1) * self.dilation[axis]
            + (2 * self.padding[axis] - 1)
            for axis in range(-self._axes, 0)
        )
        if not all(0 <= extra < stride for extra, stride in zip(extras, self.stride, strict=True)):
            raise errors.ValueError(
                f"{type(self).__name__}: the input {tuple(input.shape)} cannot give the "
                f"output_size {tuple(output_size)}"
            )
        return extras


class Conv1d(_Conv):
    """Convolves (N, in_channels, L) with learned filters, and gives `out_channels`.

    The weight is (out_channels, in_channels / groups, ...), with the kernel's axes last. See
    `functional.conv1d`.
    """

    _axes = 1
    _convolve = functional.conv1d


class Conv2d(_Conv):
    """Convolves (N, in_channels, H, W) with learned filters, and gives `out_channels`.

    The weight is (out_channels, in_channels / groups, ...), with the kernel's axes last. See
    `functional.conv2d`.
    """

    _axes = 2
    _convolve = functional.conv2d


class Conv3d(_Conv):
    """Convolves (N, in_channels, D, H, W) with learned filters, and gives `out_channels`.

    The weight is (out_channels, in_channels / groups, ...), with the kernel's axes last. See
    `functional.conv3d`.
    """

    _axes = 3
    _convolve = functional.conv3d


class ConvTranspose1d(_ConvTranspose):
    """A transposed convolution from (N, in_channels, L) to `out_channels`.

    The weight is (in_channels, out_channels / groups, ...), with the kernel's axes last. See
    `functional.conv_transpose1d`.
    """

    _axes = 1
    _convolve = functional.conv_transpose1d


class ConvTranspose2d(_ConvTranspose):
    """A transposed convolution from (N, in_channels, H, W) to `out_channels`.

    The weight is (in_channels, out_channels / groups, ...), with the kernel's axes last. See
    `functional.conv_transpose2d`.
    """

    _axes = 2
    _convolve = functional.conv_transpose2d


class ConvTranspose3d(_ConvTranspose):
    """A transposed convolution from (N, in_channels, D, H, W) to `out_channels`.

    The weight is (in_channels, out_channels / groups, ...), with the kernel's axes last. See
    `functional.conv_transpose3d`.
    """

    _axes = 3
    _convolve = functional.conv_transpose3d
