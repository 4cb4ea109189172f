"""Optimizers."""

import copy
import pickle

import pytest

import retape
from retape import nn, optim
from support import assert_same, normal, perceptron

SETTINGS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.01, "momentum": 0.9, "nesterov": True, "maximize": True}),
    ("Adam", {"foreach": False}),
    ("Adam", {"lr": 0.1, "betas": (0.5, 0.6), "eps": 1e-3, "weight_decay": 0.1, "amsgrad": True}),
    ("AdamW", {"lr": 0.1, "maximize": True}),
]


def train(lib, model, optimizer, seeds):
    for seed in seeds:

        def closure(seed=seed):
            optimizer.zero_grad(set_to_none=seed % 2 == 0)
            loss = model(normal(4, 5, seed=seed, lib=lib, dtype="float64")).square().mean()
            loss.backward()
            return loss

        optimizer.step(closure)
    return model.state_dict()


def make(lib, name, settings):
    model = perceptron(lib).double()
    groups = [{"params": model[0].parameters()}, {"params": model[2].weight, "lr": 0.03}]
    return model, getattr(lib.optim, name)(groups, **settings)


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_steps_follow_pytorchs_through_changes_of_settings_and_groups(torch, name, settings):
    def run(lib):
        model, optimizer = make(lib, name, settings)
        train(lib, model, optimizer, range(3))
        optimizer.param_groups[0]["lr"] *= 0.5
        optimizer.param_groups[1].update(weight_decay=0.3, betas=(0.7, 0.8))
        optimizer.add_param_group({"params": [model[2].bias]})
        return train(lib, model, optimizer, range(3, 6))

    assert_same(run(retape), run(torch))


@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_a_run_resumes_from_pytorchs_state_dict(torch, name, settings):
    model, optimizer = make(torch, name, settings)
    weights, saved = train(torch, model, optimizer, range(3)), optimizer.state_dict()

    def convert(state):
        return {key: retape.tensor(value.numpy()) for key, value in state.items()}

    ours, resumed = make(retape, name, {"lr": 5.0})
    ours.load_state_dict(convert(weights))
    resumed.load_state_dict(saved | {"state": {i: convert(s) for i, s in saved["state"].items()}})
    assert_same(train(retape, ours, resumed, [3, 4]), train(torch, model, optimizer, [3, 4]))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_a_copy_goes_on_as_the_original_does(duplicate, name, settings):
    pair = make(retape, name, settings)
    train(retape, *pair, range(3))
    twin = duplicate(pair)
    assert_same(train(retape, *twin, [3, 4]), train(retape, *pair, [3, 4]))


def test_state_dict_restores_moments_settings_and_extra_keys():
    w = nn.Parameter(retape.tensor(0.0))
    first, second = optim.Adam([{"params": w, "name": "w"}], lr=0.1), optim.Adam([w], lr=7)
    w.grad = retape.tensor(1.0)
    first.step()
    saved = copy.deepcopy(first.state_dict())
    assert (saved["param_groups"][0]["params"], saved["state"][0]["step"].item()) == ([0], 1)
    second.load_state_dict(saved)
    w.grad = retape.tensor(-1.0)
    second.step()
    assert w.item() == pytest.approx(-0.094737, abs=1e-6)
    assert (second.param_groups[0]["lr"], second.param_groups[0]["name"]) == (0.1, "w")


def test_a_load_that_does_not_fit_changes_nothing():
    model, optimizer = make(retape, "Adam", {})
    train(retape, model, optimizer, [0])
    before, broken = (copy.deepcopy(optimizer.state_dict()) for _ in range(2))
    broken["param_groups"][0]["lr"] = 9
    broken["state"][2]["exp_avg"] = retape.zeros(1)
    with pytest.raises(RuntimeError, match="exp_avg"):
        optimizer.load_state_dict(broken)
    with pytest.raises(ValueError, match="groups"):
        optimizer.load_state_dict(before | {"param_groups": before["param_groups"][:1]})
    assert_same(optimizer.state_dict(), before)


def test_state_reads_and_writes_through():
    w = nn.Parameter(retape.tensor(0.0))
    optimizer = optim.SGD([w], lr=1, momentum=0.5)
    assert (w in optimizer.state, dict(optimizer.state[w])) == (False, {})
    w.grad = retape.tensor(1.0)
    optimizer.step()
    optimizer.state[w]["momentum_buffer"] = retape.tensor(10.0)
    optimizer.step()
    assert (w.item(), optimizer.state[w]["momentum_buffer"].item()) == (-7, 6)
    optimizer.state.clear()
    optimizer.step()
    assert w.item() == -8


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda w: optim.SGD([]), ValueError),
        (lambda w: optim.SGD(w), TypeError),
        (lambda w: optim.SGD([w, None]), TypeError),
        (lambda w: optim.SGD([w * 2]), ValueError),
        (lambda w: optim.SGD([w], lr=-1), ValueError),
        (lambda w: optim.SGD([w], lr=retape.tensor(1.0)), TypeError),
        (lambda w: optim.Adam([w], betas=(0.9, 1)), ValueError),
        (lambda w: optim.Adam([w], differentiable=True), TypeError),
        (lambda w: optim.SGD([w]).add_param_group({"params": w}), ValueError),
        (lambda w: optim.SGD([w]).param_groups[0].update(lr="fast"), TypeError),
        (lambda w: optim.SGD([w]).param_groups[0].pop("lr"), TypeError),
        (lambda w: optim.SGD([w]).param_groups[0]["params"].append(w), TypeError),
        (lambda w: optim.SGD([w]).param_groups.clear(), TypeError),
    ],
)
def test_what_an_optimizer_would_not_follow_is_refused(misuse, error):
    with pytest.raises(error):
        misuse(nn.Parameter(retape.ones(2)))


@pytest.mark.parametrize("norm_type", [2, 1.5, "inf"])
def test_clipping_is_pytorchs(torch, norm_type):
    def clip(lib):
        model = perceptron(lib)
        model(normal(4, 5, lib=lib)).sum().backward()
        norm = lib.nn.utils.clip_grad_norm_(model.parameters(), 0.5, norm_type)
        return [norm, *(parameter.grad for parameter in model.parameters())]

    assert_same(clip(retape), clip(torch))
