"""What tests share. A `lib` is retape or torch, so that one function runs on both."""

import copy
import itertools
import re
import subprocess
import sys
import textwrap

import numpy as np

import retape

TOLERANCES = {"float32": (2e-5, 2e-6), "float64": (1e-10, 1e-12)}
TOLERANCES |= {"complex64": TOLERANCES["float32"], "complex128": TOLERANCES["float64"]}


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


def gear_of(compiled):
    """That of its latest call."""
    return re.match(r"Gear: (\w+)", compiled.explain())[1]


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


def leaves(tree):
    """The tensors in nested tuples."""
    if isinstance(tree, tuple | list):
        return [leaf for part in tree for leaf in leaves(part)]
    return [] if tree is None else [tree]


def call_plainly(layer, *inputs):
    return layer(*inputs)


def check_gradients(layer, shapes, call=call_plainly):
    """Those of a float64 layer's inputs and parameters, against finite differences."""

    def function(*variables):
        return [y for y in leaves(call(layer, *variables[: len(shapes)])) if y.is_floating_point()]

    inputs = [normal(*shape, seed=seed, dtype="float64") for seed, shape in enumerate(shapes)]
    variables = [*(x.requires_grad_() for x in inputs), *layer.parameters()]
    assert retape.gradcheck(function, variables, fast_mode=True)


def compare_layers(torch, make, shapes, call=call_plainly, orders=1):
    """In float64, the gradients of `make(lib)` agree with finite differences. Its keys, results
    and gradients are PyTorch's."""
    ours = make(retape).double()
    with retape.no_grad():
        for parameter in ours.parameters():
            parameter += retape.randn_like(parameter) * 0.02  # No bias stays zero.
    check_gradients(copy.deepcopy(ours), shapes, call)
    theirs = make(torch).double()
    assert list(ours.state_dict()) == list(theirs.state_dict())
    theirs.load_state_dict({k: torch.from_numpy(to_array(v)) for k, v in ours.state_dict().items()})

    def results(lib, layer):
        def draw(shapes, first_seed):
            seeded = enumerate(shapes, first_seed)
            return [normal(*shape, seed=seed, lib=lib, dtype="float64") for seed, shape in seeded]

        def pull_back(outputs, **options):
            outputs = [output for output in outputs if output.requires_grad]
            seeds = draw([output.shape for output in outputs], 100)
            return lib.autograd.grad(outputs, variables, seeds, materialize_grads=True, **options)

        inputs = [x.requires_grad_() for x in draw(shapes, 0)]
        variables = [*inputs, *layer.parameters()]
        outputs = leaves(call(layer, *inputs))
        found = [outputs, pull_back(outputs, retain_graph=True)]
        if orders == 2:
            slopes = pull_back(outputs, create_graph=True)
            found += [slopes, pull_back(slopes)]
        return found

    assert_same(results(retape, ours), results(torch, theirs))
