"""The distribution over a few categories."""

from retape import _C
from retape._C import Tensor
from retape.distributions.distribution import NativeDistribution


class Categorical(NativeDistribution):
    """Over the indices of the last axis of either `probs` or `logits`, which it normalises."""

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(_C.Categorical, {"probs": probs, "logits": logits}, validate_args)

    @property
    def probs(self) -> Tensor:
        return self._engine.probs()

    @property
    def logits(self) -> Tensor:
        return self._engine.logits()
