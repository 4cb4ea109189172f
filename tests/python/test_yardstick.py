"""The models that speed is judged on also learn as they do in PyTorch."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import retape

NAMES = ["tiny", "policy", "mlp", "cnn", "resnet", "gpt", "lstm", "pinn"]
ODD = {"width": 50, "batch": 7, "image": 30, "length": 19}
FORMS = {"usual": {}, "odd": ODD, "odd float64": ODD | {"dtype": "float64", "depth": 2}}


@pytest.mark.parametrize("sizes", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("name", NAMES)
def test_twenty_steps_follow_pytorchs_losses(torch, monkeypatch, name, sizes):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    measure = importlib.import_module("measure")
    form = measure.Form(**sizes)

    def losses(lib, wrap=lambda step: step):
        work = measure.workload(lib, name, form)
        optimizer = lib.optim.Adam(work.model.parameters(), lr=1e-4)
        step = wrap(measure.train_step(work.model, work.loss, optimizer))
        batches = measure.tensors(lib.from_numpy, name, form)[:2]
        return np.array([step(*batch).item() for batch in batches * 10])

    def assert_follows(found, expected):
        fall = expected[0] - expected[-2]
        assert fall > 0
        # Within a hundredth of what the steps have changed, so that doing nothing can't pass.
        np.testing.assert_allclose(found, expected, rtol=0, atol=fall / 100)

    eager, compiled = losses(retape), losses(retape, retape.compile)
    assert_follows(compiled, eager)
    expected = losses(torch)
    assert_follows(eager, expected)
    assert_follows(compiled, expected)
