"""The Kullback-Leibler divergence."""

from retape._C import Tensor
from retape.distributions.distribution import Distribution, NativeDistribution


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of log p - log q under p, for two distributions of one kind."""
    if (
        isinstance(p, NativeDistribution)
        and isinstance(q, NativeDistribution)
        and p._kind is q._kind
    ):
        return p._engine.kl_divergence(q._engine)
    raise NotImplementedError(
        f"kl_divergence: there is no formula for {type(p).__name__} and {type(q).__name__}"
    )
