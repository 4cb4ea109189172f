"""Pooling, resizing and rearranging pixels, as layers."""

from collections.abc import Callable, Sequence
from typing import Any

from retape._C import Tensor, functional
from retape.nn._convolution import Sizes
from retape.nn._module import Module

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "Fold",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "PixelShuffle",
    "PixelUnshuffle",
    "Unfold",
    "Upsample",
]


class _Resampling(Module):
    """Calls `_function` with the attributes that `_settings` names, in that order."""

    _function: Callable[..., Any]
    _settings: tuple[str, ...]

    def forward(self, input: Tensor) -> Any:
        return self._function(input, *[getattr(self, name) for name in self._settings])

    def extra_repr(self) -> str:
        values = {name: getattr(self, name) for name in self._settings}
        return ", ".join(f"{name}={value!r}" for name, value in values.items() if value is not None)


class _MaxPool(_Resampling):
    _settings = ("kernel_size", "stride", "padding", "dilation", "ceil_mode", "return_indices")

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.dilation = dilation
        self.return_indices = return_indices
        self.ceil_mode = ceil_mode


class _AvgPool(_Resampling):
    _settings = (
        "kernel_size",
        "stride",
        "padding",
        "ceil_mode",
        "count_include_pad",
        "divisor_override",
    )

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.count_include_pad = count_include_pad
        self.divisor_override = divisor_override


class _AdaptiveAvgPool(_Resampling):
    _settings = ("output_size",)

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size


class _AdaptiveMaxPool(_Resampling):
    _settings = ("output_size", "return_indices")

    def __init__(
        self, output_size: int | Sequence[int | None], return_indices: bool = False
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.return_indices = return_indices


class MaxPool1d(_MaxPool):
    """The largest element of each window of (N, C, L)."""

    _function = functional.max_pool1d


class MaxPool2d(_MaxPool):
    """The largest element of each window of (N, C, H, W)."""

    _function = functional.max_pool2d


class MaxPool3d(_MaxPool):
    """The largest element of each window of (N, C, D, H, W)."""

    _function = functional.max_pool3d


class AvgPool1d(_AvgPool):
    """The mean of each window of (N, C, L)."""

    _function = functional.avg_pool1d


class AvgPool2d(_AvgPool):
    """The mean of each window of (N, C, H, W)."""

    _function = functional.avg_pool2d


class AvgPool3d(_AvgPool):
    """The mean of each window of (N, C, D, H, W)."""

    _function = functional.avg_pool3d


class AdaptiveAvgPool1d(_AdaptiveAvgPool):
    """Averages (N, C, L) down to (N, C, output_size)."""

    _function = functional.adaptive_avg_pool1d


class AdaptiveAvgPool2d(_AdaptiveAvgPool):
    """Averages (N, C, H, W) down to the height and width `output_size`. None keeps a size."""

    _function = functional.adaptive_avg_pool2d


class AdaptiveAvgPool3d(_AdaptiveAvgPool):
    """Averages (N, C, D, H, W) down to the three sizes `output_size`. None keeps a size."""

    _function = functional.adaptive_avg_pool3d


class AdaptiveMaxPool1d(_AdaptiveMaxPool):
    """Reduces (N, C, L) to `output_size`, by the largest element of each window."""

    _function = functional.adaptive_max_pool1d


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    """Reduces (N, C, H, W) to `output_size`, by the largest element of each window."""

    _function = functional.adaptive_max_pool2d


class AdaptiveMaxPool3d(_AdaptiveMaxPool):
    """Reduces (N, C, D, H, W) to `output_size`, by the largest element of each window."""

    _function = functional.adaptive_max_pool3d


class Upsample(_Resampling):
    """Resizes the axes after (N, C), to `size` or by `scale_factor`, with `interpolate`."""

    _function = functional.interpolate
    _settings = ("size", "scale_factor", "mode", "align_corners", "recompute_scale_factor")

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.size = size
        self.scale_factor = scale_factor
        self.mode = mode
        self.align_corners = align_corners
        self.recompute_scale_factor = recompute_scale_factor


class Unfold(_Resampling):
    """Extracts each of L sliding patches as a column: (N, C, H, W) to (N, C kH kW, L)."""

    _function = functional.unfold
    _settings = ("kernel_size", "dilation", "padding", "stride")

    def __init__(
        self, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride


class Fold(_Resampling):
    """Adds the patches of Unfold up into images of `output_size`."""

    _function = functional.fold
    _settings = ("output_size", "kernel_size", "dilation", "padding", "stride")

    def __init__(
        self,
        output_size: Sizes,
        kernel_size: Sizes,
        dilation: Sizes = 1,
        padding: Sizes = 0,
        stride: Sizes = 1,
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride


class PixelShuffle(_Resampling):
    """Moves channels into pixels: for the factor r, (..., C r r, H, W) to (..., C, H r, W r)."""

    _function = functional.pixel_shuffle
    _settings = ("upscale_factor",)

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor


class PixelUnshuffle(_Resampling):
    """Moves pixels into channels: for the factor r, (..., C, H r, W r) to (..., C r r, H, W)."""

    _function = functional.pixel_unshuffle
    _settings = ("downscale_factor",)

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor
