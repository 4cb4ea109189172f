"""The sets in which parameters and values must lie."""

from collections.abc import Callable

from retape._C import Tensor

__all__ = [
    "Constraint",
    "boolean",
    "independent",
    "integer_interval",
    "interval",
    "lower_cholesky",
    "nonnegative",
    "nonnegative_integer",
    "one_hot",
    "positive",
    "real",
    "real_vector",
    "simplex",
    "symmetric",
    "unit_interval",
]


class Constraint:
    """A set of values. `check` says whether each event, the last `event_dim` axes, lies in it."""

    def __init__(self, words: str, check: Callable[[Tensor], Tensor], event_dim: int = 0) -> None:
        self.words, self.check, self.event_dim = words, check, event_dim

    def __repr__(self) -> str:
        return f"Constraint({self.words!r})"


def interval(lower_bound: Tensor | float, upper_bound: Tensor | float) -> Constraint:
    """The numbers from one bound to the other, both included."""
    return Constraint("within its bounds", lambda x: (x >= lower_bound) & (x <= upper_bound))


def integer_interval(lower_bound: int, upper_bound: int) -> Constraint:
    """The whole numbers from one bound to the other, both included."""
    within = interval(lower_bound, upper_bound).check
    return Constraint("whole, and within its bounds", lambda x: within(x) & (x % 1 == 0))


def independent(base_constraint: Constraint, reinterpreted_batch_ndims: int) -> Constraint:
    """The constraint with that many more axes in an event, all of whose parts must satisfy it."""
    if reinterpreted_batch_ndims == 0:
        return base_constraint
    axes = tuple(range(-reinterpreted_batch_ndims, 0))
    event_dim = base_constraint.event_dim + reinterpreted_batch_ndims
    return Constraint(
        base_constraint.words, lambda x: base_constraint.check(x).all(axes), event_dim
    )


real = Constraint("a number", lambda x: ~x.isnan())
real_vector = independent(real, 1)
positive = Constraint("positive", lambda x: x > 0)
nonnegative = Constraint("0 or more", lambda x: x >= 0)
nonnegative_integer = Constraint("whole, and 0 or more", lambda x: (x >= 0) & (x % 1 == 0))
unit_interval = Constraint("between 0 and 1", lambda x: (x >= 0) & (x <= 1))
boolean = Constraint("0 or 1", lambda x: (x == 0) | (x == 1))
simplex = Constraint(
    "0 or more, with a sum of 1", lambda x: (x >= 0).all(-1) & ((x.sum(-1) - 1).abs() < 1e-6), 1
)
one_hot = Constraint("one-hot", lambda x: boolean.check(x).all(-1) & (x.sum(-1) == 1), 1)
symmetric = Constraint("symmetric", lambda x: x.isclose(x.mT, atol=1e-6).all((-2, -1)), 2)
lower_cholesky = Constraint(
    "lower triangular, with a positive diagonal",
    lambda x: (x.triu(1) == 0).all((-2, -1)) & (x.diagonal(0, -2, -1) > 0).all(-1),
    2,
)
