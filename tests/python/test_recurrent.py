import copy

import pytest

import retape
from retape import Spec, nn
from support import assert_same, compare_layers, leaves, normal

LAYERS = [("RNN", {}), ("RNN", {"nonlinearity": "relu"}), ("GRU", {}), ("LSTM", {})]
each_layer = pytest.mark.parametrize(("name", "settings"), LAYERS)


def with_state(name):
    """Calls a layer or a cell with the tensors of its state one by one."""
    if name.startswith("LSTM"):
        return lambda layer, x, *state: layer(x, state or None)
    return lambda layer, x, *state: layer(x, *state)


def states(name, *shape):
    return [shape] * (2 if name.startswith("LSTM") else 1)


@each_layer
@pytest.mark.parametrize(
    ("options", "input", "state"),
    [
        ({}, (5, 3, 4), None),
        ({"bias": False}, (1, 3, 4), (1, 3, 7)),
        ({"batch_first": True, "num_layers": 2}, (3, 5, 4), (2, 3, 7)),
        ({"bidirectional": True, "num_layers": 3}, (5, 2, 4), (6, 2, 7)),
        ({"bidirectional": True, "batch_first": True}, (5, 4), (2, 7)),
    ],
)
def test_a_layer_and_two_orders_of_its_gradient_are_pytorchs(
    torch, name, settings, options, input, state
):
    compare_layers(
        torch,
        lambda lib: getattr(lib.nn, name)(4, 7, **settings, **options),
        [input, *(states(name, *state) if state else [])],
        with_state(name),
        orders=2,
    )


@each_layer
@pytest.mark.parametrize("batch", [(3,), ()])
def test_a_cell_is_pytorchs(torch, name, settings, batch):
    compare_layers(
        torch,
        lambda lib: getattr(lib.nn, name + "Cell")(4, 7, **settings),
        [(*batch, 4), *states(name, *batch, 7)],
        with_state(name),
        orders=2,
    )


@each_layer
@pytest.mark.parametrize(("steps", "batch", "size"), [(9, 37, 83), (3, 2, 300), (1, 33, 130)])
def test_threads_may_share_the_samples_or_the_columns(torch, name, settings, steps, batch, size):
    compare_layers(
        torch,
        lambda lib: getattr(lib.nn, name)(5, size, bidirectional=True, **settings),
        [(steps, batch, 5)],
    )


@each_layer
@pytest.mark.parametrize("part", [0, -1])
def test_a_gradient_may_reach_one_result_alone(torch, name, settings, part):
    compare_layers(
        torch,
        lambda lib: getattr(lib.nn, name)(4, 7, **settings),
        [(5, 3, 4)],
        lambda layer, x: leaves(layer(x))[part],
        orders=2,
    )


def test_a_state_that_is_made_from_the_input_counts_once(torch):
    compare_layers(
        torch, lambda lib: lib.nn.GRU(4, 4), [(5, 3, 4)], lambda gru, x: gru(x, x[:1]), orders=2
    )


@each_layer
def test_float32_is_close_to_float64_with_and_without_a_tape(name, settings):
    layer = getattr(nn, name)(6, 70, bidirectional=True, **settings)
    x = normal(11, 9, 6)
    expected = [t.float() for t in leaves(copy.deepcopy(layer).double()(x.double()))]
    assert_same(leaves(layer(x)), expected)
    with retape.no_grad():
        assert_same(leaves(layer(x)), expected)


@each_layer
def test_compiled_training_with_dropout_follows_eager(name, settings):
    first = getattr(nn, name)(4, 7, num_layers=2, dropout=0.3, bidirectional=True, **settings)

    def losses(wrap):
        layer = copy.deepcopy(first)
        optimizer = retape.optim.SGD(layer.parameters(), lr=0.1)

        @wrap
        def step(x):
            optimizer.zero_grad()
            loss = sum(t.square().mean() for t in leaves(layer(x)))
            loss.backward()
            optimizer.step()
            return loss

        retape.manual_seed(1)
        trained = [step(normal(5, 3, 4, seed=seed)) for seed in range(3)]
        layer.eval()
        return [*trained, step(normal(5, 3, 4))]

    assert_same(losses(retape.compile), losses(lambda step: step))


def test_dropout_falls_between_the_layers_and_only_in_training():
    layer = nn.LSTM(4, 50, num_layers=2, dropout=0.5)
    x = normal(5, 3, 4)
    output, (h, _) = layer(x)
    calm, (calm_h, _) = layer.eval()(x)
    assert (output != 0).all()
    assert retape.equal(h[0], calm_h[0])
    assert not retape.allclose(output, calm)
    assert retape.equal(layer(x)[0], calm)
    with pytest.warns(UserWarning, match="num_layers=1"):
        nn.GRU(4, 5, dropout=0.5)


def test_a_fading_gradient_is_never_subnormal():
    layer = nn.LSTM(2, 8)
    x = normal(400, 3, 2).requires_grad_()
    layer(x)[0][-1].sum().backward()
    sizes = x.grad.abs()
    assert sizes[-1].min() > 0
    assert sizes[0].max() == 0
    assert sizes[sizes > 0].min() > 1.2e-38


def test_infer_carries_unknown_steps_and_batch():
    layer = nn.LSTM(4, 7, num_layers=2, bidirectional=True, batch_first=True)
    inferred = retape.infer(layer, Spec(("batch", "steps", None)))
    assert inferred.inputs == [Spec(("batch", "steps", 4))]
    assert inferred.outputs == [Spec(("batch", "steps", 14)), *[Spec((4, "batch", 7))] * 2]
    assert retape.infer(nn.GRUCell(4, 7), Spec(("batch", 4))).outputs == [Spec(("batch", 7))]


def test_an_empty_batch_has_zero_gradients():
    layer = nn.GRU(4, 7)
    output, h = layer(retape.zeros(5, 0, 4))
    assert (output.shape, h.shape) == ((5, 0, 7), (1, 0, 7))
    output.sum().backward()
    assert all((parameter.grad == 0).all() for parameter in layer.parameters())


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nn.LSTM(4, 7)(normal(5, 3, 6)), retape.ShapeError, "input_size, which is 4"),
        (lambda: nn.LSTM(4, 7)(normal(4)), retape.ShapeError, "3 axes"),
        (lambda: nn.LSTM(4, 7)(normal(0, 3, 4)), retape.ShapeError, "no steps"),
        (lambda: nn.LSTM(4, 7)(normal(5, 3, 4), normal(2, 3, 7)), TypeError, "pair"),
        (lambda: nn.GRU(4, 7)(normal(5, 3, 4), normal(3, 7)), retape.ShapeError, r"\(1, 3, 7\)"),
        (lambda: nn.GRU(4, 7)(normal(5, 3, 4).double()), retape.DtypeError, "float64"),
        (lambda: nn.RNNCell(4, 7)(normal(3, 4), normal(1, 7)), retape.ShapeError, r"\(3, 7\)"),
        (lambda: nn.RNN(4, 7, nonlinearity="gelu"), ValueError, "gelu"),
        (lambda: nn.RNN(4, 0), ValueError, "positive"),
        (lambda: nn.GRU(4, 7, 2, dropout=1.5), ValueError, "between 0 and 1"),
        (lambda: nn.LSTM(4, 7, proj_size=3), ValueError, "proj_size"),
    ],
)
def test_what_does_not_fit_is_refused(call, error, words):
    with pytest.raises(error, match=words):
        call()
