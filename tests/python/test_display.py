"""`summary` and `draw`."""

from xml.etree import ElementTree

import pytest

import retape
from retape import Spec, nn
from support import normal, perceptron

AWKWARD = '<b>"x"</b> &lt; \\N\\'


def test_a_summary_shows_each_call_with_an_unknown_batch():
    shared = nn.Linear(6, 6)
    model = nn.Sequential(nn.Flatten(), nn.LazyLinear(6), nn.Sequential(shared, nn.ReLU()), shared)
    model[1].bias.requires_grad_(False)
    assert repr(retape.summary(model, ("batch", 4, 5))).splitlines() == [
        "layer    type        output       parameters",
        "(model)  Sequential  (batch, 6)          168",
        "  0      Flatten     (batch, 20)           0",
        "  1      LazyLinear  (batch, 6)          126",
        "  2      Sequential  (batch, 6)           42",
        "    2.0  Linear      (batch, 6)           42",
        "    2.1  ReLU        (batch, 6)            0",
        "  2.0    Linear      (batch, 6)           42",
        "168 parameters, 162 of them trainable",
    ]
    assert model[1].has_uninitialized_params()


def test_a_summary_takes_integers_and_several_inputs_and_outputs():
    model = nn.Sequential(nn.Embedding(9, 4), nn.GRU(4, 5))
    found = retape.summary(model, (7, None), dtype=retape.int64)
    assert found.rows[-1].outputs == [Spec((7, None, 5)), Spec((1, None, 5))]
    cell = retape.summary(nn.GRUCell(4, 5), (None, 4), Spec((3, 5)))
    assert cell.rows[0].outputs == [Spec((3, 5))]


def test_a_summary_that_fails_leaves_no_hook():
    model = perceptron()
    with pytest.raises(retape.ShapeError):
        retape.summary(model, (None, 4))
    assert not any(module._retape_hooks for module in model.modules())


def test_names_stay_text_in_a_summary():
    model = nn.Sequential()
    model.add_module(AWKWARD, nn.ReLU())
    page = ElementTree.fromstring(f"<div>{retape.summary(model, (AWKWARD,))._repr_html_()}</div>")
    assert [cell.text for cell in page.iter("td")][4:7] == [f"  {AWKWARD}", "ReLU", f"({AWKWARD})"]


def picture(drawing):
    """The first line of each box, and the number of arrows."""
    pytest.importorskip("graphviz")
    groups = list(ElementTree.fromstring(drawing.svg()).iterfind(".//{*}g"))
    boxes = [group.find("{*}text").text for group in groups if group.get("class") == "node"]
    return sorted(boxes), sum(group.get("class") == "edge" for group in groups)


def test_a_drawing_shows_ops_and_named_leaves():
    model = perceptron()
    boxes, arrows = picture(retape.draw(model(normal(2, 5)).sum(), model))
    assert boxes == ["0.bias", "0.weight", "2.bias", "2.weight", "dense", "dense", "sum", "tanh"]
    assert arrows == 7


def test_names_stay_text_in_a_drawing():
    x, y = (retape.ones(2, requires_grad=True) for _ in range(2))
    assert picture(retape.draw(x * y, {AWKWARD: x})) == ([AWKWARD, "leaf", "mul"], 2)
    assert picture(retape.draw(x)) == (["leaf"], 0)


def test_a_long_tape_is_cut_short():
    x = retape.ones(2, requires_grad=True)
    for _ in range(5000):
        x = x.tanh()
    assert picture(retape.draw(x, max_ops=2)) == (["4998 more ops", "tanh", "tanh"], 2)
    with pytest.raises(retape.AutogradError, match="no tape"):
        retape.draw(x.detach())
