"""Published weights in the ResNet-18 of the examples. RETAPE_RESNET18 names their file."""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import retape

EXAMPLES = Path(__file__).parents[2] / "examples"


def resnet_of(lib, monkeypatch):
    """The example's model, with `lib` in the place of retape."""
    with monkeypatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        runpy.run_path(EXAMPLES / "resnet18.py")  # What it imports keeps the real retape.
        patch.setitem(sys.modules, "retape", lib)
        patch.setitem(sys.modules, "retape.nn", lib.nn)
        patch.setitem(sys.modules, "retape.nn.functional", lib.nn.functional)
        return runpy.run_path(EXAMPLES / "resnet18.py")["ResNet18"]().eval()


@pytest.mark.skipif("RETAPE_RESNET18" not in os.environ, reason="the weights are not at hand")
def test_published_weights_give_pytorchs_logits(torch, monkeypatch):
    path = os.environ["RETAPE_RESNET18"]
    ours, theirs = resnet_of(retape, monkeypatch), resnet_of(torch, monkeypatch)
    assert isinstance(theirs, torch.nn.Module)
    ours.load_state_dict(retape.load(path))
    theirs.load_state_dict(pytest.importorskip("safetensors.torch").load_file(path))

    images = np.random.default_rng(0).standard_normal((2, 3, 224, 224), dtype=np.float32)
    expected = theirs(torch.from_numpy(images)).detach().numpy()
    for model in (ours, retape.compile(ours)):
        logits = model(retape.from_numpy(images)).detach().numpy()
        np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-4)
