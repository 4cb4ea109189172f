"""Distributions of a vector, and the Beta, which is a Dirichlet's first share."""

import math
from collections.abc import Sequence
from typing import ClassVar

from retape import errors, linalg
from retape._C import Tensor, functions
from retape._spellings import broadcast_shapes
from retape._types import Size
from retape.distributions import _draws, constraints
from retape.distributions._scalar import times_log
from retape.distributions.distribution import Distribution, broadcast_all, inside_unit_interval


class Dirichlet(Distribution):
    """A distribution of shares that add up to 1, with their `concentration` on the last axis."""

    has_rsample = True
    arg_constraints: ClassVar = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.ndim == 0:
            raise errors.ValueError("Dirichlet: the concentration needs an axis of shares")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    def _total(self) -> Tensor:
        return self.concentration.sum(-1, keepdim=True)

    def _log_normalizer(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    def _mean_log(self) -> Tensor:
        return self.concentration.digamma() - self._total().digamma()

    @property
    def mean(self) -> Tensor:
        return self.concentration / self._total()

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self._total() + 1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        logs = _draws.log_gamma(self.concentration.expand(self._extended_shape(sample_shape)))
        return inside_unit_interval(logs.softmax(-1).to(self.concentration.dtype))

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return times_log(self.concentration - 1, value).sum(-1) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return self._log_normalizer() - ((self.concentration - 1) * self._mean_log()).sum(-1)


class Beta(Distribution):
    """The beta distribution on [0, 1], with the mean c1 / (c1 + c0) for its concentrations."""

    has_rsample = True
    support = constraints.unit_interval

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        both = functions.stack(broadcast_all(concentration1, concentration0), -1)
        self._dirichlet = Dirichlet(both, validate_args=False)
        super().__init__(both.shape[:-1], (), validate_args)
        self._require("each concentration", both, constraints.positive)

    def _expand(self, batch_shape: Size) -> None:
        self._dirichlet = self._dirichlet.expand(batch_shape)

    @property
    def concentration1(self) -> Tensor:
        """The first concentration, often called alpha."""
        return self._dirichlet.concentration[..., 0]

    @property
    def concentration0(self) -> Tensor:
        """The second concentration, often called beta."""
        return self._dirichlet.concentration[..., 1]

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.variance[..., 0]

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return self._dirichlet.log_prob(functions.stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()


def solve_lower(factor: Tensor, columns: Tensor) -> Tensor:
    """Solves `factor @ x = columns` for a lower triangular factor."""
    return linalg.solve_triangular(factor, columns, upper=False)


def _inverse(factor: Tensor) -> Tensor:
    identity = functions.eye(factor.size(-1), dtype=factor.dtype, device=factor.device)
    return solve_lower(factor, identity)


class MultivariateNormal(Distribution):
    """The normal distribution of a vector with the mean `loc`.

    Pass exactly one of the covariance, its inverse, and its lower Cholesky factor.
    """

    has_rsample = True
    arg_constraints: ClassVar = {"loc": constraints.real_vector}
    support = constraints.real_vector

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        given = [x for x in (covariance_matrix, precision_matrix, scale_tril) if x is not None]
        if len(given) != 1 or loc.ndim == 0 or given[0].shape[-2:] != (loc.shape[-1],) * 2:
            raise errors.ValueError(
                "MultivariateNormal: it takes a loc (..., n), and exactly one of "
                "covariance_matrix, precision_matrix and scale_tril (..., n, n)"
            )
        (matrix,) = given
        batch_shape = broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand((*batch_shape, -1))
        super().__init__(batch_shape, loc.shape[-1:], validate_args)
        if scale_tril is not None:
            self._require("scale_tril", matrix, constraints.lower_cholesky)
        else:
            self._require("the matrix", matrix, constraints.symmetric)
        # The factor keeps its own batch, which is often smaller.
        self._factor = matrix if covariance_matrix is None else linalg.cholesky(matrix)
        if precision_matrix is not None:  # Reversing the axes turns U U^T into L L^T.
            self._factor = _inverse(linalg.cholesky(matrix.flip((-2, -1))).flip((-2, -1)).mT)

    def _for_each(self, matrix: Tensor) -> Tensor:
        return matrix.expand((*self.batch_shape, -1, -1))

    def _half_log_det(self) -> Tensor:
        return self._factor.diagonal(0, -2, -1).log().sum(-1)

    def _mahalanobis(self, x: Tensor) -> Tensor:
        """The squared distance of x from the mean."""
        offsets = x - self.loc
        if self._factor.ndim > 2:
            return solve_lower(self._factor, offsets[..., None]).square().sum((-2, -1))
        columns = offsets.reshape(-1, offsets.shape[-1]).mT
        return solve_lower(self._factor, columns).square().sum(0).view(offsets.shape[:-1])

    @property
    def scale_tril(self) -> Tensor:
        """The lower Cholesky factor of the covariance."""
        return self._for_each(self._factor)

    @property
    def covariance_matrix(self) -> Tensor:
        """The covariance (..., n, n) of the vector's elements."""
        return self._for_each(self._factor @ self._factor.mT)

    @property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance matrix."""
        inverse = _inverse(self._factor)
        return self._for_each(inverse.mT @ inverse)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._factor.square().sum(-1).expand(self.loc.shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = _draws.normal(self._extended_shape(sample_shape), self.loc)
        return self.loc + (noise[..., None, :] @ self._factor.mT)[..., 0, :]

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        constant: float = self.event_shape[0] * math.log(2 * math.pi)
        return -(constant + self._mahalanobis(value)) / 2 - self._half_log_det()

    def entropy(self) -> Tensor:
        constant: float = self.event_shape[0] * (1 + math.log(2 * math.pi)) / 2
        return (constant + self._half_log_det()).expand(self.batch_shape)
