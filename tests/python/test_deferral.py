"""A compiled function may have any Python in it, and its kernels still run as plans."""

import _thread
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import retape
import retape.nn.functional as F
from retape import nn, optim
from retape.utils.checkpoint import checkpoint
from support import assert_same, gear_of, normal, perceptron


def same_both_ways(scenario):
    assert_same(scenario(retape.compile), scenario(lambda function: function))


@pytest.mark.parametrize(
    "action",
    [
        lambda x: x.sum().item(),
        lambda x: x.tolist(),
        lambda x: np.asarray(x).copy(),
        lambda x: np.from_dlpack(x).copy(),
        lambda x: repr(x),
        lambda x: 1 if x[0] > 0 else 2,
        lambda x: x[: x.argmax()],
        lambda x: x[x > 0],
        lambda x: x.nonzero(),
        lambda x: ThreadPoolExecutor(1).submit(x.add_, 1).result(),
    ],
)
def test_the_kernels_around_a_read_of_values_run_as_plans(action):
    def function(x):
        y = x * 2 + 1
        return action(y), (y * 3).exp()

    compiled = retape.compile(function)
    for seed in (0, 1, 2, 3, 3, 3):
        assert_same(compiled(normal(5, seed=seed)), function(normal(5, seed=seed)))
    assert gear_of(compiled) == "deferred"
    assert "mul+exp" in compiled.explain()


def test_fullgraph_raises_at_a_read_of_values_and_nowhere_else():
    calls = []
    counting = retape.compile(lambda x: calls.append(0) or x * len(calls), fullgraph=True)
    assert [counting(retape.ones(1)).item() for _ in range(3)] == [1, 2, 3]
    with pytest.raises(retape.CompileError, match=r"fullgraph.*item\(\)"):
        retape.compile(lambda x: x.item(), fullgraph=True, mode="max-autotune")(retape.ones(1))
    with pytest.raises(ValueError, match="mode"):
        retape.compile(len, mode="fastest")


def test_a_weight_that_is_annealed_on_every_call_makes_no_new_plan():
    settings = {"beta": 1.0}
    function = retape.compile(lambda x, n: (x * settings["beta"] + n).sum())
    for n in range(300):
        settings["beta"] *= 0.99
        assert function(retape.ones(2), n).item() == pytest.approx(2 * (settings["beta"] + n))
    assert (gear_of(function), function._plans_made()) == ("deferred", 2)


def test_an_array_counts_as_it_was_when_the_op_was_called():
    def scenario(wrap):
        array = np.zeros(3, "float32")
        shared = retape.from_numpy(array)

        @wrap
        def function(x):
            before = x * shared
            array[0] += 1
            shared.mul_(2)
            return before, x * shared + float(array[0])

        return [function(normal(3)) for _ in range(5)]

    same_both_ways(scenario)


def test_an_exception_leaves_what_eager_code_leaves():
    def scenario(wrap):
        net = nn.Module()
        net.register_buffer("count", retape.zeros(()))

        @wrap
        def function(rows):
            net.count = net.count + 1
            found = retape.arange(3.0)[rows]
            net.table = found + net.count
            try:
                return found[rows]
            except IndexError:
                return -net.table

        with pytest.raises(IndexError):
            function(retape.tensor([9]))
        return hasattr(net, "table"), [function(retape.tensor([n])) for n in (0, 1, 0)], net.count

    same_both_ways(scenario)


def test_a_backward_pass_may_go_into_ops_from_outside():
    def scenario(wrap):
        w = normal(3).requires_grad_()
        finish = wrap(lambda hidden: hidden.square().sum().backward())
        for _ in range(5):
            finish(w.tanh())
        return w.grad

    same_both_ways(scenario)


def test_many_lengths_take_no_more_memory_than_the_longest():
    def peak(wrap, lengths):
        model = perceptron(widths=(5, 256, 3))
        step = wrap(lambda x: model(x).sum().backward())
        retape.reset_peak_memory_stats()
        before = retape.memory_stats().live_bytes
        for length in lengths:
            step(retape.ones(length, 5))
        return retape.memory_stats().peak_bytes - before

    longest = peak(lambda function: function, [400] * 4)
    assert peak(retape.compile, [*range(300, 401, 5)] * 4) <= 1.1 * longest


def test_a_large_batch_from_numpy_does_not_cut_the_plan_in_two():
    images = np.random.default_rng(0).standard_normal((300, 1, 32, 32), np.float32)
    conv, log = nn.Conv2d(1, 8, 3), []

    def step(x):
        log.append(0)
        y = F.max_pool2d(conv(x).relu(), 2).detach()
        images[0] += 1  # The kernels that are still queued must not see this.
        return y

    expected = F.max_pool2d(conv(retape.tensor(images)).relu(), 2)
    compiled = retape.compile(step)
    assert_same(compiled(retape.from_numpy(images)), expected)
    assert "conv2d+relu" in compiled.explain()


@pytest.mark.parametrize("pure", [False, True])
def test_a_checkpoint_saves_memory_in_a_plan(pure):
    def block(x):
        for _ in range(8):
            x = (x @ w).tanh()
        return x - x.mean(0)  # Otherwise tiles of the batch save as much.

    def peak(call):
        log = []

        def step(x):
            pure or log.append(0)
            for _ in range(8):
                x = call(x)
            x.sum().backward()

        retape.reset_peak_memory_stats()
        before, step = retape.memory_stats().live_bytes, retape.compile(step, pure=pure)
        for _ in range(3):
            step(retape.ones(1024, 16))
        assert gear_of(step) == ("replayed" if pure else "deferred")
        return retape.memory_stats().peak_bytes - before

    w = normal(16, 16).requires_grad_()
    assert peak(lambda x: checkpoint(block, x)) < peak(block) / 2


def test_a_checkpoint_updates_running_statistics_once():
    norm = nn.BatchNorm1d(1, momentum=0.5)
    checkpoint(norm, retape.tensor([[3.0], [5.0]], requires_grad=True)).square().sum().backward()
    assert (norm.running_mean.item(), norm.num_batches_tracked.item()) == (2, 1)


def test_threads_that_share_a_function_lose_no_gradient():
    w = retape.zeros(256, 256, requires_grad=True)
    step = retape.compile(lambda x: (x @ w).sum().backward())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(step, [retape.ones(128, 256)] * 200))
    assert retape.equal(w.grad, retape.full((256, 256), 128.0 * 200))


def test_an_interrupt_is_noticed_between_the_kernels_of_a_replay():
    done, eye = retape.zeros(()), retape.eye(384)

    @retape.compile(pure=True)
    def spin(x):
        for _ in range(200):
            x = x @ eye
            done.add_(x[0, 0])

    spin(eye.clone()), spin(eye.clone())
    # No bytecode runs between these two, so the signal is still pending when the replay begins.
    calls = [partial(_thread.interrupt_main), partial(spin, eye.clone())]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may ignore it.
    with pytest.raises(KeyboardInterrupt):
        list(map(partial.__call__, calls))
    signal.signal(signal.SIGINT, before)
    assert 400 <= done.item() < 600


def test_a_step_may_take_its_batch_step_its_scheduler_and_save(tmp_path):
    def scenario(wrap):
        model = perceptron()
        optimizer = optim.Adam(model.parameters(), lr=0.1)
        scheduler = optim.lr_scheduler.StepLR(optimizer, 1, 0.5)
        dataset = retape.utils.data.TensorDataset(normal(12, 5), normal(12, 3))
        batches = iter(retape.utils.data.DataLoader(dataset, batch_size=2))

        @wrap
        def step():
            x, y = next(batches)
            optimizer.zero_grad()
            F.mse_loss(model(x), y).backward()
            optimizer.step()
            scheduler.step()
            retape.save(model.state_dict(), tmp_path / "weights")
            return retape.load(tmp_path / "weights")

        return [step() for _ in range(6)]

    same_both_ways(scenario)


def test_infer_and_summary_leave_a_module_as_it_was():
    class Caching(nn.Module):
        def __init__(self):
            super().__init__()
            self.mask, self.tables, self.calls = None, {}, 0

        def forward(self, x):
            self.calls += 1
            if self.mask is None:
                self.mask = retape.ones(4, 4).tril()
            return x @ self.mask + self.tables.setdefault("shift", retape.ones(4))

    model = Caching()
    retape.summary(model, (2, 4))
    retape.infer(lambda x: model(x), retape.Spec((2, 4)))
    assert (model.mask, model.tables, model.calls) == (None, {}, 0)
    assert model(retape.ones(1, 4)).tolist() == [[5, 4, 3, 2]]
