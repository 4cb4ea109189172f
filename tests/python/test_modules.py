"""Modules and layers."""

import copy
import pickle
from collections import OrderedDict

import pytest

import retape
from retape import nn
from support import assert_same, normal, perceptron


def nested(lib):
    """It has tied, missing and replaced parts of each kind."""
    model = lib.nn.Module()
    model.scale = 2
    model.body = perceptron(lib)
    model.scale = lib.nn.Parameter(lib.ones(2))
    model.tied = model.body[0].weight
    model.heads = lib.nn.ModuleList([lib.nn.Linear(3, 2, bias=False), model.body[2]])
    model.register_buffer("mean", lib.zeros(3))
    model.register_buffer("count", lib.tensor(4), persistent=False)
    model.register_parameter("absent", None)
    model.mean = lib.ones(3)
    model.gone = lib.nn.Linear(1, 1)
    del model.gone
    return model


@pytest.mark.parametrize(
    "listing",
    [
        lambda m: m.named_parameters(),
        lambda m: m.named_parameters("root", remove_duplicate=False),
        lambda m: m.named_parameters(recurse=False),
        lambda m: m.named_buffers(),
        lambda m: m.named_children(),
        lambda m: m.named_modules(),
        lambda m: m.state_dict().items(),
    ],
)
def test_parts_have_pytorchs_names_and_order(torch, listing):
    ours, theirs = ([name for name, _ in listing(nested(lib))] for lib in (retape, torch))
    assert ours == theirs


def test_repr_is_pytorchs(torch):
    ours, theirs = (
        repr(lib.nn.Sequential(perceptron(lib, dropout=0.1), lib.nn.ReLU(True), lib.nn.Flatten()))
        for lib in (retape, torch)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "source",
    [
        "nn.Sequential(nn.Identity(3), nn.ReLU(), nn.Sigmoid(), nn.Tanh(), nn.Softmax(0))(x)",
        "nn.Sequential(nn.Flatten(0), nn.LogSoftmax(dim=-1), nn.Dropout().eval())(x)",
        "nn.MSELoss(reduction='sum')(x, x * x)",
        "nn.NLLLoss(x[0].exp(), ignore_index=1)(x, labels)",
        "nn.CrossEntropyLoss(x[0].exp(), reduction='none', label_smoothing=0.1)(x, labels)",
    ],
)
def test_layers_compute_what_pytorchs_do(torch, source):
    ours, theirs = (
        eval(source, {"nn": lib.nn, "x": normal(3, 5, lib=lib), "labels": lib.tensor([4, 1, 0])})
        for lib in (retape, torch)
    )
    assert_same(ours, theirs)


def test_linear_starts_uniform_within_the_root_of_its_inputs():
    layer = nn.Linear(100, 300)
    for parameter in layer.parameters():
        assert 0.098 < parameter.abs().amax().item() <= 0.1
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    assert layer.weight.square().mean().item() == pytest.approx(2 / 100, rel=0.05)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda m: setattr(m, "tied", retape.ones(2)), TypeError),
        (lambda m: setattr(m, "body", 3), TypeError),
        (lambda m: setattr(m, "mean", [1]), TypeError),
        (lambda m: m.heads.append(retape.relu), TypeError),
        (lambda m: m.add_module("a.b", nn.ReLU()), KeyError),
        (lambda m: m.register_buffer("body", None), KeyError),
        (lambda m: m.to(retape.int32), TypeError),
        (lambda m: m.train("no"), ValueError),
        (lambda m: m.heads[2], IndexError),
        (lambda m: m(1), NotImplementedError),
    ],
)
def test_a_wrong_part_is_refused(change, error):
    model = nested(retape)
    with pytest.raises(error):
        change(model)
    assert list(model.state_dict()) == list(nested(retape).state_dict())


def test_containers_edit_like_lists():
    a, b, c = nn.ReLU(), nn.Tanh(), nn.Sigmoid()
    model = nn.Sequential(OrderedDict(first=a, second=b))
    assert (model.second, model[-1], list(model[1:].named_children())) == (b, b, [("second", b)])
    model.insert(0, c).append(a)
    del model[1]
    model[0] = b
    assert list(model) == [b, b, a]
    assert (model.pop(-1), len(model)) == (a, 2)


def test_modes_and_conversions_reach_every_part():
    model, visited = nested(retape), []
    weight = model.tied
    model.body(normal(2, 5)).sum().backward()
    assert model.eval().double().apply(visited.append) is model is visited[-1]
    assert [module.training for module in visited] == [False] * len(visited)
    assert model.body[0].weight is weight
    assert {weight.dtype, weight.grad.dtype, model.mean.dtype} == {retape.float64}
    assert model.count.dtype == retape.int64
    model.requires_grad_(False).zero_grad()
    assert all(p.grad is None and not p.requires_grad for p in model.parameters())


def test_a_tied_parameter_is_trained_once_and_stays_tied():
    model = nn.Module()
    model.a = model.b = nn.Parameter(retape.tensor(1.0))
    (2 * model.a + 3 * model.b).backward()
    retape.optim.SGD(model.parameters(), lr=0.1).step()
    assert model.load_state_dict(model.state_dict()) == ([], [])
    assert (list(model.state_dict()), model.a.item()) == (["a", "b"], 0.5)
    assert model.a is model.b


def test_a_load_that_fails_lists_every_mismatch_and_changes_nothing():
    model = perceptron()
    state = {"0.weight": retape.zeros(7, 5), "0.bias": retape.zeros(8), "extra": retape.ones(1)}
    with pytest.raises(RuntimeError, match=r"(?s)0.bias.*2.weight.*2.bias.*extra"):
        model.load_state_dict(state)
    with pytest.raises(TypeError, match="'0.bias' must be Tensor"):
        model.load_state_dict(state | {"0.bias": None}, strict=False)
    assert_same(model.state_dict(), perceptron().state_dict())
    del state["0.bias"]
    keys = model.load_state_dict(state, strict=False)
    assert keys == (["0.bias", "2.weight", "2.bias"], ["extra"])
    assert model[0].weight.abs().sum().item() == 0


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_keeps_ties_and_modes_and_shares_nothing(duplicate):
    model = nested(retape).eval()
    twin = duplicate(model)
    assert_same(twin.state_dict(), model.state_dict())
    model.train().tied.data.zero_()
    assert twin.tied is twin.body[0].weight is dict(twin.named_parameters())["tied"]
    assert not twin.training
    assert twin.tied.abs().sum().item() > 0


def test_a_broadcast_in_mse_loss_warns():
    x, y = retape.tensor([[0.0], [2]]), retape.tensor([0.0, 2])
    with pytest.warns(UserWarning, match="mse_loss"):
        assert nn.functional.mse_loss(x, y).item() == 2
    with pytest.raises(UserWarning):  # The tests' settings make warnings errors.
        nn.functional.mse_loss(x, y)
