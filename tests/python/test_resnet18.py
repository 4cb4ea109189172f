"""Published weights in ResNet-18. RETAPE_RESNET18 names their file."""

import os
import runpy
import sys

import numpy as np
import pytest

import retape
from retape.vision import models


def resnet_of(lib, monkeypatch):
    """The model, from its source with `lib` in the place of retape."""
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "retape", lib)
        return runpy.run_path(models.__file__)["resnet18"]().eval()


@pytest.mark.skipif(
    "RETAPE_RESNET18" not in os.environ,
    reason="RETAPE_RESNET18 names no weights: .ci/run fetches them",
)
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
