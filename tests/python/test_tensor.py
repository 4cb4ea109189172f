"""A tensor as a Python object."""

import contextlib
import copy
import gc
import itertools
import math
import operator
import pickle
import weakref

import numpy as np
import pytest

import retape
from retape import _C, nn
from support import assert_same, normal


def test_one_object_stands_for_each_tensor():
    x = retape.ones(3, requires_grad=True)
    x.sum().backward()
    assert x.grad is x.grad
    assert x.contiguous() is x.float() is x.to("cpu") is x
    assert x.detach() is not x
    assert x[...] is not x
    assert {x: "found"}[x.requires_grad_()] == "found"


def test_a_tensor_takes_attributes_and_is_collected_from_a_cycle():
    x = retape.ones(3)
    x.me = x
    watcher = weakref.ref(x)
    del x
    gc.collect()
    assert watcher() is None


def test_a_callback_can_fetch_a_tensor_whose_object_is_dying():
    class Marked(retape.Tensor):
        pass

    x, fetched = retape.ones(2), []
    x.grad = Marked([1, 2])
    assert x.grad.tolist() == [1, 2]
    grad = Marked([3, 4])
    x.grad = grad
    weakref.finalize(grad, lambda: fetched.append(x.grad))
    del grad
    assert fetched[0] is x.grad
    assert fetched[0].tolist() == [3, 4]


def test_attributes_describe_the_layout():
    x = retape.zeros(2, 3, 4)[1].T
    assert (x.shape, x.stride(), x.storage_offset()) == ((4, 3), (1, 4), 12)
    assert (x.ndim, len(x), x.size(-1), x.numel(), x.is_contiguous()) == (2, 4, 3, 12, False)
    assert (x.dtype, x.device, x.element_size()) == (retape.float, retape.device("cpu"), 4)
    assert repr(x.shape[:1] + (2,)) == "retape.Size([4, 2])"  # noqa: RUF005
    assert x.size().numel() == 12


def test_a_tensor_with_one_element_converts_to_numbers():
    assert [type(retape.tensor(v).item()) for v in (True, 2, 2.5)] == [bool, int, float]
    assert (int(retape.tensor([-2.7])), float(retape.tensor(3))) == (-2, 3.0)
    assert int(retape.tensor(2.0**70)) == 2**70
    assert "abc"[retape.tensor(1)] == "b"
    assert retape.tensor(0.25)
    assert not retape.tensor([0])
    assert f"{retape.tensor(0.25):.3f} {retape.tensor([1])}" == "0.250 tensor([1])"


@pytest.mark.parametrize(
    ("convert", "value", "error"),
    [
        (bool, [1, 2], RuntimeError),
        (float, [], RuntimeError),
        (int, math.nan, ValueError),
        (operator.index, 1.0, TypeError),
        (len, 1, TypeError),
        (iter, 1, TypeError),
    ],
)
def test_a_conversion_without_an_answer_raises(convert, value, error):
    with pytest.raises(error):
        convert(retape.tensor(value))


def test_the_tape_shows_in_attributes():
    x = retape.ones(2, 2, requires_grad=True)
    y = retape.matmul(x, x, transpose_b=True)
    assert (x.is_leaf, x.grad_fn, x.grad, y.is_leaf) == (True, None, None, False)
    assert y.grad_fn.name() == "matmul(transpose_b)"
    y.sum().backward()
    x.data -= x.grad
    assert x.tolist() == [[-3, -3], [-3, -3]]
    x.grad, x.requires_grad, x.data = None, False, retape.arange(3.0)
    assert (x.grad, x.requires_grad, x.tolist()) == (None, False, [0, 1, 2])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_values_type_and_attributes_and_shares_nothing(duplicate):
    original = nn.Parameter(retape.arange(6.0).view(2, 3).T)
    original.tag = ["weight"]
    first, second, plain = duplicate([original, original, original.detach().long()])
    original.data.zero_()
    assert first is second
    assert (type(first), first.requires_grad, first.tag) == (nn.Parameter, True, ["weight"])
    assert first.tolist() == plain.tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (type(plain), plain.dtype) == (retape.Tensor, retape.long)
    constants = [retape.int8, retape.relu, nn.functional.linear, retape.Tensor.sum, first.shape]
    assert duplicate(constants) == constants


def test_a_generator_repeats_its_stream_and_leaves_the_default_one_alone():
    generator = retape.Generator().manual_seed(-5)
    state, twin = retape.default_generator.get_state(), copy.deepcopy(generator)
    drawn = retape.randn(9, generator=generator)
    assert_same(retape.empty(9).normal_(generator=twin), drawn)
    assert_same(retape.default_generator.get_state(), state)
    assert generator.initial_seed() == 2**64 - 5
    assert retape.rand(9, generator=generator).tolist() != retape.rand(9).tolist()
    assert sorted(retape.randperm(7).tolist()) == list(range(7))
    assert set(retape.randint(2, 5, (99,)).tolist()) == {2, 3, 4}


def test_a_function_that_a_class_holds_is_not_a_method():
    class Holder:
        activation = retape.relu

    assert Holder().activation(retape.tensor(-1)).item() == 0


def test_hints_are_accepted():
    x = retape.zeros(2, pin_memory=True).to("cpu", retape.int32, True, True)
    assert x.copy_(retape.ones(2), non_blocking=True).tolist() == [1, 1]


def test_no_argument_of_a_wrong_type_crashes_any_function():
    scopes = [_C.functions, _C.functional, _C.init, retape.Tensor]
    functions = [
        function
        for scope in scopes
        for name, function in vars(scope).items()
        if type(function).__module__ == "retape._C" and not name.startswith("set_")
    ]
    assert len(functions) > 100
    for function, wrong in itertools.product(functions, [object(), [None], {1: np.ones(2)}]):
        for count in range(4):
            with pytest.raises(TypeError):
                function(wrong, *[normal(2, 2)] * count)
            with contextlib.suppress(TypeError, retape.Error):  # A hint may be anything.
                function(*[normal(2, 2)] * count, wrong)


@pytest.mark.parametrize(
    "index",
    [
        "[range(2), y]",
        "[lib.arange(2), y]",
        "[[0, 1], [1, 0]]",
        "[[0, 1]]",
        "[0, (1, 0)]",
        "[y]",
        "[y[0], y[1]]",
        "[np.array([0, 1])]",
        "[slice(None), 0]",
    ],
)
def test_a_list_that_pytorch_takes_for_a_tuple_raises(index):
    x, items = normal(2, 3, 4), eval(index, {"lib": retape, "np": np, "y": retape.tensor([1, 0])})
    for use in (x.__getitem__, lambda items: x.__setitem__(items, 0)):
        with pytest.raises(IndexError, match=r"tuple\(items\).*tensor\(items\)"):
            use(items)


@pytest.mark.parametrize(
    "source",
    [
        "x[[1, 0]], x[[np.int64(1)]], x[[]], x[[[0, 1]],], x[[[1]] * 32], x[[lib.tensor([1])]]",
        "4 in x, 4.5 in x, x[1] in x, x[1] + 9 in x, 0 in x[0, 0], 0 in x[:0]",
        "reversed(x), reversed(x[0, 1]), x.nelement()",
        "x.to(float), x.float().to(int), x.to('cpu', bool), x.sum(dtype=float)",
        "lib.ones(2, dtype=int), lib.tensor([0.1], dtype=float), lib.finfo(float).eps",
        "lib.nn.Linear(1, 1).to(float).bias * 0, lib.nn.LayerNorm(2, dtype=float).weight",
        "lib.pi, lib.e, lib.inf, repr(lib.nan)",
        "lib.FloatTensor([1, 2]), lib.DoubleTensor([[0.1]]), lib.LongTensor((1.7, 2))",
        "lib.IntTensor(range(2)), lib.BoolTensor([2, 0]), lib.ByteTensor(np.ones(2))",
        "lib.FloatTensor(), lib.IntTensor(2, 3).zero_(), lib.LongTensor(x)",
        "lib.ByteTensor(2).zero_(), lib.BoolTensor(x.shape).zero_(), lib.IntTensor.dtype.itemsize",
        "(a := np.ones(2, 'float32'), lib.FloatTensor(a).add_(1))",
        "[isinstance(y, lib.LongTensor) for y in (x, x.int(), x.to('meta'), 1)]",
        "x.type(lib.FloatTensor), x.type(lib.Tensor), x.type('torch.IntTensor'), x.type(lib.int8)",
        "x.type(x.half().type()), x.type(lib.LongTensor) is x",
        "[y.type().partition('.')[2] for y in (x, x.bfloat16(), x.bool(), x.to('meta'))]",
    ],
)
@pytest.mark.filterwarnings("ignore:Using a non-tuple sequence")
def test_an_expression_means_what_it_does_in_pytorch(torch, source):
    ours, theirs = (
        eval(source, {"lib": lib, "np": np, "x": lib.arange(6).view(2, 3)})
        for lib in (retape, torch)
    )
    assert_same(ours, theirs)


def test_a_type_or_an_element_that_does_not_fit_raises():
    x = retape.arange(3)
    with pytest.raises(TypeError, match="FloatTensor: .*LongTensor"):
        retape.FloatTensor(x)
    with pytest.raises(ValueError, match="'float32'"):
        x.type("float32")
    with pytest.raises(RuntimeError, match="str"):
        _ = "a" in x


def test_pin_memory_copies():
    x = normal(3)
    assert_same(x.pin_memory(), x)
    assert x.pin_memory().data_ptr() != x.data_ptr()
