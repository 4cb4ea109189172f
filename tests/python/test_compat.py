"""Programs that import PyTorch, and PyTorch's tensors in programs that don't."""

import json
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import retape
from retape import nn
from support import assert_same, normal, perceptron, run_script


def launch(folder, source, *arguments, launcher=("-m", "retape")):
    (folder / "script.py").write_text(textwrap.dedent(source))
    command = [sys.executable, *launcher, folder / "script.py", *arguments]
    # The tests of the GPU leave their mock in this variable, and PyTorch would not see that.
    env = {key: value for key, value in os.environ.items() if key != "RETAPE_MODULE_PATH"}
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)


def output_of(*arguments, **options):
    done = launch(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


OLD_STYLE = """
    import json, einops, torch, torch.nn as nn, torch.nn.functional as F
    from einops.layers.torch import Rearrange
    from torch.autograd import Variable
    from torch.nn.modules.batchnorm import _BatchNorm
    from torch.nn.modules.linear import Linear
    from torch.optim.sgd import SGD

    found = [torch.__version__ >= "2.9", torch.__version__ < (2, 9), torch.__version__ > "10"]
    x = Variable(torch.linspace(-1, 1, 24).view(4, 2, 3))
    labels = x.new([0, 1, 2, 1]).long()
    layers = Rearrange("b c w -> b (w c)"), Linear(6, 3), nn.BatchNorm1d(3)
    model = nn.DataParallel(nn.Sequential(*layers))
    for p in model.parameters():
        p.data = torch.linspace(-1, 2, p.numel()).view_as(p)
    found += [list(model.state_dict()), isinstance(x, Variable), x.is_xpu, x.get_device()]
    found += [x.type(), str(x.dtype), str(x.shape), isinstance(x, torch.FloatTensor)]
    found += [nn.Linear(1, 1).type(torch.DoubleTensor).bias.type(), nn.modules.utils._pair(3)]
    found += [nn.init._calculate_fan_in_and_fan_out(x)]
    found += [[isinstance(layer, _BatchNorm) for layer in layers]]

    @torch.jit.script
    def square(y):
        return y * y

    optimizer = SGD(model.parameters(), lr=0.1)
    scaler = torch.cuda.amp.GradScaler(enabled=False)
    for _ in range(2):
        with torch.cuda.amp.autocast(enabled=False):
            y = model(x)
        losses = [
            F.nll_loss(F.log_softmax(y), labels, size_average=False),
            F.cross_entropy(y, labels, None, True, 1),
            nn.CrossEntropyLoss(reduce=False)(y, labels)[2],
            nn.MSELoss(False)(nn.Softmax()(y), square(y)),
            einops.reduce(y, "b c -> c", "max").sum(),
        ]
        optimizer.zero_grad()
        scaler.scale(sum(losses)).backward()
        scaler.step(optimizer)
        mean = torch.ones_like(y, memory_format=torch.preserve_format)
        losses.append(mean.add_(0.5, y).addcmul_(2, y, y).sum())
        with torch.no_grad():
            torch.max(mean, y, out=mean)
            best = torch.max(mean, 1, out=(x.new(), labels.new()))
            losses += [mean.sum(), torch.special.expit(best.values).sum(), best.indices.sum()]
    print(json.dumps([found, [loss.item() for loss in losses], torch.Tensor.__module__]))
"""


@pytest.mark.usefixtures("needs_torch")
def test_a_script_in_the_old_style_gives_what_it_gives_in_pytorch(tmp_path):
    pytest.importorskip("einops")
    ours = json.loads(output_of(tmp_path, OLD_STYLE))
    theirs = json.loads(output_of(tmp_path, OLD_STYLE, launcher=()))
    assert (ours[0], ours[2], theirs[2]) == (theirs[0], "retape", "torch")
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-4)


def test_a_script_has_its_arguments_its_folder_and_its_exit_status(tmp_path):
    (tmp_path / "neighbour.py").write_text("from torch import nn")
    source = """
        import sys, neighbour, retape
        print(__name__, sys.argv[1:], neighbour.nn.Linear is retape.nn.Linear)
        sys.exit(3)
    """
    done = launch(tmp_path, source, "-m", "a b")
    assert (done.returncode, done.stdout) == (3, "__main__ ['-m', 'a b'] True\n")
    command = [sys.executable, "-m", "retape", "-m", "script", "x"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (3, "__main__ ['x'] True\n")


def test_a_script_knows_its_whole_path_as_under_python(tmp_path):
    (tmp_path / "script.py").write_text("print(__file__)")
    command = [sys.executable, "-m", "retape", "script.py"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert done.stdout == f"{tmp_path / 'script.py'}\n"


def test_sharing_a_users_model_is_refused_by_name(tmp_path):
    done = launch(tmp_path, "import torch\nclass Net(torch.nn.Module): ...\nNet().share_memory()")
    assert "share_memory: processes can't share a tensor" in done.stderr


def test_a_spawned_worker_gets_retape_too(tmp_path):
    source = """
        import torchvision.transforms, torch

        class Names(torch.utils.data.Dataset):
            def __len__(self): return 1
            def __getitem__(self, i): return torch.Tensor.__module__, torchvision.__version__[:]

        if __name__ == "__main__":
            print(*torch.utils.data.DataLoader(
                Names(), None, num_workers=1, multiprocessing_context="spawn"))
    """
    assert output_of(tmp_path, source) == "['retape', '0.25.0']\n"


def test_a_compiled_step_is_replayed_and_vouched_classes_load(tmp_path):
    source = """
        import io, pytest, torch, torch.nn.functional as F
        model, loss = torch.nn.Linear(3, 2), torch.nn.MSELoss(size_average=False)

        @torch.compile(backend="inductor")
        def step(x):
            loss(F.softmax(model(x)), torch.zeros_like(x[:, :2]).add(1)).backward()

        for _ in range(5):
            step(torch.ones(4, 3))
        assert "Gear: replayed" in step.explain(), step.explain()

        torch.save([model, loss], file := io.BytesIO())
        with torch.serialization.safe_globals([torch.nn.Linear, torch.nn.MSELoss]):
            twin, loss = torch.load(io.BytesIO(file.getvalue()))
        assert torch.equal(twin.weight, model.weight) and loss.reduction == "sum"
        with pytest.raises(OSError, match="Linear"):
            torch.load(io.BytesIO(file.getvalue()))
    """
    output_of(tmp_path, source)


@pytest.mark.parametrize(
    "line",
    [
        "torch.nn.functional.absent",
        "from torch.nn import absent",
        "import torch.absent",
        "torch.ones(1).absent",
    ],
)
def test_a_missing_name_points_to_the_manual(tmp_path, line):
    done = launch(tmp_path, f"import torch\n{line}")
    assert (done.returncode, done.stderr.count("docs/differences.md")) == (1, 1)
    assert "absent" in done.stderr
    assert "runpy" not in done.stderr


@pytest.mark.parametrize("module", [retape, nn, nn.functional, retape.optim.lr_scheduler])
def test_retapes_own_modules_point_there_too(module):
    with pytest.raises(AttributeError, match=f"'{module.__name__}'.*'absent'.*differences.md"):
        _ = module.absent


def test_installing_adds_nothing_to_retapes_modules():
    run_script("""
        import importlib, retape
        retape.compat.install()
        retape.compat.install()
        from retape.compat._names import ADDITIONS, SOURCES
        for name in [*ADDITIONS, *SOURCES]:
            importlib.import_module(name)
        assert not hasattr(retape.autograd, "Variable") and not hasattr(retape.cuda, "amp")
        assert retape.__version__ != "2.10.0"
    """)


@pytest.mark.usefixtures("needs_torch")
def test_installing_after_pytorch_is_refused():
    with pytest.raises(retape.Error, match="imported already"):
        retape.compat.install()


def test_pytorchs_tensor_is_taken_where_an_array_is(torch):
    theirs, ours = normal(8, 5, lib=torch), normal(8, 5)
    assert_same([retape.tensor(theirs), retape.as_tensor(theirs)], [ours, ours])
    assert_same(ours[torch.tensor([2, 0])], ours[[2, 0]])
    assert (ours == theirs).all()
    assert_same(retape.utils.data.default_collate(list(theirs)), ours)

    def loss_on(x):
        model = perceptron()
        optimizer = retape.optim.SGD(model.parameters())
        return retape.fit(model, optimizer, nn.MSELoss(), (x, x[:, :3]), progress=False)["loss"]

    assert loss_on(theirs) == pytest.approx(loss_on(ours))


@pytest.mark.parametrize(
    "use",
    [
        retape.tanh,
        nn.Parameter,
        lambda x: nn.Linear(2, 2)(x),
        lambda x: retape.cat([retape.ones(2), x]),
        lambda x: retape.ones(2).__iadd__(x),
        lambda x: retape.ones(2).__setitem__(..., x),
        lambda x: retape.optim.SGD([x]),
        lambda x: nn.Module().register_buffer("x", x),
    ],
)
def test_elsewhere_it_is_refused_with_the_way_out(torch, use):
    with pytest.raises(TypeError, match=r"torch.Tensor \(retape.from_dlpack"):
        use(torch.ones(2))
