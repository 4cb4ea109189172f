"""Invertible maps, for TransformedDistribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from retape import errors
from retape._C import Tensor, functional
from retape._spellings import broadcast_shapes
from retape.distributions import constraints
from retape.distributions.distribution import broadcast_all, inside_unit_interval, sum_last

__all__ = ["AffineTransform", "ExpTransform", "SigmoidTransform", "TanhTransform", "Transform"]


class Transform:
    """The base of transforms. A subclass defines `_call`, `_inverse` and `log_abs_det_jacobian`.

    With a `cache_size` of 1, the inverse of the latest result is the tensor that gave it. That
    stays exact where a map saturates.
    """

    bijective = False
    domain = codomain = constraints.real
    #: 1 if the map rises, and -1 if it falls.
    sign: Any = None

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise errors.ValueError(f"Transform: cache_size is 0 or 1, not {cache_size}")
        self._cache_size = cache_size
        self._latest: tuple[Any, Any] = (None, None)

    @property
    def event_dim(self) -> int:
        """The number of last axes that the transform maps together."""
        return self.domain.event_dim

    @property
    def inv(self) -> Transform:
        """The inverse transform, which maps y back to x."""
        return _Inverse(self)

    def __call__(self, x: Tensor) -> Tensor:
        y: Tensor = self._latest[1] if x is self._latest[0] else self._call(x)
        return self._noting(x, y)[1]

    def _inv_call(self, y: Tensor) -> Tensor:
        x: Tensor = self._latest[0] if y is self._latest[1] else self._inverse(y)
        return self._noting(x, y)[0]

    def _noting(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        if self._cache_size:
            self._latest = x, y
        return x, y

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__}: it has no _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__}: it has no _inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """The value `log(abs(det(dy/dx)))` for each event, where y is the image of x."""
        raise NotImplementedError(f"{type(self).__name__}: it has no log_abs_det_jacobian")

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """The shape of y, from that of x."""
        return shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _Inverse(Transform):
    def __init__(self, transform: Transform) -> None:
        super().__init__()
        self._transform = transform
        self.bijective, self.sign = transform.bijective, transform.sign
        self.domain, self.codomain = transform.codomain, transform.domain

    @property
    def inv(self) -> Transform:
        return self._transform

    def _call(self, x: Tensor) -> Tensor:
        return self._transform._inv_call(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._transform(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._transform.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._transform.forward_shape(shape)


class AffineTransform(Transform):
    """The map `y = loc + scale * x`. The last `event_dim` axes make one event."""

    bijective = True

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        self.domain = self.codomain = constraints.independent(constraints.real, event_dim)

    @property
    def sign(self) -> Tensor | float:
        """The sign of `scale`, which says whether the map rises or falls."""
        return self.scale.sign() if isinstance(self.scale, Tensor) else math.copysign(1, self.scale)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return sum_last(broadcast_all(x, self.scale)[1].abs().log(), self.event_dim)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return broadcast_shapes(shape, *(getattr(x, "shape", ()) for x in (self.loc, self.scale)))


class ExpTransform(Transform):
    """The map `y = exp(x)`, onto the positive numbers."""

    bijective, sign, codomain = True, 1, constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SigmoidTransform(Transform):
    """The map `y = sigmoid(x)`, clamped so that it never reaches 0 or 1."""

    bijective, sign, codomain = True, 1, constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        y = inside_unit_interval(y)
        return y.log() - (-y).log1p()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.logsigmoid(x) + functional.logsigmoid(-x)


class TanhTransform(Transform):
    """The map `y = tanh(x)`. It soon rounds to 1, whose inverse is infinite: set `cache_size=1`."""

    bijective, sign, codomain = True, 1, constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return (y.log1p() - (-y).log1p()) / 2

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) + functional.logsigmoid(2 * x) + functional.logsigmoid(-2 * x)
