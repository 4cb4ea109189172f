"""The normal distribution."""

from collections.abc import Sequence

from retape import _C
from retape._C import Tensor
from retape.distributions import constraints
from retape.distributions.distribution import NativeDistribution

__all__ = ["Normal"]


class Normal(NativeDistribution):
    """The normal distribution with the mean `loc` and the standard deviation `scale`."""

    has_rsample = True
    support = constraints.real

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(_C.Normal, {"loc": loc, "scale": scale}, validate_args)

    @property
    def loc(self) -> Tensor:
        """The mean, in the batch's shape."""
        return self._engine.mean()

    @property
    def scale(self) -> Tensor:
        """The standard deviation, in the batch's shape."""
        return self._engine.stddev()

    @property
    def mean(self) -> Tensor:
        return self._engine.mean()

    @property
    def stddev(self) -> Tensor:
        return self._engine.stddev()

    @property
    def variance(self) -> Tensor:
        return self._engine.variance()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._engine.rsample(sample_shape)

    def cdf(self, value: Tensor) -> Tensor:
        return self._engine.cdf(value)
