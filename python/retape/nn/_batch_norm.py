"""Layers that normalise the channels of (N, C, ...)."""

from retape import _types, errors
from retape._C import Tensor, init
from retape._C.functional import group_norm, local_response_norm
from retape._C.functions import ones, zeros
from retape._C.internal import batch_norm_layer, instance_norm_layer
from retape.nn._module import Module
from retape.nn.parameter import Parameter

__all__ = [
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "GroupNorm",
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LocalResponseNorm",
]


class _ChannelNorm(Module):
    weight: Parameter | None
    bias: Parameter | None

    def __init__(
        self,
        channels: int,
        eps: float,
        affine: bool,
        device: _types.device | str | None,
        dtype: _types.dtype | None,
    ) -> None:
        super().__init__()
        self.eps = eps
        self.affine = affine
        for name, make in ("weight", ones), ("bias", zeros):
            values = make(channels, dtype=dtype, device=device)
            self.register_parameter(name, Parameter(values) if affine else None)

    def reset_parameters(self) -> None:
        """Sets the weight to ones and the bias to zeros."""
        if self.weight is not None:
            init.ones_(self.weight)
        if self.bias is not None:
            init.zeros_(self.bias)


class _NormBase(_ChannelNorm):
    _axes: int

    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__(num_features, eps, affine, device, dtype)
        self.num_features = num_features
        self.momentum = momentum
        self.track_running_stats = track_running_stats
        for name, start in {
            "running_mean": zeros(num_features, dtype=dtype, device=device),
            "running_var": ones(num_features, dtype=dtype, device=device),
            "num_batches_tracked": zeros((), dtype=_types.int64, device=device),
        }.items():
            self.register_buffer(name, start if track_running_stats else None)

    def reset_running_stats(self) -> None:
        """Sets the running mean to 0, the running variance to 1, and the count of batches to 0."""
        for buffer, start in zip(self._statistics(), (0, 1, 0), strict=True):
            if buffer is not None:
                buffer.fill_(start)

    def reset_parameters(self) -> None:
        """Resets the running statistics, and sets the weight to ones and the bias to zeros."""
        self.reset_running_stats()
        super().reset_parameters()

    def _statistics(self) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        return self.running_mean, self.running_var, self.num_batches_tracked

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, "
            f"affine={self.affine}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        training = self.training
        frozen = training and not self.track_running_stats
        statistics = (None, None, None) if frozen else self._statistics()
        settings = training, self.momentum, self.eps
        return batch_norm_layer(input, self._axes, *statistics, self.weight, self.bias, *settings)


class BatchNorm1d(_BatchNorm):
    """Normalises each channel of (N, C) or (N, C, L) over the batch.

    Training uses the batch's statistics, and keeps running averages of them for evaluation.
    """

    _axes = 1


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of (N, C, H, W) over the batch.

    Training uses the batch's statistics, and keeps running averages of them for evaluation.
    """

    _axes = 2


class BatchNorm3d(_BatchNorm):
    """Normalises each channel of (N, C, D, H, W) over the batch.

    Training uses the batch's statistics, and keeps running averages of them for evaluation.
    """

    _axes = 3


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        settings = self.training or not self.track_running_stats, self.momentum or 0.0, self.eps
        return instance_norm_layer(input, self._axes, *tensors, *settings)


class InstanceNorm1d(_InstanceNorm):
    """Normalises each channel of each sample of (N, C, L). N may be left out."""

    _axes = 1


class InstanceNorm2d(_InstanceNorm):
    """Normalises each channel of each sample of (N, C, H, W). N may be left out."""

    _axes = 2


class InstanceNorm3d(_InstanceNorm):
    """Normalises each channel of each sample of (N, C, D, H, W). N may be left out."""

    _axes = 3


class GroupNorm(_ChannelNorm):
    """Splits the channels of (N, C, ...) into `num_groups`, and normalises each sample's groups."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        if num_groups < 1 or num_channels % num_groups:
            raise errors.ValueError(
                f"GroupNorm: {num_channels} channels don't split into {num_groups} groups"
            )
        super().__init__(num_channels, eps, affine, device, dtype)
        self.num_groups = num_groups
        self.num_channels = num_channels

    def forward(self, input: Tensor) -> Tensor:
        return group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, eps={self.eps}, affine={self.affine}"


class LocalResponseNorm(Module):
    """Applies `x / (k + alpha * m)^beta`, for the mean square m of `size` neighbouring channels."""

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size = size
        self.alpha = alpha
        self.beta = beta
        self.k = k

    def forward(self, input: Tensor) -> Tensor:
        return local_response_norm(input, self.size, self.alpha, self.beta, self.k)

    def extra_repr(self) -> str:
        return f"{self.size}, alpha={self.alpha}, beta={self.beta}, k={self.k}"
