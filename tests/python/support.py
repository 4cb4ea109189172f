"""What tests share. A `lib` is retape or torch, so that one function runs on both."""

import itertools
import subprocess
import sys
import textwrap

import numpy as np

import retape

TOLERANCES = {"float32": (2e-5, 2e-6), "float64": (1e-10, 1e-12)}


def to_array(value):
    return value.numpy(force=True) if hasattr(value, "detach") else np.asarray(value)


def assert_same(actual, expected):
    """Trees of tensors agree in shape and dtype, and in value to rounding."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        assert_same(list(actual.values()), list(expected.values()))
    elif isinstance(expected, tuple | list):
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs)
    elif not hasattr(expected, "dtype"):
        assert actual == expected
    else:
        actual, expected = to_array(actual), to_array(expected)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.name in TOLERANCES:
            np.testing.assert_allclose(actual, expected, *TOLERANCES[expected.dtype.name])
        else:
            np.testing.assert_array_equal(actual, expected)


def normal(*shape, seed=0, lib=retape, dtype="float32"):
    return lib.from_numpy(np.array(np.random.default_rng(seed).standard_normal(shape), dtype))


def perceptron(lib=retape, widths=(5, 7, 3), dropout=None):
    """Its weights are the same in each library."""
    layers = []
    for fan_in, fan_out in itertools.pairwise(widths):
        layers += [lib.nn.Tanh()] if layers else []
        layers += [lib.nn.Dropout(dropout)] if layers and dropout is not None else []
        layers.append(lib.nn.Linear(fan_in, fan_out))
    model = lib.nn.Sequential(*layers)
    with lib.no_grad():
        for seed, parameter in enumerate(model.parameters()):
            parameter.copy_(normal(*parameter.shape, seed=seed, lib=lib) / 2)
    return model


def run_script(source):
    """Runs a program in a process of its own, which must end cleanly, and returns its output."""
    command = [sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
