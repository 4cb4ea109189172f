"""Moving tensors, the GPU's memory, and what is said when there is no GPU."""

import copy
import ctypes
import gc
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import retape
from manual import ROOT, Page
from support import assert_same, normal, perceptron, run_script


def test_a_tensor_moves_with_any_strides_and_its_gradient_comes_back():
    x = normal(4, 6).requires_grad_()
    moved = x.t()[::2].cuda()
    assert (moved.device, moved.is_cuda) == (retape.device("cuda", 0), True)
    (moved.flip(0)[:, 1:].cpu() * 2).sum().backward()
    assert x.grad.device.type == "cpu"
    assert x.grad.tolist() == [[0] * 6] + [[2, 0] * 3] * 3


def test_copy_converts_and_broadcasts_across_devices():
    target = retape.zeros(3, 4, dtype=retape.int32, device="cuda")
    target[:, ::2].copy_(retape.tensor([1.5, 2.5]))
    assert retape.empty(2, 3, 4).copy_(target).tolist() == [[[1, 0, 2, 0]] * 3] * 2


def test_a_module_takes_its_gradients_along():
    model = perceptron()
    model(normal(2, 5)).sum().backward()
    expected = [p.grad for p in model.parameters()]
    assert all(p.is_cuda and p.grad.is_cuda for p in model.to("cuda").parameters())
    assert_same([p.grad for p in model.parameters()], expected)


@pytest.mark.parametrize(
    "mix",
    [
        lambda a, b: a + b,
        lambda a, b: a.mul_(b),
        lambda a, b: b.mul_(a[0, 0]),
        lambda a, b: b @ a,
        lambda a, b: retape.cat([a, b]),
        lambda a, b: b[a.long()],
        lambda a, b: setattr(a, "grad", b),
    ],
)
def test_mixing_devices_names_both(mix):
    with pytest.raises(retape.DeviceError, match="cuda:0.*cpu"):
        mix(retape.ones(2, 2, device="cuda"), retape.ones(2, 2))


def test_a_scalar_and_indices_may_stay_on_the_host():
    x, scale = retape.arange(4.0, device="cuda"), retape.tensor(2.0, requires_grad=True)
    (x * scale)[retape.tensor([1, 3])].sum().backward()
    assert (scale.grad.item(), scale.grad.is_cuda) == (4, False)


def test_values_are_shown_copied_and_saved(tmp_path):
    x = retape.tensor([1.0, 2.0], device="cuda")
    assert repr(x) == "tensor([1., 2.], device='cuda:0')"
    with pytest.raises(TypeError, match="cpu"):
        np.asarray(x)
    retape.save({"x": x}, tmp_path / "file")
    assert retape.load(tmp_path / "file")["x"].device.type == "cpu"
    loaded = retape.load(tmp_path / "file", map_location="cuda")["x"]
    for twin in (loaded, copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        assert (twin.is_cuda, twin.tolist()) == (True, [1, 2])


def test_gradcheck_anomalies_and_profiles_work():
    x = normal(3, dtype="float64").cuda().requires_grad_()
    assert retape.gradcheck(retape.tanh, [x])
    with retape.autograd.detect_anomaly(), pytest.raises(retape.AutogradError, match="log"):
        (-x * x).log()
    with retape.profile() as profile:
        x.tanh()
    assert "tanh" in profile.table()


def test_freed_memory_is_reused_and_can_be_given_back():
    gc.collect()
    retape.cuda.empty_cache()
    before = retape.cuda.memory_allocated()
    address = retape.empty(1 << 20, device="cuda").data_ptr()
    assert retape.cuda.memory_allocated() == before
    assert retape.cuda.memory_reserved() == before + (4 << 20)
    assert retape.empty(1 << 20, device="cuda").data_ptr() == address
    retape.cuda.empty_cache()
    assert retape.cuda.memory_reserved() == before


def test_running_out_of_memory_can_be_recovered_from():
    with pytest.raises(retape.cuda.OutOfMemoryError, match="no room"):
        retape.empty(1 << 40, device="cuda")
    assert retape.ones(3, device="cuda").sum().item() == 3


def test_the_cache_gives_way_to_a_block_of_another_size(mock):
    for megabytes in (600, 700):  # The mock has 1,024.
        assert retape.empty(megabytes << 18, device="cuda").is_cuda
    retape.cuda.empty_cache()


def test_dlpack_shares_memory():
    x = retape.zeros(2, 3, device="cuda")
    assert x.__dlpack_device__() == (2, 0)
    retape.from_dlpack(x.t())[1] = 5
    assert x.tolist() == [[0, 5, 0]] * 2


def test_dlpack_orders_the_streams_unless_told_not_to(mock):
    x = retape.zeros(2, device="cuda")
    for stream, events in [(None, 1), (2, 1), (-1, 0)]:
        mock()
        x.__dlpack__(stream=stream)
        assert mock()["launches"] == events
    with pytest.raises(BufferError, match="no stream"):
        x.__dlpack__(stream=0)


def test_a_bare_capsule_is_waited_for_and_an_array_is_not(mock):
    x = retape.zeros(2, device="cuda")
    for source, waits in [(x, 0), (x.__dlpack__(stream=-1), 1)]:
        mock()
        assert retape.from_dlpack(source).is_cuda
        assert mock()["waits"] == waits


@pytest.mark.parametrize(("copies", "flags"), [(None, 0), (False, 0), (True, 2)])
def test_dlpack_tells_of_a_copy(copies, flags):
    capsule = retape.ones(2, device="cuda").__dlpack__(max_version=(1, 0), copy=copies)
    opener = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_uint64), ctypes.py_object, ctypes.c_char_p)
    words = opener(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    assert words[3] == flags


def test_releases_of_shared_memory_share_a_wait_and_free_it_all(mock):
    gc.collect()
    retape.cuda.empty_cache()
    before = retape.cuda.memory_allocated()
    mock()
    for _ in range(130):
        retape.from_dlpack(retape.empty(2, device="cuda"))
    assert mock()["waits"] == 4
    assert retape.cuda.memory_allocated() > before
    retape.cuda.empty_cache()
    assert retape.cuda.memory_allocated() == before


def test_an_export_raises_a_fault_that_is_known():
    rows = retape.nn.functional.embedding(retape.tensor([9]).cuda(), retape.zeros(2, 2).cuda())
    retape.cuda.empty_cache()  # It waits for the stream, and raises nothing.
    with pytest.raises(retape.IndexError, match="9 is out of range"):
        rows.__dlpack__()


def test_a_fault_that_nobody_has_heard_of_fails_the_process():
    script = "import retape; retape.ones(2).cuda()[retape.tensor([7]).cuda()]; print('done')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "done\n")
    assert "7 is out of range" in done.stderr


def test_an_op_leaves_the_threads_current_device_alone(mock):
    assert retape.ones(2, device="cuda").sum().item() == 2
    library = Path(retape.__file__).parents[2] / "tests/cuda_mock/libretape_cuda.so"
    assert ctypes.CDLL(library).cuda_mock_contexts() == 0


def test_without_the_cache_a_block_has_its_exact_size_and_goes_back_at_once(monkeypatch):
    monkeypatch.setenv("RETAPE_CUDA_CACHE", "0")
    script = """
        import retape
        x = retape.empty(3, device="cuda")
        print(retape.cuda.memory_reserved())
        del x
        print(retape.cuda.memory_reserved())
    """
    assert run_script(script) == "12\n0\n"


def test_dlpack_goes_both_ways_with_pytorch(torch):
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.ones(2048, 2048, device="cuda")
        ours = retape.from_dlpack(theirs @ theirs)
        assert torch.from_dlpack(ours @ ours).unique().tolist() == [2048.0**3]


def test_a_dataset_may_be_on_the_gpu():
    rows = retape.utils.data.TensorDataset(retape.arange(6).to(0))
    batches = retape.utils.data.DataLoader(rows, 2, sampler=[5, 0, 3])
    assert [(x.is_cuda, x.tolist()) for (x,) in batches] == [(True, [5, 0]), (True, [3])]


def test_only_the_gpu_of_the_process_has_a_name():
    with pytest.raises(retape.DeviceError, match="set_device"):
        retape.zeros(1, device="cuda:99")
    with pytest.raises(retape.DeviceError, match="no GPU 99"):
        retape.cuda.set_device(99)


ASK = """
import retape
assert not retape.cuda.is_available()
try:
    retape.zeros(1, device="cuda")
except retape.DeviceError as error:
    print(error)
"""


@pytest.mark.parametrize(("part", "words"), [("driver", "no NVIDIA driver"), ("gpu", "no GPU")])
def test_a_missing_part_is_named(mock, monkeypatch, part, words):
    monkeypatch.setenv("CUDA_MOCK_LACKS", part)
    assert words in run_script(ASK)


def test_a_module_that_cannot_be_loaded_is_named(monkeypatch, tmp_path):
    (tmp_path / "libretape_cuda.so").touch()
    monkeypatch.setenv("RETAPE_MODULE_PATH", str(tmp_path))
    assert "the plugin is missing: libretape_cuda.so can't be loaded" in run_script(ASK)


def test_the_mocks_memory_is_out_of_the_hosts_reach(mock):
    script = "x = retape.ones(1).cuda(); x.item(); ctypes.string_at(x.data_ptr(), 4)"
    done = subprocess.run([sys.executable, "-c", f"import ctypes, retape; {script}"], check=False)
    assert done.returncode == -11


@pytest.mark.parametrize("loc", [2, retape.tensor(2.0)], ids=["number", "scalar"])
def test_a_normal_distribution_lies_beside_its_scale(loc):
    distribution = retape.distributions.Normal(loc, retape.ones(3, device="cuda"))
    assert distribution.sample().is_cuda
    assert distribution.mean.is_cuda


def test_an_empty_jacobian_lies_beside_its_input():
    assert retape.func.jacrev(lambda x: x[:0])(retape.ones(3, device="cuda")).is_cuda


def test_an_optimizer_written_in_python_loads_its_state_beside_its_parameters():
    weight = retape.ones(3, device="cuda", requires_grad=True)
    optimizer = retape.optim.Optimizer([weight], {})
    state = {"mean": retape.ones(3), "counts": retape.arange(3)}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": {0: state}})
    assert all(tensor.is_cuda for tensor in optimizer.state[weight].values())
    assert_same(optimizer.state[weight], state)


@pytest.mark.skipif(not (ROOT / "docs").exists(), reason="the bundle has no manual")
def test_the_code_of_the_manuals_page_runs(tmp_path):
    page = Page("docs/gpu.md")
    exec(page.script(), {})
    subprocess.run(page.build_program(tmp_path), check=True)
