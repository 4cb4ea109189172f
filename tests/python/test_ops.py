"""Runs each row of the op table in every way."""

import pytest

import numpy_reference
import ops
import retape
from support import assert_same, gear_of, normal

ROWS = ops.collect("ROWS")
ERRORS = ops.collect("ERRORS")
DIFFERENTIABLE = [row for row in ROWS if any(spec.differentiable for spec in row.inputs)]


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=str)


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def pull_back(lib, outputs, inputs):
    """The inputs' gradients, on the tape, from random gradients of the outputs."""
    pairs = [(seed, output) for seed, output in enumerate(outputs) if output.requires_grad]
    if not pairs:
        return [lib.zeros_like(x) for x in inputs]
    seeds = [normal(*y.shape, seed=seed, lib=lib).to(y) for seed, y in pairs]
    taped = [output for _, output in pairs]
    return lib.autograd.grad(taped, inputs, seeds, create_graph=True, materialize_grads=True)


def with_derivatives(lib, function, orders=2):
    def run(*tensors):
        inputs = [tensor for tensor in tensors if tensor.requires_grad]
        outputs = as_tuple(function(*tensors))
        first = pull_back(lib, outputs, inputs)
        second = pull_back(lib, first, inputs) if orders == 2 else []
        return [[tensor.detach() for tensor in part] for part in (outputs, first, second)]

    return run


def references(torch, run):
    """`run(lib)` for NumPy if it has the ops, and for PyTorch if it is there. Or else it skips."""
    try:
        found = [run(numpy_reference)]
    except numpy_reference.Unsupported:
        return [run(torch)]
    return [*found, run(torch)] if torch else found


@each(ROWS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values_and_dtypes_are_those_of_the_references(torch, row, dtype):
    def run(lib):
        return row.function(lib)(*row.tensors(lib, dtype))

    ours = run(retape)
    for expected in references(torch, run):
        assert_same(ours, expected)


def test_numpy_has_the_ops_of_most_rows():
    lacking = 0
    for row in ROWS:
        try:
            row.function(numpy_reference)(*row.tensors(numpy_reference))
        except numpy_reference.Unsupported:
            lacking += 1
    assert lacking < len(ROWS) / 2


@each(DIFFERENTIABLE)
def test_two_orders_of_derivatives_agree_with_finite_differences_and_pytorch(torch, row):
    def run(lib):
        function = with_derivatives(lib, row.function(lib), row.orders)
        return function(*row.tensors(lib, requires_grad=True))

    function, inputs = row.function(retape), row.tensors(retape, requires_grad=True)
    if row.smooth and any(output.requires_grad for output in as_tuple(function(*inputs))):
        assert retape.gradcheck(function, inputs)
        assert retape.gradgradcheck(function, inputs)
    if torch or not row.smooth:
        assert_same(run(retape), run(torch))


@each([row for row in DIFFERENTIABLE if "::-1" not in row.source])  # A copy in PyTorch.
def test_a_result_that_is_no_view_in_a_reference_is_the_base_of_its_views(torch, row):
    def run(lib):
        return as_tuple(row.function(lib)(*row.tensors(lib, requires_grad=True)))

    for result, *expected in zip(run(retape), *references(torch, run), strict=True):
        if getattr(result, "grad_fn", None) is not None and any(x._base is None for x in expected):
            total = result[...].add_(1).sum()
            assert (retape.autograd.grad(total, result)[0] == 1).all()


# An integer that is a tensor gives a view, so its value is read. Shapes don't depend on it.
READ_AN_INDEX = ("x[None, :, y[0, 0]]", "x = x * 1; x[y] = 5; x")


@each([row for row in ROWS if row.replayable])
def test_each_gear_equals_eager_on_new_data(row):
    function = with_derivatives(retape, row.function(retape))
    compiled = retape.compile(function, pure=True)
    for seed in range(3):
        found = compiled(*row.tensors(retape, requires_grad=True, seed=seed))
        assert_same(found, function(*row.tensors(retape, requires_grad=True, seed=seed)))
    assert gear_of(compiled) == ("deferred" if row.source in READ_AN_INDEX else "replayed")


def examples_of(row, differ, count=3):
    """The inputs of each example. Those that don't differ are those of the first."""
    drawn = [row.tensors(retape, seed=seed) for seed in range(count)]
    return [
        [x if own else first for x, first, own in zip(inputs, drawn[0], differ, strict=True)]
        for inputs in drawn
    ]


@each([row for row in ROWS if row.replayable and row.inputs])
def test_vmap_equals_a_loop(row):
    function, count = row.function(retape), len(row.inputs)
    for differ in {(True,) * count, *(tuple(i == j for j in range(count)) for i in range(count))}:
        columns = zip(*examples_of(row, differ), strict=True)
        inputs = [
            retape.stack(xs) if own else xs[0] for xs, own in zip(columns, differ, strict=True)
        ]
        try:
            in_dims = tuple(0 if own else None for own in differ)
            mapped = retape.vmap(function, in_dims, randomness="different")(*inputs)
        except retape.ValueError as error:
            if "all examples share" in str(error) and not all(differ):
                continue  # It writes in place to an input that doesn't differ.
            raise
        looped = [
            as_tuple(function(*[x.clone() for x in inputs])) for inputs in examples_of(row, differ)
        ]
        assert_same(as_tuple(mapped), [retape.stack(parts) for parts in zip(*looped, strict=True)])


@each(DIFFERENTIABLE)
def test_forward_mode_gives_the_jacobian_of_reverse_mode(row):
    def function(*inputs):
        outputs = as_tuple(row.function(retape)(*[x.clone() for x in inputs]))
        return [y.flatten() for y in outputs if y.is_floating_point()]

    chosen = tuple(i for i, spec in enumerate(row.inputs) if spec.differentiable)
    forward = retape.func.jacfwd(function, chosen, randomness="same")(*row.tensors(retape))
    assert_same(forward, retape.func.jacrev(function, chosen)(*row.tensors(retape)))


def specs_of(tensors):
    return [retape.Spec(tensor.shape, tensor.dtype) for tensor in tensors]


@each([row for row in ROWS if row.replayable])
def test_infer_gives_the_shapes_and_dtypes_of_eager(row):
    function, inputs = row.function(retape), row.tensors(retape)
    inferred = retape.infer(function, *specs_of(inputs))
    assert inferred.outputs == specs_of(as_tuple(function(*inputs)))


@each([row for row in ROWS if row.replayable])
def test_a_graph_equals_eager(row):
    function = row.function(retape)
    graph = retape.graph_of(function, *row.tensors(retape))
    assert_same(graph(*row.tensors(retape, seed=1)), function(*row.tensors(retape, seed=1)))


@each([row for row in ROWS if not row.replayable])
def test_an_op_that_needs_values_is_deferred_and_raises_under_infer(row):
    function, inputs = row.function(retape), row.tensors(retape)
    compiled = retape.compile(function, pure=True)
    for _ in range(2):
        assert_same(compiled(*row.tensors(retape)), function(*row.tensors(retape)))
    assert gear_of(compiled) == "deferred"
    with pytest.raises(retape.Error):
        retape.infer(function, *specs_of(inputs))


@each(ERRORS)
@pytest.mark.parametrize("wrap", [lambda f: f, retape.compile], ids=["eager", "compiled"])
def test_bad_input_raises_a_typed_error(row, wrap):
    with pytest.raises(row.kind, match=row.pattern or None):
        wrap(row.function(retape))(*row.tensors(retape))


@each([row for row in ERRORS if row.torch_raises])
def test_a_handler_of_pytorchs_exception_catches_ours(torch, row):
    with pytest.raises((RuntimeError, ValueError, IndexError, TypeError)) as theirs:
        row.function(torch)(*row.tensors(torch))
    builtin = next(kind for kind in theirs.type.__mro__ if kind.__module__ == "builtins")
    with pytest.raises(builtin):
        row.function(retape)(*row.tensors(retape))
