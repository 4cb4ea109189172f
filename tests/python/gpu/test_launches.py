"""What the mock counts: launches, and waits for the card."""

import importlib
from pathlib import Path

import pytest

import retape
import retape.nn.functional as F
from support import assert_same, normal


@pytest.mark.parametrize(("name", "rows", "most"), [("tiny", 32, 18), ("gpt", 2, 190)])
def test_a_compiled_step_takes_few_launches(mock, monkeypatch, name, rows, most):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    measure = importlib.import_module("measure")
    work = measure.workload(retape, name)
    optimizer = retape.optim.Adam(work.model.cuda().parameters())
    step = retape.compile(measure.train_step(work.model, work.loss, optimizer), pure=True)
    batch = [x[:rows].cuda() for x in measure.tensors(retape.from_numpy, name)[0]]
    for _ in range(4):  # The third captures the graph.
        mock()
        step(*batch)
    counts = mock()
    assert counts["graphs"] == 1
    assert counts["launches"] - 1 + counts["graph_nodes"] <= most


def test_each_product_of_attention_is_one_call_whatever_the_heads(mock):
    def attend(x):
        return F.scaled_dot_product_attention(*x.permute(2, 0, 3, 1, 4))

    compiled = retape.compile(attend, pure=True)
    for seed in range(4):
        x = normal(18, 5, 3, 17, 4, seed=seed)
        on_gpu = x.cuda()
        mock()
        result = compiled(on_gpu)
        counts = mock()
        assert_same(result, attend(x))
    assert counts["graph_nodes"] == 3


def test_a_bias_and_a_residual_take_no_launch_of_their_own(mock):
    def block(x, weight, bias):
        return x + F.linear(x, weight, bias)

    compiled = retape.compile(block, pure=True)
    inputs = [normal(*shape, dtype="float64") for shape in [(7, 5), (5, 5), (5,)]]
    for _ in range(3):
        mock()
        assert_same(compiled(*(x.cuda() for x in inputs)), block(*inputs))
    assert mock()["graph_nodes"] == 1


def test_a_reduction_with_few_outputs_fills_the_card_in_one_launch(mock):
    x = retape.ones(32768, 32, device="cuda")
    total = retape.compile(lambda: x.sum(0), pure=True)
    for _ in range(3):
        mock()
        result = total()
    assert mock()["graph_nodes"] == 1
    assert "131072 threads" in total.explain()
    assert result.tolist() == [32768] * 32


def test_an_upload_waits_only_when_the_pinned_memory_is_full(mock):
    source = retape.empty(750_001)
    moved = []
    mock()
    for value in range(15):
        moved.append(source.fill_(value).cuda())
        if value == 7:
            assert mock()["waits"] == 0
    assert mock()["waits"] > 0
    assert all((x.cpu() == value).all() for value, x in enumerate(moved))
