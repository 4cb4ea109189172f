import copy
import pickle

import numpy as np
import pytest

import retape
import retape.nn.functional as F
from retape import nn
from support import assert_same, normal, perceptron

HALVES = pytest.mark.parametrize("name", ["float16", "bfloat16"])


def widened(tensor):
    return tensor.detach().double().numpy()


@HALVES
def test_every_float_rounds_as_in_pytorch(torch, name):
    floats = np.arange(0, 2**32, 4099, dtype=np.uint32).view(np.float32)
    ours, theirs = (lib.from_numpy(floats).to(getattr(lib, name)) for lib in (retape, torch))
    np.testing.assert_array_equal(ours.float().numpy(), theirs.float().numpy())
    ours, theirs = (lib.finfo(getattr(lib, name)) for lib in (retape, torch))
    assert (ours.eps, ours.max, ours.tiny) == (theirs.eps, theirs.max, theirs.tiny)


@HALVES
@pytest.mark.usefixtures("needs_torch")
def test_halves_survive_files_pickles_and_dlpack(torch, tmp_path, name):
    x = normal(3, 5).to(getattr(retape, name))
    retape.save({"x": x}, tmp_path / "x")
    theirs = pytest.importorskip("safetensors.torch").load_file(tmp_path / "x")["x"]
    assert torch.equal(theirs, torch.from_dlpack(x))
    for back in (
        retape.load(tmp_path / "x")["x"],
        pickle.loads(pickle.dumps(x)),
        copy.deepcopy(x),
        retape.from_dlpack(theirs),
        retape.tensor(x.tolist(), dtype=x.dtype),
    ):
        assert back.dtype is x.dtype
        assert retape.equal(back, x)
    assert repr(x[0, :2]) == repr(theirs[0, :2]).replace("torch", "retape")


def test_numpy_has_float16_but_not_bfloat16():
    array = np.arange(3, dtype="float16")
    assert_same(retape.from_numpy(array) * 2, array * 2)
    with pytest.raises(TypeError, match=r"float\(\)"):
        retape.ones(2).bfloat16().numpy()


MODELS = {
    "images": (
        lambda: nn.Sequential(
            nn.Linear(6, 6), nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.GELU(), nn.AvgPool2d(2)
        ),
        (5, 3, 6, 6),
    ),
    "transformer": (lambda: nn.TransformerEncoderLayer(8, 2, 16, 0, "gelu"), (5, 3, 8)),
    "recurrent": (lambda: nn.Sequential(nn.Linear(4, 4), nn.LSTM(4, 6)), (5, 3, 4)),
}


@HALVES
@pytest.mark.parametrize("how", ["autocast", "compiled autocast", "converted"])
@pytest.mark.parametrize("kind", MODELS)
def test_a_model_in_half_precision_has_the_gradient_of_float32(name, how, kind):
    make, shape = MODELS[kind]
    model, x, dtype = make(), normal(*shape), getattr(retape, name)

    def gradient(x, enabled):
        with retape.autocast("cpu", dtype, enabled):
            y = model(x)
            y = y[0] if isinstance(y, tuple) else y
            loss = F.mse_loss(y, normal(*y.shape, seed=1))
        return retape.cat([g.flatten() for g in retape.autograd.grad(loss, [*model.parameters()])])

    expected = widened(gradient(x, False))
    if how == "converted":
        model.to(dtype)
        found = gradient(x.to(dtype), False)
    else:
        found = (retape.compile(gradient) if "compiled" in how else gradient)(x, True)
    assert found.dtype is (dtype if how == "converted" else retape.float32)
    error = np.linalg.norm(widened(found) - expected) / np.linalg.norm(expected)
    assert 0 < error < 2 * retape.finfo(dtype).eps


def test_autocast_is_a_decorator_and_outlives_no_exception():
    @retape.autocast("cpu", retape.float16)
    def square(x):
        assert retape.get_autocast_dtype("cpu") is retape.float16
        return x @ x

    assert square(normal(2, 2)).dtype is retape.float16
    with pytest.raises(retape.ShapeError):
        square(normal(2, 3))
    assert not retape.is_autocast_enabled("cpu")


def test_a_checkpoint_runs_again_under_its_autocast():
    model, x = perceptron(), normal(4, 5).requires_grad_()
    with retape.autocast("cpu"):
        outputs = model(x), retape.utils.checkpoint.checkpoint(model, x)
    plain, again = (retape.autograd.grad(y.float().sum(), x) for y in outputs)
    assert_same(again, plain)


@pytest.mark.parametrize("wrap", [lambda f: f, retape.compile], ids=["eager", "compiled"])
@pytest.mark.parametrize("optimizer_name", ["Adam", "RMSprop"])
def test_a_scaler_skips_and_rescales_as_pytorchs_does(torch, wrap, optimizer_name):
    def run(lib, wrap):
        model = perceptron(lib)
        optimizer = getattr(lib.optim, optimizer_name)(model.parameters())
        scaler = lib.amp.GradScaler("cpu", growth_interval=3)

        @wrap
        def step(x):
            optimizer.zero_grad()
            scaler.scale((model(x) * x[:, :3]).mean()).backward()
            scaler.unscale_(optimizer)
            lib.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            scaler.step(optimizer)
            scaler.update()

        for seed in range(12):
            step(normal(4, 5, seed=seed, lib=lib) * (1e37 if seed in (0, 5, 6) else 1))
        return model.state_dict(), dict(sorted(scaler.state_dict().items()))

    assert_same(run(retape, wrap), run(torch, lambda f: f))


def test_a_scaler_keeps_small_gradients_from_vanishing_in_float16():
    def gradient(enabled):
        model = perceptron()
        optimizer = retape.optim.SGD(model.parameters())
        scaler = retape.amp.GradScaler(enabled=enabled)
        with retape.autocast("cpu", retape.float16):
            loss = model(normal(4, 5)).sum() * 1e-8
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        return model[2].bias.grad

    assert gradient(False).tolist() == [0, 0, 0]
    np.testing.assert_allclose(gradient(True), 4e-8, rtol=1e-3)


def test_a_scaler_resumes_and_refuses_misuse():
    scaler, model = retape.amp.GradScaler(), perceptron().half()
    scaler.load_state_dict(retape.amp.GradScaler(init_scale=4).state_dict())
    assert scaler.get_scale() == 4
    scaler.scale(model(normal(4, 5).half()).sum()).backward()
    with pytest.raises(retape.DtypeError, match="float32"):
        scaler.step(retape.optim.SGD(model.parameters()))
    with pytest.raises(ValueError, match="growth_factor"):
        retape.amp.GradScaler(growth_factor=1)


# Each with values for which a step on the way overflows or vanishes in float16.
STEPWISE = {
    "round": (lambda x: x.round(decimals=3), [100, 0.1234, 3000, 7.77]),
    "pow": (lambda x: x**-2, [300, 0.005]),
    "softplus": (lambda x: F.softplus(x, beta=100), [2000, -1, 0.01]),
    "normalize": (F.normalize, [[60000, 60000], [0, 0]]),
    "cosine_similarity": (lambda x: F.cosine_similarity(x, x), [[300, 400], [3e-5, 4e-5]]),
    "cross": (lambda x: retape.linalg.cross(x[0], x[1]), [[300, 301, 1], [300, 302, 1]]),
    "addmm": (lambda x: retape.addmm(x[:1], x[1:2], x[2:], alpha=100), [[1], [1000], [0.001]]),
    "index_add": (lambda x: x.index_add(0, retape.tensor([0]), x, alpha=1e5), [0.001]),
    "weighted mean": (lambda x: F.l1_loss(x[0], x[1], weight=x[0]), [[6e4, 6e4], [5e4, 4e4]]),
}


@HALVES
@pytest.mark.parametrize("op", STEPWISE)
def test_an_op_of_several_steps_rounds_a_half_only_once(name, op):
    function, values = STEPWISE[op]
    x = retape.tensor(values, dtype=getattr(retape, name))
    found, expected = function(x), function(x.float()).to(x.dtype)
    assert found.dtype is x.dtype
    assert found.tolist() == expected.tolist()


def test_softplus_is_the_identity_where_its_scaled_input_overflows():
    x = retape.tensor([1e37], requires_grad=True)
    y = F.softplus(x, beta=100)
    y.backward()
    assert (y.item(), x.grad.item()) == (x.item(), 1)


def test_more_ties_than_float16_can_count_share_a_gradient():
    x = retape.ones(2**17, dtype=retape.float16, requires_grad=True)
    x.amax().backward()
    assert x.grad[0].item() == 2**-17


@HALVES
def test_halves_have_limits_of_their_own(name):
    dtype = getattr(retape, name)
    assert retape.empty(100_000, dtype=dtype).uniform_(1, 2).max() < 2
    above_one = 1 + retape.finfo(dtype).eps / 4  # It rounds to 1, which is a fair draw.
    assert retape.empty(100_000, dtype=dtype).uniform_(0.5, above_one).max() == 1
    with pytest.raises(retape.ValueError, match=r"uniform_: .* overflows"):
        retape.empty(1, dtype=dtype).uniform_(0, 1e39)
    masked = retape.distributions.Categorical(logits=retape.tensor([0, -np.inf, 0], dtype=dtype))
    assert masked.entropy().item() == pytest.approx(np.log(2), rel=2 * retape.finfo(dtype).eps)
    of_rank_one = retape.tensor([[1, 3], [3, 9], [7, 21]], dtype=dtype)
    assert retape.linalg.lstsq(of_rank_one, of_rank_one).rank == 1


def test_a_lazy_layer_learns_its_size_under_autocast():
    model = nn.Sequential(nn.LazyLinear(3), nn.LazyLinear(2))
    with retape.autocast("cpu"):
        assert model(normal(4, 5)).shape == (4, 2)
    assert (model[1].weight.shape, model[1].weight.dtype) == ((2, 3), retape.float32)


@pytest.mark.parametrize("kind", ["Adam", "RMSprop", "Adagrad", "Adadelta"])
def test_an_optimizer_of_float16_weights_computes_in_float32(kind):
    def stepped(dtype):
        weight = retape.zeros(4, dtype=dtype, requires_grad=True)
        weight.grad = retape.tensor([0, 2**-13, -(2**-10), 300], dtype=dtype)
        getattr(retape.optim, kind)([weight]).step()
        return weight.half().tolist()

    assert stepped(retape.float16) == stepped(retape.float32)


def test_a_compiled_product_of_halves_takes_a_transposed_bias():
    def product(x, weight, bias):
        with retape.autocast("cpu", dtype=retape.bfloat16):
            return F.linear(x, weight, bias.T.contiguous())

    inputs = normal(32, 40), normal(48, 40, seed=1), normal(48, 32, seed=2)
    assert retape.equal(retape.compile(product)(*inputs), product(*inputs))


FILLS = [
    "x.fill_(v)",
    "lib.full((2,), v, dtype=x.dtype)",
    "lib.full_like(x, v)",
    "x.masked_fill(x == 0, v)",
    "x.masked_fill_(x == 0, v)",
    "x.scatter(0, lib.tensor([0]), v)",
    "x.clamp(max=v)",
    "lib.nn.functional.pad(x, (1, 0), value=v)",
]


@pytest.mark.parametrize("source", FILLS)
@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
def test_a_fill_value_that_overflows_raises_as_in_pytorch(torch, source, name):
    for lib in (retape, torch):
        x = lib.zeros(2, dtype=getattr(lib, name))
        lowest = lib.finfo(x.dtype).min
        for value in (lowest, -np.inf):
            assert eval(source, {"lib": lib, "x": x.clone(), "v": value})[0].item() == value
        with pytest.raises(RuntimeError, match="overflow"):
            eval(source, {"lib": lib, "x": x, "v": lowest * 1.001})


def test_data_and_assignments_overflow_to_infinity_as_in_pytorch(torch):
    for lib in (retape, torch):
        x = lib.tensor([1e9, 0], dtype=lib.float16)
        x[x == 0] = -1e9
        assert x.tolist() == [np.inf, -np.inf]


def test_a_scaler_for_a_missing_gpu_disables_itself(monkeypatch):
    monkeypatch.setattr(retape.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="no GPU"):
        scaler = retape.amp.GradScaler("cuda")
    assert (scaler.is_enabled(), scaler.scale(retape.ones(1)).item()) == (False, 1)
