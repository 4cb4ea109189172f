"""Whole training steps on the GPU, against the CPU."""

import copy
import importlib
from pathlib import Path

import numpy as np
import pytest

import retape
import retape.nn.functional as F
from retape import nn, optim
from support import assert_same, leaves, normal, perceptron

WRAPS = pytest.mark.parametrize("wrap", [lambda f: f, retape.compile], ids=["eager", "compiled"])
OPTIMIZERS = pytest.mark.parametrize(
    "make",
    [
        lambda p: optim.SGD(p, 0.1, weight_decay=0.1, maximize=True),
        lambda p: optim.SGD(p, 0.1, momentum=0.9, nesterov=True),
        lambda p: optim.Adam(p, 0.1, weight_decay=0.1, amsgrad=True),
        lambda p: optim.AdamW(p, 0.1),
        lambda p: optim.RMSprop(p, momentum=0.5, centered=True),
        optim.Adagrad,
        optim.Adadelta,
        optim.RAdam,
        optim.NAdam,
        optim.Adamax,
    ],
)


def step_of(model, optimizer, loss_of=F.mse_loss):
    def step(x, y):
        optimizer.zero_grad()
        loss = loss_of(model(x), y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        return loss.detach()

    return step


@pytest.mark.parametrize("name", ["tiny", "policy", "mlp", "cnn", "resnet", "gpt", "lstm", "pinn"])
def test_the_yardsticks_models_learn_as_on_the_cpu_in_one_graph(monkeypatch, name):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    measure = importlib.import_module("measure")

    def run(device):
        work = measure.workload(retape, name)
        model = work.model.double().to(device)
        step = retape.compile(measure.train_step(model, work.loss, optim.Adam(model.parameters())))
        batch = [x[:2].to(device) for x in measure.tensors(retape.from_numpy, name)[0]]
        batch = [x.double() if x.is_floating_point() else x for x in batch]
        return [step(*batch).item() for _ in range(6)], step.explain()

    losses, plan = run("cuda")
    np.testing.assert_allclose(losses, run("cpu")[0], rtol=1e-7)
    assert "CUDA graphs: 1." in plan


@WRAPS
@OPTIMIZERS
def test_optimizers_dropout_and_schedules_follow_the_cpu(make, wrap):
    def run(device):
        retape.manual_seed(0)
        # There are more parameters than one launch takes, and one of several blocks.
        model = perceptron(widths=(5, 900, *[3] * 30), dropout=0.1).double().to(device)
        optimizer = make(model.parameters())
        scheduler = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        step = wrap(step_of(model, optimizer))
        for seed in range(4):
            step(*(normal(6, n, seed=seed, dtype="float64").to(device) for n in (5, 3)))
            scheduler.step()
        return list(model.parameters()), [p.grad for p in model.parameters()]

    for ours, expected in zip(leaves(run("cuda")), leaves(run("cpu")), strict=True):
        np.testing.assert_allclose(ours.numpy(force=True), expected.detach(), 1e-6, 1e-9)


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_recurrent_layers_follow_the_cpu(kind):
    def run(layer, device):
        x = normal(4, 3, 5, dtype="float64").to(device).requires_grad_()
        sum((y * y).sum() for y in leaves(layer(x))).backward()
        with retape.no_grad():
            return layer(x), x.grad, [p.grad for p in layer.parameters()]

    layer = kind(5, 6, 2, bidirectional=True).double()
    assert_same(run(copy.deepcopy(layer).cuda(), "cuda"), run(layer, "cpu"))


def test_a_transformer_and_lbfgs_follow_the_cpu():
    def run(model, device):
        x = normal(5, 2, 8, dtype="float64").to(device)
        optimizer = optim.LBFGS(model.parameters(), max_iter=3, line_search_fn="strong_wolfe")

        def closure():
            optimizer.zero_grad()
            loss = F.mse_loss(model(x), x.flip(0))
            loss.backward()
            return loss

        optimizer.step(closure)
        return closure()

    model = nn.TransformerEncoderLayer(8, 2, 16, dropout=0).double()
    assert_same(run(copy.deepcopy(model).cuda(), "cuda"), run(model, "cpu"))


def test_a_warm_step_is_one_graph_between_two_copies(mock):
    model = perceptron(dropout=0.5).cuda()
    step = retape.compile(step_of(model, optim.Adam(model.parameters())))
    batches = [(normal(6, 5, seed=i).cuda(), normal(6, 3).cuda()) for i in range(10)]
    for batch in batches[:6]:
        step(*batch)
    mock()
    for batch in batches[6:]:
        step(*batch)
    assert mock().items() > {"launches": 12, "graphs": 4, "waits": 0, "allocations": 0}.items()


def test_a_plan_may_cross_between_devices_and_write_its_arguments():
    def function(x, counter):
        counter += 1
        on_host = (x.cuda() * counter).cpu().exp()
        return retape.linalg.inv(on_host.cuda()) @ x.cuda() * x[0, 0]

    compiled, counters = retape.compile(function, pure=True), retape.zeros(2, 3, device="cuda")
    for seed in range(4):
        x = normal(3, 3, seed=seed, dtype="float64") / 4
        assert_same(compiled(x, counters[0]), function(x, counters[1]))
    assert counters.tolist() == [[4, 4, 4]] * 2


def test_an_input_too_large_to_stage_is_read_where_it_is():
    step = retape.compile(lambda table, rows: table[rows].tanh().sum(0), pure=True)
    for seed in range(3):
        table = normal(1100, 4096, seed=seed)
        rows = retape.tensor([seed, 1099])
        assert_same(step(table.cuda(), rows.cuda()), step(table, rows))


@WRAPS
@OPTIMIZERS
def test_a_bad_label_raises_later_and_leaves_the_weights_and_their_state(make, wrap):
    model = perceptron().cuda()
    optimizer = make(model.parameters())
    step = wrap(step_of(model, optimizer, F.cross_entropy))
    x = normal(2, 5).cuda()
    for _ in range(3):
        step(x, retape.tensor([0, 2]).cuda())
    before = copy.deepcopy((model.state_dict(), optimizer.state_dict()))
    loss = step(x, retape.tensor([0, 3]).cuda())
    with pytest.raises(retape.IndexError, match="3 is out of range"):
        loss.item()
    assert_same((model.state_dict(), optimizer.state_dict()), before)
    assert step(x, retape.tensor([0, 2]).cuda()).item() > 0


@WRAPS
def test_a_program_that_reads_no_value_hears_of_a_bad_label(wrap):
    model = perceptron().cuda()
    step = wrap(step_of(model, optim.Adam(model.parameters()), F.cross_entropy))
    x, labels = normal(2, 5).cuda(), retape.tensor([0, 3]).cuda()

    def train():
        for _ in range(1000):
            step(x, labels)

    with pytest.raises(retape.IndexError, match="3 is out of range"):
        train()
    assert_same(model.state_dict(), perceptron().state_dict())


def test_step_counts_rise_once_for_parameters_of_any_size():
    weights = [retape.ones(size, device="cuda", requires_grad=True) for size in (5000, 0, 3)]
    optimizer = optim.Adam(weights)
    for _ in range(3):
        sum(weight.sum() for weight in weights).backward()
        optimizer.step()
    assert [optimizer.state[weight]["step"].item() for weight in weights] == [3, 3, 3]


@WRAPS
def test_autocast_and_the_scaler_train(wrap):
    model = perceptron().cuda()
    optimizer, scaler = optim.Adam(model.parameters(), 0.05), retape.amp.GradScaler("cuda")

    @wrap
    def step(x, y):
        with retape.autocast("cuda"):
            output = model(x)
            loss = F.mse_loss(output, y)
        assert output.dtype == retape.float16
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return loss

    losses = [step(normal(6, 5).cuda(), normal(6, 3).cuda()).item() for _ in range(30)]
    assert losses[-1] < losses[0] / 4


def test_fit_moves_the_batches_and_resumes_on_the_other_device(tmp_path):
    def run(device, epochs, **options):
        retape.manual_seed(0)
        model = perceptron(dropout=0.2).double().to(device)
        data = normal(20, 5, dtype="float64"), normal(20, 3, dtype="float64")
        optimizer = optim.Adam(model.parameters(), 0.01)
        options |= {"epochs": epochs, "batch_size": 8, "validation": data, "progress": False}
        retape.fit(model, optimizer, F.mse_loss, data, **options)
        return model.state_dict()

    saving = {"checkpoint": tmp_path / "run", "resume": True}
    run("cuda", 1, **saving)
    run("cpu", 2, **saving)
    assert_same(run("cuda", 3, **saving), run("cpu", 3))


def test_fit_stops_at_a_loss_that_is_not_finite():
    model = perceptron().cuda()
    batches = [(normal(4, 5) / 0, normal(4, 3) / 0)]
    with pytest.raises(ValueError, match="loss is .* at batch 1"):
        retape.fit(model, optim.SGD(model.parameters(), 0.1), F.mse_loss, batches)
    assert_same(model.state_dict(), perceptron().state_dict())


def test_an_earlier_error_leaves_the_argument_of_a_profiled_step_alone():
    step = retape.compile(lambda x: x.add_(retape.rand(4, device="cuda")).sum())
    for _ in range(5):
        step(retape.zeros(4, device="cuda"))
    x = retape.full((4,), 50.0, device="cuda")
    F.embedding(retape.tensor([9]).cuda(), retape.zeros(2, 2, device="cuda"))
    with pytest.raises(retape.IndexError, match="9 is out of range"), retape.profile():
        step(x)
    assert x.tolist() == [50] * 4


@WRAPS
def test_a_model_from_an_onnx_file_trains_on_the_gpu(wrap, tmp_path):
    path, x = tmp_path / "model.onnx", normal(2, 5, 8)
    layer = nn.TransformerEncoderLayer(8, 2, 6, batch_first=True).cuda()

    def function(x):
        return layer.eval()(x + retape.arange(8, device=x.device)) / x.shape[0]

    retape.onnx.export(function, x.cuda(), path, dynamic_axes={"input_0": [0]})

    def losses(device):
        model = retape.onnx.load(path).to(device)
        step = wrap(step_of(model, optim.SGD(model.parameters(), 0.1)))
        return [step(x.to(device), x.to(device)).cpu() for _ in range(5)]

    assert_same(losses("cuda"), losses("cpu"))
