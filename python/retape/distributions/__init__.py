"""Probability distributions. Parameters broadcast, and gradients flow to them."""

from retape.distributions import bernoulli, categorical, distribution, kl, normal
from retape.distributions.bernoulli import Bernoulli
from retape.distributions.categorical import Categorical
from retape.distributions.distribution import Distribution
from retape.distributions.kl import kl_divergence
from retape.distributions.normal import Normal

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Normal",
    "bernoulli",
    "categorical",
    "distribution",
    "kl",
    "kl_divergence",
    "normal",
]
