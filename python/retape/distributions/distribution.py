"""What all distributions share."""

from collections.abc import Sequence
from typing import Any

from retape import _C
from retape._C import Tensor
from retape._grad_mode import no_grad
from retape._types import Size


class Distribution:
    """The base of distributions.

    Unless `validate_args` is False, a parameter or a value that is out of range raises a
    ValueError, in a compiled step too.
    """

    has_rsample = False

    _validate_args = True

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self.batch_shape, self.event_shape = Size(batch_shape), Size(event_shape)
        self._validate_args = self._validate_args if validate_args is None else validate_args

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        Distribution._validate_args = bool(value)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws in the shape (*sample_shape, *batch_shape, *event_shape), off the tape."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """The same as a function of the parameters and of noise, through which gradients flow."""
        raise NotImplementedError(f"{type(self).__name__}: it has no rsample")

    def log_prob(self, value: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__}: it has no log_prob")

    def entropy(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__}: it has no entropy")


class NativeDistribution(Distribution):
    """One whose formulas are in C++."""

    def __init__(
        self,
        engine: "type[_C._Distribution]",
        parameters: dict[str, Any],
        validate_args: bool | None,
    ) -> None:
        super().__init__(validate_args=validate_args)
        self._kind, self._parameters = engine, parameters
        self._engine = engine(*parameters.values(), self._validate_args)
        self.batch_shape = self._engine.batch_shape()

    @property
    def mode(self) -> Tensor:
        return self._engine.mode()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._engine.sample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._engine.log_prob(value)

    def entropy(self) -> Tensor:
        return self._engine.entropy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._engine = self._kind(*self._parameters.values(), self._validate_args)

    def __repr__(self) -> str:
        shown = [
            f"{name}: {value.shape if isinstance(value, Tensor) else value}"
            for name, value in self._parameters.items()
            if value is not None
        ]
        return f"{type(self).__name__}({', '.join(shown)})"
