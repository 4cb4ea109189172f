"""Each row of the op table on the GPU, against the CPU."""

import functools
import re

import pytest

import retape
from support import assert_same, leaves
from test_ops import (
    DIFFERENTIABLE,
    ERRORS,
    READ_AN_INDEX,
    ROWS,
    as_tuple,
    each,
    examples_of,
    with_derivatives,
)

MAKERS = {"arange", "empty", "eye", "full", "linspace", "ones", "tensor", "zeros"}
MAKERS |= {"as_tensor", "rand", "randint", "randn", "randperm"}
MAKERS |= {"logspace", "tril_indices", "triu_indices"}


class OnGpu:
    """retape, whose new tensors are on the GPU."""

    def __getattr__(self, name):
        member = getattr(retape, name)
        return functools.partial(member, device="cuda") if name in MAKERS else member


def moved(tensors):
    return [x.detach().cuda().requires_grad_(x.requires_grad) for x in tensors]


def assert_on_gpu(results):
    assert all(x.is_cuda for x in leaves(results) if isinstance(x, retape.Tensor))


@each(ROWS)
def test_float32_values_are_the_cpus(row):
    inputs = row.tensors(retape, "float32")
    on_gpu = row.function(OnGpu())(*moved(inputs))
    if not any(words in row.source for words in ("lib.Tensor(", "'cpu'", "lib.normal(2, 0")):
        assert_on_gpu(on_gpu)
    assert_same(on_gpu, row.function(retape)(*inputs))


@each([row for row in ROWS if any(spec.differentiable for spec in row.inputs)])
def test_first_derivatives_are_the_cpus(row):
    def gradients(lib, inputs):
        outputs = [y for y in leaves(row.function(lib)(*inputs)) if y.requires_grad]
        retape.manual_seed(1)
        retape.autograd.backward(outputs, [retape.randn_like(y) for y in outputs])
        return [x.grad for x in inputs]

    inputs = row.tensors(retape, requires_grad=True)
    on_gpu = gradients(OnGpu(), moved(inputs))
    assert_on_gpu(on_gpu)
    assert_same(on_gpu, gradients(retape, inputs))


@each([row for row in ROWS if row.replayable or any(spec.differentiable for spec in row.inputs)])
def test_two_orders_of_derivatives_are_the_cpus_eagerly_and_replayed(row):
    on_cpu = with_derivatives(retape, row.function(retape))
    on_gpu = with_derivatives(retape, row.function(OnGpu()))
    # The second replay is the first that runs as a graph.
    compiled = [retape.compile(on_gpu, pure=True)] * 4 if row.replayable else []
    for seed, function in enumerate([on_gpu, *compiled]):
        inputs = row.tensors(retape, requires_grad=True, seed=seed)
        assert_same(function(*moved(inputs)), on_cpu(*inputs))


@each([row for row in ROWS if row.replayable and row.inputs])
def test_vmap_is_the_cpus(row):
    def mapped(lib, move):
        columns = zip(*examples_of(row, [True] * len(row.inputs)), strict=True)
        inputs = move([retape.stack(column) for column in columns])
        retape.manual_seed(1)
        return retape.vmap(row.function(lib), randomness="different")(*inputs)

    assert_same(mapped(OnGpu(), moved), mapped(retape, list))


@each(DIFFERENTIABLE)
def test_jvp_is_the_cpus(row):
    places = [i for i, spec in enumerate(row.inputs) if spec.differentiable]

    def tangents(lib, move):
        inputs, directions = (move(row.tensors(retape, seed=seed)) for seed in (0, 1))

        def function(*primals):
            given = dict(enumerate(inputs)) | dict(zip(places, primals, strict=True))
            outputs = as_tuple(row.function(lib)(*[x.clone() for x in given.values()]))
            return [y for y in outputs if y.is_floating_point()]

        retape.manual_seed(1)
        chosen = [tuple(tensors[i] for i in places) for tensors in (inputs, directions)]
        return retape.func.jvp(function, *chosen)[1]

    on_gpu = tangents(OnGpu(), moved)
    assert_on_gpu(on_gpu)
    assert_same(on_gpu, tangents(retape, list))


# As docs/gpu.md lists them. The rows that can't be replayed are those that read values.
THROUGH_THE_HOST = re.compile(
    r"lib\.(linalg|fft|i?stft)|multinomial|randperm|'cpu'|(einsum|tensordot|\.mm)\(.* int64"
    r"|scatter_reduce.*'am(ax|in)'"
)


def test_only_the_listed_ops_go_through_the_host(mock):
    def waits(row):
        function, inputs = row.function(OnGpu()), moved(row.tensors(retape, requires_grad=True))
        mock()
        (with_derivatives(retape, function) if row in DIFFERENTIABLE else function)(*inputs)
        return mock()["waits"] > 0

    waiting = [row for row in ROWS if row.replayable and waits(row)]
    unlisted = {row.source for row in waiting if not THROUGH_THE_HOST.search(str(row))}
    assert sorted(unlisted) == sorted(READ_AN_INDEX)


@each(ERRORS)
def test_bad_input_raises_by_the_next_synchronisation(row):
    def run():
        row.function(OnGpu())(*moved(row.tensors(retape)))
        retape.cuda.synchronize()

    with pytest.raises(row.kind, match=row.pattern or None):
        run()
