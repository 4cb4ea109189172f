"""Distributions that are made of others."""

import math
from collections.abc import Sequence

from retape import errors
from retape._C import Tensor
from retape._grad_mode import no_grad
from retape._spellings import broadcast_shapes
from retape._types import Size
from retape.distributions import constraints
from retape.distributions.categorical import Categorical
from retape.distributions.distribution import Distribution, sum_last
from retape.distributions.normal import Normal
from retape.distributions.transforms import ExpTransform, Transform


class Independent(Distribution):
    """Treats the last batch axes of a distribution as part of its event."""

    def __init__(
        self,
        base_distribution: Distribution,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        shape, kept = base_distribution._extended_shape(), len(base_distribution.batch_shape)
        if not 0 <= reinterpreted_batch_ndims <= kept:
            raise errors.ValueError(
                f"Independent: it cannot take {reinterpreted_batch_ndims} axes of the batch "
                f"{tuple(base_distribution.batch_shape)}"
            )
        kept -= reinterpreted_batch_ndims
        self.base_dist = base_distribution
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.has_rsample = base_distribution.has_rsample
        super().__init__(shape[:kept], shape[kept:], validate_args)

    def _expand(self, batch_shape: Size) -> None:
        taken = self.event_shape[: self.reinterpreted_batch_ndims]
        self.base_dist = self.base_dist.expand((*batch_shape, *taken))

    @property
    def support(self) -> constraints.Constraint | None:
        """The set of possible events, from that of the base distribution."""
        base = self.base_dist.support
        return (
            None if base is None else constraints.independent(base, self.reinterpreted_batch_ndims)
        )

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    @property
    def mode(self) -> Tensor:
        return self.base_dist.mode

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return sum_last(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return sum_last(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def __repr__(self) -> str:
        return f"Independent({self.base_dist}, {self.reinterpreted_batch_ndims})"


class MixtureSameFamily(Distribution):
    """A mixture, in which a Categorical picks a component from the last batch axis."""

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        batch = component_distribution.batch_shape
        if (
            not isinstance(mixture_distribution, Categorical)
            or batch[-1:] != mixture_distribution.logits.shape[-1:]
        ):
            raise errors.ValueError(
                "MixtureSameFamily: it takes a Categorical with a category for each component, "
                f"which are the last axis of the batch {tuple(batch)}"
            )
        self.mixture_distribution = mixture_distribution
        self.component_distribution = component_distribution
        batch_shape = broadcast_shapes(mixture_distribution.batch_shape, batch[:-1])
        super().__init__(batch_shape, component_distribution.event_shape, validate_args)
        self._axis = -1 - len(self.event_shape)  # Of the components, in a value.

    def _expand(self, batch_shape: Size) -> None:
        count = self.component_distribution.batch_shape[-1]
        self.mixture_distribution = self.mixture_distribution.expand(batch_shape)
        self.component_distribution = self.component_distribution.expand((*batch_shape, count))

    def _over_events(self, x: Tensor) -> Tensor:
        return x.reshape(*x.shape, *[1] * len(self.event_shape))

    def _average(self, x: Tensor) -> Tensor:
        return (self._over_events(self.mixture_distribution.probs) * x).sum(self._axis)

    @property
    def mean(self) -> Tensor:
        return self._average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        offsets = self.component_distribution.mean - self.mean.unsqueeze(self._axis)
        return self._average(self.component_distribution.variance + offsets.square())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        whole = self.expand(self.batch_shape)  # Each member of the batch draws for itself.
        choices = self._over_events(whole.mixture_distribution.sample(sample_shape)[..., None])
        index = choices.expand((*sample_shape, *self.batch_shape, 1, *self.event_shape))
        draws = whole.component_distribution.sample(sample_shape)
        return draws.gather(self._axis, index).squeeze(self._axis)

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(value.unsqueeze(self._axis))
        return (each + self.mixture_distribution.logits).logsumexp(-1)

    def cdf(self, value: Tensor) -> Tensor:
        return self._average(self.component_distribution.cdf(value.unsqueeze(self._axis)))


class TransformedDistribution(Distribution):
    """The distribution of a draw from `base_distribution` after each of the transforms."""

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else list(transforms)
        shape: Sequence[int] = base_distribution._extended_shape()
        for transform in self.transforms:
            shape = transform.forward_shape(shape)
        own = len(base_distribution.event_shape)
        events = max([own, *(transform.event_dim for transform in self.transforms)])
        if events > len(shape):
            raise errors.ValueError(
                f"TransformedDistribution: a transform maps {events} axes, "
                f"but a draw is {tuple(shape)}"
            )
        if tuple(shape) != tuple(base_distribution._extended_shape()):
            base_distribution = base_distribution.expand(shape[: len(shape) - own])
        if events > own:
            base_distribution = Independent(base_distribution, events - own)
        self.base_dist = base_distribution
        self.has_rsample = base_distribution.has_rsample
        super().__init__(
            base_distribution.batch_shape, base_distribution.event_shape, validate_args
        )

    def _expand(self, batch_shape: Size) -> None:
        self.base_dist = self.base_dist.expand(batch_shape)

    @property
    def support(self) -> constraints.Constraint | None:
        """The set of possible values: the codomain of the last transform."""
        if not self.transforms:
            return self.base_dist.support  # type: ignore[no-any-return]
        last = self.transforms[-1].codomain
        return constraints.independent(last, len(self.event_shape) - last.event_dim)

    def _transformed(self, x: Tensor) -> Tensor:
        for transform in self.transforms:
            x = transform(x)
        return x

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with no_grad():
            return self._transformed(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._transformed(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        stretch: Tensor | float = 0.0
        for transform in reversed(self.transforms):
            x = transform._inv_call(value)
            log_det = transform.log_abs_det_jacobian(x, value)
            stretch = sum_last(log_det, len(self.event_shape) - transform.event_dim) + stretch
            value = x
        return self.base_dist.log_prob(value) - stretch

    def cdf(self, value: Tensor) -> Tensor:
        for transform in reversed(self.transforms):
            value = transform._inv_call(value)
        sign = math.prod(transform.sign for transform in self.transforms)
        below: Tensor = self.base_dist.cdf(value) * sign + (1 - sign) / 2
        return below


class LogNormal(TransformedDistribution):
    """The distribution of exp(x), where x is normal with the parameters `loc` and `scale`."""

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def loc(self) -> Tensor:
        """The mean of the logarithm."""
        return self.base_dist.mean

    @property
    def scale(self) -> Tensor:
        """The standard deviation of the logarithm."""
        return self.base_dist.stddev

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale.square()).exp()

    @property
    def variance(self) -> Tensor:
        return self.scale.square().expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + self.loc
