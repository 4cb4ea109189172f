"""The tape, as Python reaches it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import retape
from retape import autograd, enable_grad, is_grad_enabled, no_grad, set_grad_enabled
from support import normal


def leaf(value):
    return retape.tensor(value, dtype=retape.float64, requires_grad=True)


def test_grad_modes_nest_and_end_on_an_exception():
    with no_grad():
        with enable_grad():
            assert (leaf(1) * 2).requires_grad
        with pytest.raises(KeyError), set_grad_enabled(True):
            raise KeyError
        assert not (leaf(1) * 2).requires_grad
        assert ThreadPoolExecutor(1).submit(is_grad_enabled).result()
    assert is_grad_enabled()


@pytest.mark.parametrize("make", [lambda: no_grad, no_grad, lambda: set_grad_enabled(False)])
def test_a_decorator_covers_the_function_and_not_its_caller(make):
    @make()
    def function():
        return is_grad_enabled()

    @make()
    def generator():
        sent = yield is_grad_enabled()
        yield sent, is_grad_enabled()

    steps = generator()
    assert (function(), next(steps), is_grad_enabled()) == (False, False, True)
    assert (steps.send("sent"), list(steps)) == (("sent", False), [])
    assert function.__name__ == "function"


def test_set_grad_enabled_is_also_a_plain_call():
    with enable_grad():
        set_grad_enabled(False)
        assert not is_grad_enabled()


def test_backward_takes_gradients_and_inputs():
    x, y = leaf([1, 2]), leaf([3, 4])
    product = x * y
    product.backward(retape.tensor([1, 10]).double(), retain_graph=True, inputs=x)
    autograd.backward([product.sum(), y], [None, retape.ones_like(y)], inputs=iter([y]))
    assert (x.grad.tolist(), y.grad.tolist()) == ([3, 40], [2, 3])
    with pytest.raises(retape.AutogradError, match="retain_graph"):
        product.sum().backward()


def test_an_unused_input_is_an_error_or_none_or_zero():
    x, unused = leaf(3), leaf(1)
    with pytest.raises(retape.AutogradError, match="allow_unused"):
        autograd.grad(x * x, [x, unused])
    assert autograd.grad(x * x, [x, unused], allow_unused=True)[1] is None
    assert [g.item() for g in autograd.grad(x * x, [x, unused], materialize_grads=True)] == [6, 0]
    assert x.grad is None


def test_gradcheck_passes_other_arguments_on_and_names_a_wrong_gradient():
    x = normal(3, dtype="float64").requires_grad_()
    assert autograd.gradcheck(lambda scale, x: x.tanh() * scale, (2.5, x))
    with pytest.raises(retape.GradcheckError, match="input 0"):
        autograd.gradcheck(lambda x: x * x.detach(), x)
    assert not retape.gradcheck(lambda x: x * x.detach(), x, raise_exception=False)
    with pytest.raises(ZeroDivisionError):
        autograd.gradgradcheck(lambda x: 1 / 0, x)


def test_dropped_graphs_leave_no_memory_behind():
    x = leaf([1, 2, 3])
    before = retape.memory_stats().live_bytes
    for _ in range(1000):
        autograd.grad(x.tanh().sum(), x, create_graph=True)
    assert retape.memory_stats().live_bytes <= before


def test_inference_mode_keeps_ops_off_the_tape():
    for mode in (retape.inference_mode, retape.inference_mode(), retape.inference_mode(mode=True)):
        assert not mode(is_grad_enabled)()
    with retape.inference_mode():
        assert not (leaf(1) * 2).requires_grad
        with retape.inference_mode(False):
            assert (leaf(1) * 2).requires_grad
    assert is_grad_enabled()


def test_grad_is_only_for_its_inputs():
    x = leaf(3)
    assert autograd.grad(x * x, x, only_inputs=True)[0].item() == 6
    with pytest.raises(ValueError, match="only_inputs"):
        autograd.grad(x * x, x, only_inputs=False)
