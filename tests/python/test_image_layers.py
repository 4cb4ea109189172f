"""The layers for images, beside PyTorch's."""

import pytest

import retape
from support import assert_same, check_gradients, normal

LAYERS = {
    "Conv2d(4, 6, (3, 2), 2, 1, groups=2)": (3, 4, 7, 8),
    "Conv2d(4, 6, 3, padding='same', dilation=2, bias=False)": (3, 4, 7, 8),
    "Conv2d(4, 6, (2, 3), padding='same', padding_mode='reflect')": (3, 4, 7, 8),
    "Conv1d(4, 6, 3, padding=2, padding_mode='circular')": (4, 7),
    "ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2)": (3, 4, 7, 8),
    "ConvTranspose1d(4, 6, 3, dilation=2)": (3, 4, 7),
    "MaxPool2d(3, 2, 1, ceil_mode=True)": (3, 4, 7, 8),
    "MaxPool1d(2)": (3, 4, 7),
    "AvgPool2d(2)": (3, 4, 7, 8),
    "AvgPool1d(3, 1, 1, count_include_pad=False)": (3, 4, 7),
    "AdaptiveAvgPool2d((2, None))": (3, 4, 7, 8),
    "AdaptiveAvgPool1d(1)": (3, 4, 7),
    "Upsample(scale_factor=2, mode='bilinear')": (3, 4, 7, 8),
    "BatchNorm2d(4)": (3, 4, 7, 8),
    "BatchNorm2d(4, momentum=None, affine=False)": (3, 4, 7, 8),
    "BatchNorm1d(4, track_running_stats=False)": (5, 4),
    "GroupNorm(2, 4)": (3, 4, 7),
}


@pytest.mark.parametrize("source", LAYERS)
def test_a_layers_gradients_agree_with_finite_differences(source):
    check_gradients(eval(source, vars(retape.nn).copy()).double(), [LAYERS[source]])


@pytest.mark.parametrize("source", LAYERS)
@pytest.mark.parametrize("wrap", [lambda f: f, retape.compile], ids=["eager", "compiled"])
def test_a_layer_trains_and_evaluates_as_pytorchs_does(torch, source, wrap):
    ours, theirs = (eval(source, vars(lib.nn).copy()).double() for lib in (retape, torch))
    ours.load_state_dict({key: retape.tensor(t.numpy()) for key, t in theirs.state_dict().items()})

    def history(lib, layer, call):
        results = []
        for seed, training in enumerate([True, True, False]):
            x = normal(*LAYERS[source], seed=seed, lib=lib, dtype="float64").requires_grad_()
            layer.train(training)
            y = call(x)
            y.backward(normal(*y.shape, lib=lib, dtype="float64"))
            results += [y, x.grad]
        return results, [p.grad for p in layer.parameters()], dict(layer.state_dict())

    assert_same(history(retape, ours, wrap(ours)), history(torch, theirs, theirs))


@pytest.mark.parametrize("name", ["Conv2d", "ConvTranspose2d"])
def test_a_convolution_layer_takes_an_algorithm(name):
    layer, x = getattr(retape.nn, name)(21, 19, 3, algorithm="gemm"), normal(3, 21, 22, 39)
    x[:, :, 9, 9] = float("nan")
    assert "algorithm=gemm" in repr(layer)
    for layer.algorithm in "gemm", "auto":
        assert layer(x).isnan().sum() == 3 * 19 * 9
    layer.algorithm = "winograd"
    assert layer(x).isnan().sum() > 3 * 19 * 9


def test_a_transposed_convolution_gives_the_size_that_is_asked_for():
    layer, x = retape.nn.ConvTranspose2d(2, 3, 3, stride=2), normal(1, 2, 4, 5)
    assert layer(x, output_size=(1, 3, 10, 11)).shape == (1, 3, 10, 11)
    with pytest.raises(ValueError, match="cannot give"):
        layer(x, output_size=(11, 11))


def test_a_result_has_the_memory_format_of_its_input():
    model = retape.nn.Sequential(
        retape.nn.Conv2d(2, 3, 3), retape.nn.BatchNorm2d(3), retape.nn.MaxPool2d(2)
    ).to(memory_format=retape.channels_last)
    x = normal(2, 2, 6, 8)
    for call in model, retape.compile(model):
        plain, last = call(x), call(x.contiguous(memory_format=retape.channels_last))
        assert (plain.stride(), last.stride()) == ((18, 6, 3, 1), (18, 1, 9, 3))
        assert_same(last, plain)


def test_infer_follows_an_unknown_batch_and_image_size():
    model = retape.nn.Sequential(retape.nn.Conv2d(2, 3, 3, padding=1), retape.nn.BatchNorm2d(3))
    inferred = retape.infer(model, retape.Spec(("n", "c", "h", 5)))
    assert inferred.inputs == [retape.Spec(("n", 2, "h", 5))]
    assert inferred.outputs == [retape.Spec(("n", 3, "h", 5))]
