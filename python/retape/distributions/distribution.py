"""What all distributions share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from retape import _C, errors
from retape._C import Tensor, functions, internal
from retape._grad_mode import no_grad
from retape._spellings import broadcast_shapes
from retape._types import Size, finfo
from retape.distributions.constraints import Constraint

__all__ = ["Distribution"]

_Self = TypeVar("_Self", bound="Distribution")


def broadcast_all(*values: Tensor | float) -> list[Tensor]:
    """Broadcasts the values to tensors of one shape. Numbers take the first tensor's dtype."""
    like = next((x for x in values if isinstance(x, Tensor)), functions.zeros(()))
    dtype = like.dtype if like.is_floating_point() else functions.get_default_dtype()
    tensors = [
        x if isinstance(x, Tensor) else functions.full((), x, dtype=dtype, device=like.device)
        for x in values
    ]
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return [x.expand(shape) for x in tensors]


def inside_unit_interval(x: Tensor) -> Tensor:
    """Replaces 0 and 1 by the nearest floats between them, so that logarithms stay finite."""
    limits = finfo(x.dtype)
    return x.clamp(limits.tiny, 1 - limits.eps)


def sum_last(x: Tensor, axes: int) -> Tensor:
    """The sum over that many axes at the end."""
    return x.sum(tuple(range(-axes, 0))) if axes else x


class Distribution:
    """The base of distributions.

    Unless `validate_args` is False, a parameter or a value that is out of range raises a
    ValueError, in a compiled step too.
    """

    has_rsample = False
    #: The attributes that are parameters, and where each must lie.
    arg_constraints: ClassVar[Mapping[str, Constraint]] = {}
    #: Where the values lie.
    support: Any = None

    _validate_args = True

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self.batch_shape, self.event_shape = Size(batch_shape), Size(event_shape)
        self._validate_args = self._validate_args if validate_args is None else validate_args
        for name, constraint in self.arg_constraints.items():
            if name in vars(self):
                self._require(name, vars(self)[name], constraint)

    def _require(self, name: str, x: Tensor, constraint: Constraint) -> None:
        if self._validate_args:
            holds = constraint.check(x)
            if constraint.event_dim:
                holds = holds.reshape(*holds.shape, *[1] * constraint.event_dim).expand(x.shape)
            internal.require(type(self).__name__, f"{name} must be {constraint.words}", holds, x)

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise TypeError(f"{type(self).__name__}: a value must be a tensor")
        events = len(self.event_shape)
        if self._validate_args and events and value.shape[-events:] != self.event_shape:
            raise errors.ValueError(
                f"{type(self).__name__}: a value must end in the shape {tuple(self.event_shape)}, "
                f"but it is {tuple(value.shape)}"
            )
        if self.support is not None:
            self._require("a value", value, self.support)

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self.batch_shape, *self.event_shape))

    def expand(self: _Self, batch_shape: Sequence[int]) -> _Self:
        """A copy of the distribution, with its parameters broadcast to that batch shape."""
        expanded = object.__new__(type(self))  # `copy` would keep a compiled step from replaying.
        vars(expanded).update(vars(self))
        expanded._expand(Size(batch_shape))
        expanded.batch_shape = Size(batch_shape)
        return expanded

    def _expand(self, batch_shape: Size) -> None:
        if not self.arg_constraints:
            raise NotImplementedError(f"{type(self).__name__}: it has no expand")
        for name in self.arg_constraints.keys() & vars(self).keys():
            parameter = vars(self)[name]
            vars(self)[name] = parameter.expand(
                (*batch_shape, *parameter.shape[len(self.batch_shape) :])
            )

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Sets whether new distributions check their arguments, unless they are told themselves."""
        Distribution._validate_args = bool(value)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws in the shape `(*sample_shape, *batch_shape, *event_shape)`, off the tape."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws as a function of the parameters and of noise, so that gradients reach them."""
        raise NotImplementedError(f"{type(self).__name__}: it has no rsample")

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density at `value`, or of its probability if that is discrete."""
        raise NotImplementedError(f"{type(self).__name__}: it has no log_prob")

    def entropy(self) -> Tensor:
        """The entropy in nats, for each distribution of the batch."""
        raise NotImplementedError(f"{type(self).__name__}: it has no entropy")

    def perplexity(self) -> Tensor:
        """The exponential of the entropy, for each distribution of the batch."""
        return self.entropy().exp()

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw of at most `value`."""
        raise NotImplementedError(f"{type(self).__name__}: it has no cdf")

    @property
    def mean(self) -> Tensor:
        """The expected value of a draw."""
        raise NotImplementedError(f"{type(self).__name__}: it has no mean")

    @property
    def mode(self) -> Tensor:
        """The most likely value of a draw."""
        raise NotImplementedError(f"{type(self).__name__}: it has no mode")

    @property
    def variance(self) -> Tensor:
        """The variance of each element of a draw."""
        raise NotImplementedError(f"{type(self).__name__}: it has no variance")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element of a draw."""
        return self.variance.sqrt()

    def __repr__(self) -> str:
        shown = [
            f"{name}: {vars(self)[name].shape}"
            for name in self.arg_constraints
            if name in vars(self)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


class NativeDistribution(Distribution):
    """The base of the distributions whose formulas are in C++."""

    def __init__(
        self,
        engine: type[_C._Distribution],
        parameters: dict[str, Any],
        validate_args: bool | None,
    ) -> None:
        super().__init__(validate_args=validate_args)
        self._kind, self._parameters = engine, parameters
        self._engine = engine(*parameters.values(), self._validate_args)
        self.batch_shape = self._engine.batch_shape()

    def _expand(self, batch_shape: Size) -> None:
        parameters = dict(self._parameters)
        for name in (name for name, given in self._parameters.items() if given is not None):
            x = getattr(self, name)
            parameters[name] = x.expand((*batch_shape, *x.shape[len(self.batch_shape) :]))
        self.__setstate__({"_parameters": parameters})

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
