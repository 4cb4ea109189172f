"""Probability distributions."""

import copy
import math

import pytest

import retape
from retape.distributions import Bernoulli, Categorical, Normal, kl_divergence
from support import assert_same, normal

# From a tensor (3, 4) to a distribution, with a value (2, 1, 1) or (2, 1).
KINDS = {
    "normal": (lambda d, x: d.Normal(x[0], x[:, :1].exp()), [[[0.5]], [[-2.0]]]),
    "normal with a number": (lambda d, x: d.Normal(x, 2), [[[0.5]], [[-2.0]]]),
    "categorical logits": (lambda d, x: d.Categorical(logits=x), [[0], [3]]),
    "categorical probs": (lambda d, x: d.Categorical(x.exp()), [[1.0], [2.0]]),
    "bernoulli logits": (lambda d, x: d.Bernoulli(logits=x), [[[0.0]], [[1.0]]]),
    "bernoulli probs": (lambda d, x: d.Bernoulli(x.sigmoid()), [[[0.0]], [[1.0]]]),
}
PROPERTIES = {
    "Normal": ["loc", "scale", "mean", "mode", "stddev", "variance"],
    "Categorical": ["probs", "logits", "mode"],
    "Bernoulli": ["probs", "logits", "mean", "mode", "stddev", "variance"],
}


@pytest.mark.parametrize("name", KINDS)
def test_values_gradients_and_shapes_are_pytorchs(torch, name):
    def run(lib):
        make, value = KINDS[name]
        x, y = (normal(3, 4, seed=s, lib=lib, dtype="float64").requires_grad_() for s in (1, 2))
        p, q = make(lib.distributions, x), make(lib.distributions, y)
        value = lib.tensor(value, dtype=None if name == "categorical logits" else lib.float64)
        results = [p.log_prob(value), p.entropy(), lib.distributions.kl_divergence(p, q)]
        results += [p.cdf(value)] if p.has_rsample else []
        sum(result.square().sum() for result in results).backward()
        results += [getattr(p, key) for key in PROPERTIES[type(p).__name__]]
        draws = [p.sample(shape) for shape in ((), (5, 2))]
        kinds = [(*draw.shape, str(draw.dtype)[-5:], draw.requires_grad) for draw in draws]
        return [*results, x.grad, y.grad, kinds, tuple(p.batch_shape), tuple(p.event_shape)]

    assert_same(run(retape), run(torch))


def test_impossible_outcomes_give_no_nan():
    logits = retape.tensor([0.0, -math.inf, 0.0], requires_grad=True)
    masked, uniform = Categorical(logits=logits), Categorical(retape.ones(3))
    assert masked.entropy().item() == pytest.approx(math.log(2))
    assert kl_divergence(masked, uniform).item() == pytest.approx(math.log(1.5))
    assert kl_divergence(uniform, masked).item() == math.inf
    (masked.entropy() + kl_divergence(masked, uniform)).backward()
    assert logits.grad.tolist() == pytest.approx([0, 0, 0], abs=1e-6)
    assert set(masked.sample((200,)).tolist()) == {0, 2}
    assert kl_divergence(Bernoulli(0.0), Bernoulli(0.5)).item() == pytest.approx(math.log(2))


def test_draws_have_the_right_moments():
    count = 20_000
    draws = Normal(retape.tensor([1.0, -3.0]), 2).sample((count,))
    assert [*draws.mean(0), *draws.std(0)] == pytest.approx([1, -3, 2, 2], abs=0.06)
    draws = copy.deepcopy(Categorical(retape.tensor([[1.0, 3.0], [9.0, 1.0]]))).sample((count,))
    assert draws.float().mean(0).tolist() == pytest.approx([0.75, 0.1], abs=0.015)
    assert Bernoulli(0.2).sample((count,)).mean().item() == pytest.approx(0.2, abs=0.015)


def test_gradients_flow_through_rsample():
    loc, scale = retape.zeros(3, requires_grad=True), retape.ones(3, requires_grad=True)
    draws = Normal(loc, scale).rsample((4,))
    draws.sum().backward()
    assert_same([loc.grad, scale.grad], [retape.full((3,), 4.0), draws.sum(0)])


@pytest.mark.parametrize("name", KINDS)
def test_a_compiled_function_draws_as_eager_code_does_and_infer_finds_the_shapes(name):
    def act(x):
        policy = KINDS[name][0](retape.distributions, x)
        action = policy.sample()
        return action, policy.log_prob(action), policy.entropy()

    def run(function):
        retape.manual_seed(3)
        return [function(normal(3, 4)) for _ in range(3)]

    assert_same(run(retape.compile(act)), run(act))
    shape = ("n",) if "categorical" in name else ("n", 4)
    assert retape.infer(act, retape.Spec(("n", 4))).outputs[1] == retape.Spec(shape)


@pytest.mark.parametrize("wrap", [retape.compile, lambda function: function])
@pytest.mark.parametrize(
    ("use", "bad", "words"),
    [
        (lambda x: Normal(0, x).mean, 0.0, "scale must be positive"),
        (lambda x: Normal(x, 1).mean, math.nan, "loc"),
        (lambda x: Categorical(x).probs, 0.0, "not all 0"),
        (lambda x: Categorical(logits=x).probs, math.nan, "logits"),
        (lambda x: Categorical(retape.ones(2)).log_prob(x), 2.0, "index of a category"),
        (lambda x: Bernoulli(x).probs, 1.5, "between 0 and 1"),
        (lambda x: Bernoulli(0.5).log_prob(x), 0.5, "0 or 1"),
    ],
)
def test_a_value_out_of_range_is_refused_on_every_call(wrap, use, bad, words):
    function = wrap(use)
    function(retape.ones(2))
    with pytest.raises(ValueError, match=words):
        function(retape.full((2,), bad))


def test_validation_can_be_turned_off_but_one_parameter_is_always_needed():
    assert Normal(0, -1, validate_args=False).entropy().isnan()
    with pytest.raises(ValueError, match="either"):
        Categorical(validate_args=False)
