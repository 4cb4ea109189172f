"""The Bernoulli distribution."""

from retape import _C
from retape._C import Tensor, functions
from retape.distributions import constraints
from retape.distributions.distribution import NativeDistribution

__all__ = ["Bernoulli"]


class Bernoulli(NativeDistribution):
    """The distribution that is 1 with some probability, and else 0. Pass `probs` or `logits`."""

    support = constraints.boolean

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        given = {"probs": probs, "logits": logits}
        tensors = {name: x if x is None else functions.as_tensor(x) for name, x in given.items()}
        super().__init__(_C.Bernoulli, tensors, validate_args)

    @property
    def probs(self) -> Tensor:
        """The probability of a 1."""
        return self._engine.probs()

    @property
    def logits(self) -> Tensor:
        """The log-odds of a 1: `log(probs / (1 - probs))`."""
        return self._engine.logits()

    @property
    def mean(self) -> Tensor:
        return self._engine.mean()

    @property
    def stddev(self) -> Tensor:
        return self._engine.stddev()

    @property
    def variance(self) -> Tensor:
        return self._engine.variance()
