"""A layer that learns its size from its first input."""

from retape import _types
from retape._C import Tensor, internal
from retape.nn._layers import Linear

__all__ = ["LazyLinear"]


class LazyLinear(Linear):
    """A `Linear` whose weight is (out_features, 0) until the first call or `load_state_dict`.

    The parameters stay the same tensors, so an optimizer may be made before that.
    """

    def __init__(
        self,
        out_features: int,
        bias: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__(0, out_features, bias, device, dtype)

    @property
    def in_features(self) -> int:
        """The size of the input's last axis, which is 0 until it is known."""
        return self.weight.size(1) if "weight" in self._retape_parameters else 0

    @in_features.setter
    def in_features(self, size: int) -> None:
        if size != self.in_features:
            raise AttributeError("LazyLinear: in_features follows from the first input")

    def has_uninitialized_params(self) -> bool:
        """Whether the weight still waits for the first input to give its size."""
        return self.in_features == 0

    def _retape_unshaped(self) -> list[Tensor]:
        return [self.weight] if self.has_uninitialized_params() else []

    def forward(self, input: Tensor) -> Tensor:
        return internal.lazy_linear(input, self.weight, self.bias)
