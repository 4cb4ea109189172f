"""The Kullback-Leibler divergence."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from retape._C import Tensor
from retape.distributions._compound import Independent, LogNormal
from retape.distributions._scalar import Exponential, Gamma, Laplace, Poisson, Uniform, times_log
from retape.distributions._vector import Beta, Dirichlet, MultivariateNormal, solve_lower
from retape.distributions.bernoulli import Bernoulli
from retape.distributions.categorical import Categorical, OneHotCategorical
from retape.distributions.distribution import Distribution, NativeDistribution, sum_last
from retape.distributions.normal import Normal

__all__ = ["kl_divergence", "register_kl"]

_Formula = TypeVar("_Formula", bound=Callable[[Any, Any], Tensor])

_FORMULAS: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Formula], _Formula]:
    """A decorator that makes a function the formula for those classes and their subclasses."""

    def register(formula: _Formula) -> _Formula:
        _FORMULAS[type_p, type_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of log p - log q under p, for two distributions of a kind or a registered pair."""
    for first in type(p).__mro__:
        for second in type(q).__mro__:
            if (first, second) in _FORMULAS:
                return _FORMULAS[first, second](p, q)
    raise NotImplementedError(
        f"kl_divergence: there is no formula for {type(p).__name__} and {type(q).__name__}"
    )


@register_kl(Bernoulli, Bernoulli)
@register_kl(Categorical, Categorical)
@register_kl(Normal, Normal)
def _native(p: NativeDistribution, q: NativeDistribution) -> Tensor:
    return p._engine.kl_divergence(q._engine)


@register_kl(OneHotCategorical, OneHotCategorical)
def _one_hot(p: OneHotCategorical, q: OneHotCategorical) -> Tensor:
    return kl_divergence(p._categorical, q._categorical)


@register_kl(LogNormal, LogNormal)
def _log_normal(p: LogNormal, q: LogNormal) -> Tensor:
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(Independent, Independent)
def _independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("kl_divergence: the two events differ in their axes")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(Uniform, Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).where((q.low <= p.low) & (p.high <= q.high), math.inf)


@register_kl(Exponential, Exponential)
def _exponential(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - ratio.log() - 1


@register_kl(Laplace, Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    ratio, distance = p.scale / q.scale, (p.loc - q.loc).abs()
    return ratio * (-distance / p.scale).exp() + distance / q.scale - ratio.log() - 1


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return times_log(p.rate, p.rate) - times_log(p.rate, q.rate) - p.rate + q.rate


@register_kl(Gamma, Gamma)
def _gamma(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    return (a - b) * a.digamma() - a.lgamma() + b.lgamma() - b * ratio.log() + a * (ratio - 1)


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    weighted = (p.concentration - q.concentration) * p._mean_log()
    return weighted.sum(-1) - p._log_normalizer() + q._log_normalizer()


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return kl_divergence(p._dirichlet, q._dirichlet)


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normal(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    trace = solve_lower(q._factor, p._factor).square().sum((-2, -1))
    spread: Tensor = (trace + q._mahalanobis(p.loc) - p.event_shape[0]) / 2
    return spread + q._half_log_det() - p._half_log_det()
