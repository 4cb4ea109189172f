"""Shapes with unknown sizes."""

import pytest

import retape
from retape import Spec, infer
from support import perceptron


@pytest.mark.parametrize(
    ("function", "given", "refined", "result"),
    [
        (retape.dense, [(4, 2), ("k", "n")], [(4, 2), ("k", 2)], (4, "k")),
        (retape.dense, [("m", None), (3, 5)], [("m", 5), (3, 5)], ("m", 3)),
        (
            lambda a, b: retape.matmul(a, b, units=2),
            [("n", "c", "h", 6), None],
            [("n", "c", "h", 6), (6, 2)],
            ("n", "c", "h", 2),
        ),
        (perceptron(), [("batch", None)], [("batch", 5)], ("batch", 3)),
        (retape.compile(perceptron()), [("batch", 5)], [("batch", 5)], ("batch", 3)),
        (lambda x: x.view(x.size(0), 6) / x.size(0), [("n", 2, 3)], [("n", 2, 3)], ("n", 6)),
        (lambda x: retape.zeros(x.shape[0] * 2, *x.shape), [("n",)], [("n",)], (None, "n")),
        (lambda x: {"y": x[:, [0], 1:]}, [("n", "m", 4)], [("n", "m", 4)], ("n", 1, 3)),
        (lambda x: x[1:, : x.size(0)], [("n", 4)], [("n", 4)], (None, None)),
    ],
)
def test_sizes_are_passed_on_and_refined(function, given, refined, result):
    inferred = infer(function, *map(Spec, given))
    assert (inferred.inputs, inferred.outputs) == (list(map(Spec, refined)), [Spec(result)])


@pytest.mark.parametrize(
    "look",
    [
        lambda x: x.size(0) > 1,
        lambda x: x.shape == (3,),
        lambda x: bool(x.numel()),
        lambda x: range(x.shape[0] + 1),
        len,
    ],
)
def test_looking_at_an_unknown_size_raises(look):
    with pytest.raises(retape.ShapeError, match="unknown"):
        infer(look, Spec(["n"]))


@pytest.mark.parametrize("spec", [lambda: (2, 3), lambda: Spec("n"), lambda: Spec([2.5])])
def test_a_wrong_spec_raises(spec):
    with pytest.raises(TypeError, match="Spec"):
        infer(retape.relu, spec())
