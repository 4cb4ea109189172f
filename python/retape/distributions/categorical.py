"""The distributions over a few categories."""

from collections.abc import Sequence

from retape import _C
from retape._C import Tensor, functional
from retape._types import Size
from retape.distributions import constraints
from retape.distributions.distribution import Distribution, NativeDistribution

__all__ = ["Categorical", "OneHotCategorical"]


class Categorical(NativeDistribution):
    """A distribution over the indices of the last axis. Pass `probs` or `logits`, at any scale."""

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(_C.Categorical, {"probs": probs, "logits": logits}, validate_args)

    @property
    def support(self) -> constraints.Constraint:
        """The whole numbers that name a category."""
        given = next(x for x in self._parameters.values() if x is not None)
        return constraints.integer_interval(0, given.size(-1) - 1)

    @property
    def probs(self) -> Tensor:
        """The probability of each category, normalised to add up to 1."""
        return self._engine.probs()

    @property
    def logits(self) -> Tensor:
        """The normalised log-probability of each category."""
        return self._engine.logits()


class OneHotCategorical(Distribution):
    """A Categorical whose draws are one-hot vectors."""

    support = constraints.one_hot

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self._categorical.batch_shape, self.probs.shape[-1:], validate_args)

    def _expand(self, batch_shape: Size) -> None:
        self._categorical = self._categorical.expand(batch_shape)

    def _encoded(self, indices: Tensor) -> Tensor:
        return functional.one_hot(indices, self.event_shape[0])

    @property
    def probs(self) -> Tensor:
        """The probability of each category, normalised to add up to 1."""
        return self._categorical.probs

    @property
    def logits(self) -> Tensor:
        """The normalised log-probability of each category."""
        return self._categorical.logits

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._encoded(self._categorical.mode).to(self.probs.dtype)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._encoded(self._categorical.sample(sample_shape)).to(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return self._categorical.log_prob(value.argmax(-1))

    def entropy(self) -> Tensor:
        return self._categorical.entropy()
