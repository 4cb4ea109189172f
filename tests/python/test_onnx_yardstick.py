"""The models that speed is judged on, through ONNX: from PyTorch to us, and on to ONNX Runtime."""

import importlib
import os
import warnings
from pathlib import Path

import numpy as np
import pytest

import retape
from onnx_files import onnx, run_elsewhere, tape_of

USUAL = ["tiny", "policy", "mlp", "cnn", "resnet", "gpt", "lstm", "pinn"]
WIDER = ["llama", "attention", "unet", "mobilenet", "dcgan", "tcn", "vae", "gnn", "recsys"]
WIDER += ["grucell", "ode", "ppo", "ensemble", "lmhead", "siren"]
# Their first axis is no batch.
FIXED = {"gnn", "ensemble"}
# These have no `forward`, so a part stands for them.
PARTS = {"vae": "encoder", "ppo": "actor"}
# PyTorch's older exporter refuses one of them, and its newer one takes seconds for each.
OLDER = [name for name in USUAL + WIDER if name != "gnn"]
NEWER = USUAL + WIDER if os.environ.get("RETAPE_ALL_EXPORTS") else ["gpt", "gnn"]


@pytest.fixture
def make(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")

    def model_and_input(lib, name):
        workloads = importlib.import_module("workloads" if name in USUAL else "wider")
        lib.manual_seed(0)
        model = workloads.WORKLOADS[name](lib).model
        for buffer in (b for key, b in model.named_buffers() if "running" in key):
            buffer += lib.rand(buffer.shape)
        x = workloads.batch(name)[0]
        return model.get_submodule(PARTS.get(name, "")).eval(), x if name in FIXED else x[:3]

    return model_and_input


def assert_near(found, expected):
    assert found.shape == expected.shape
    assert np.linalg.norm(found - expected) <= 1e-4 * np.linalg.norm(expected) + 1e-6


@pytest.mark.parametrize("name", USUAL + WIDER)
def test_ours_gives_our_outputs_in_onnx_runtime_at_another_batch(make, tmp_path, name):
    model, x = make(retape, name)
    path, axes = tmp_path / "model.onnx", {} if name in FIXED else {"x": {0: "batch"}}
    example = retape.tensor(x if name in FIXED else x[:2])
    retape.onnx.export(model, example, path, input_names=["x"], dynamic_axes=axes)
    onnx.checker.check_model(path, full_check=True)
    expected = model(retape.tensor(x)).detach().numpy()
    assert_near(run_elsewhere(path, x)[0], expected)
    assert_near(retape.onnx.load(path)(retape.tensor(x)).detach().numpy(), expected)


@pytest.mark.parametrize(
    ("name", "dynamo"), [(name, False) for name in OLDER] + [(name, True) for name in NEWER]
)
def test_pytorchs_gives_its_outputs_and_gradients(torch, make, tmp_path, name, dynamo):
    model, x = make(torch, name)
    path = tmp_path / "model.onnx"
    # Its optimisers merge, rename and transpose weights, and the test goes by their names.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        options = (
            {"optimize": False, "verbose": False} if dynamo else {"do_constant_folding": False}
        )
        torch.onnx.export(model, (torch.tensor(x),), path, dynamo=dynamo, **options)
    loaded = retape.onnx.load(path)
    y, expected = loaded(retape.tensor(x)), model(torch.tensor(x))
    assert_near(y.detach().numpy(), expected.detach().numpy())

    seed = np.random.default_rng(0).standard_normal(y.shape, np.float32)
    y.backward(retape.tensor(seed))
    expected.backward(torch.tensor(seed))
    ours = dict(loaded.named_parameters())
    for key, parameter in model.named_parameters():
        assert_near(ours[key].grad.numpy(), parameter.grad.numpy())


@pytest.mark.skipif(
    "RETAPE_MINILM" not in os.environ, reason="RETAPE_MINILM names no model: .ci/run fetches it"
)
def test_minilm_gives_onnx_runtimes_embeddings_through_our_own_ops():
    path = os.environ["RETAPE_MINILM"]
    tokens = np.random.default_rng(0).integers(1000, 30000, (3, 11))
    mask = (np.arange(11) < np.array([[11], [6], [0]])).astype(np.int64)
    inputs = tokens, mask, np.zeros_like(tokens)
    model = retape.onnx.load(path)
    embeddings = model(*map(retape.tensor, inputs))
    np.testing.assert_allclose(embeddings.detach(), run_elsewhere(path, *inputs)[0], atol=2e-5)
    assert {"scaled_dot_product_attention", "gelu", "layer_norm"} <= set(tape_of(embeddings))
    assert not {"softmax", "erf", "sqrt", "clone"} & set(tape_of(embeddings))
