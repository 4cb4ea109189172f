"""Writing ONNX files: each row of the op table, free sizes, writes, and what is refused."""

import contextlib

import numpy as np
import pytest

import ops
import retape
from onnx_files import as_tuple, onnx, onnxruntime, run_elsewhere
from ops import complex_numbers
from retape import nn
from retape.nn import functional as F

ROWS = [row for row in ops.collect("ROWS") if row.replayable and row.inputs]
NoKernel = onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def assert_agrees(path, function, *inputs, elsewhere=True):
    expected = [y.detach() for y in as_tuple(function(*[x.clone() for x in inputs]))]
    close = {"rtol": 1e-4, "atol": 1e-5, "equal_nan": True}
    retape.testing.assert_close(list(as_tuple(retape.onnx.load(path)(*inputs))), expected, **close)
    if elsewhere:
        found = run_elsewhere(path, *[x.numpy() for x in inputs])
        retape.testing.assert_close([retape.tensor(y) for y in found], expected, **close)


def export(path, function, *inputs, free=(), **options):
    axes = {f"input_{i}": dict(enumerate(free)) for i in range(len(inputs)) if free}
    retape.onnx.export(function, inputs, path, dynamic_axes=axes, **options)
    onnx.checker.check_model(path, full_check=True)


def test_each_row_of_the_op_table_is_written_right_or_refused(path):
    refused = set()
    for row in ROWS:
        function, inputs = row.function(retape), row.tensors(retape, "float32", seed=1)
        # Runtimes differ on NaN, and NumPy has no bfloat16.
        is_tame = all(x.dtype != retape.bfloat16 and x.isfinite().all() for x in inputs)
        try:
            export(path, function, *row.tensors(retape, "float32"))
            with contextlib.suppress(NoKernel):
                assert_agrees(path, function, *inputs, elsewhere=is_tame)
        except Exception as error:
            # The last ONNX Runtime for Python 3.10 refuses to normalise a single element.
            if "X.shape[axis:] must be larger than 1" in str(error):
                continue
            if "no ONNX form" not in str(error):
                raise AssertionError(str(row)) from error
            refused.add(row)
    expressible = {row for row in ROWS if "lib.linalg;" not in row.source}  # ONNX has no LAPACK.
    expressible -= set(complex_numbers.ROWS)
    assert len(refused & expressible) < 0.07 * len(expressible)


def resized(x, size, new_size):
    for axis in (axis for axis in range(x.dim()) if x.shape[axis] == size):
        x = x.index_select(axis, retape.arange(new_size) % size)
    return x


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_each_row_with_its_first_size_free_is_right_at_other_sizes_or_refused(path):
    compared = 0
    for row in ROWS:
        function, inputs = row.function(retape), row.tensors(retape, "float32")
        size = next((size for x in inputs for size in x.shape if size > 1), None)
        axes = {
            f"input_{i}": {axis: "n" for axis in range(x.dim()) if x.shape[axis] == size}
            for i, x in enumerate(inputs)
        }
        try:
            retape.onnx.export(function, tuple(inputs), path, dynamic_axes=axes)
        except retape.Error:
            continue
        for new_size in (1, size + 3) if size else ():
            others = [resized(x, size, new_size) for x in inputs]
            try:
                function(*[x.clone() for x in others])
            except retape.Error:  # It takes no such size.
                continue
            try:
                assert_agrees(path, function, *others, elsewhere=False)
            except Exception as error:
                raise AssertionError(f"{row} at {new_size}") from error
            compared += 1
    assert compared > 1.3 * len(ROWS)


def write_parts(x):
    y = x * 1
    row = y[1]
    y[:, 0] = 7
    y.view(-1)[2::3].mul_(2)
    y.transpose(0, 1)[1:].add_(row.sum())
    return y, row


def lookups(x):
    places = x.abs().long().clamp(max=2)
    return x.gather(1, places), x[:, places[0]], x[places[:, 0], -places[:, 1]], x.topk(2)[0]


@pytest.mark.parametrize("opset", [17, 20, 23])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.reshape(x.shape[1], len(x)) / x.shape[0],
        lambda x: x.flatten()[: x.shape[0] * 2 - 1],
        lambda x: (x[1:, -2:], x[::2, 1:-1], x[-1], x[: x.shape[0] // 2], x.narrow(1, -2, 1)),
        lambda x: retape.cat([x, x[1:], retape.ones(x.shape[0] % 3, x.shape[1])]),
        lambda x: F.pad(x, (1, 2, -1, 3)) + retape.arange(x.shape[1] + 3),
        lambda x: (x.repeat(2, 3), x.tril(1), x.flip(0), x.diagonal(1)),
        lambda x: (x.var(0), x.mean(), x.argmax(), x.cumsum(1), x.logsumexp(1), F.gelu(x)),
        lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True, scale=0.3),
        lambda x: F.max_pool2d(
            F.conv2d(x[None], retape.ones(2, 1, 2, 2), padding="same"), 2, ceil_mode=True
        ),
        lambda x: F.group_norm(
            retape.stack([x, x.exp(), -x, x * x], 1), 2, retape.arange(4.0), retape.ones(4)
        ),
        lambda x: ((x[3:] > 0).any(), (x[3:] > 0).all()),
        write_parts,
        lookups,
    ],
)
def test_free_sizes_stay_free(path, function, opset):
    export(path, function, retape.randn(4, 5), free=("rows", "columns"), opset_version=opset)
    for shape in (4, 5), (7, 3), (3, 8):
        assert_agrees(path, function, retape.randn(*shape))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.drop = nn.BatchNorm1d(3), nn.Dropout()
        self.cell = nn.GRU(3, 4, 2, batch_first=True, bidirectional=True)
        self.layer = nn.TransformerEncoderLayer(8, 2, 6, batch_first=True)
        self.scale = nn.Parameter(retape.tensor(0.7))
        self.register_buffer("shift", retape.randn(8))

    def forward(self, x, *, padding):
        y, state = self.cell(self.drop(self.norm(x.mT).mT))
        return {
            "tags": self.layer(y, src_key_padding_mask=padding) * self.scale + self.shift,
            "state": state,
        }


@pytest.mark.parametrize("external", [False, True])
def test_a_module_is_written_in_eval_with_its_names_and_trains_again(path, external):
    model, x, padding = Tagger(), retape.randn(2, 5, 3), retape.zeros(2, 5).bool()
    model.layer.eval()
    axes = {0: "batch", 1: "time"}
    retape.onnx.export(
        model,
        x,
        path,
        kwargs={"padding": padding},
        input_names=["x", "padding"],
        output_names=["tags"],
        dynamic_axes={"x": axes, "padding": axes},
        external_data=external,
    )
    assert (model.drop.training, model.layer.training) == (True, False)
    assert path.with_name("model.onnx.data").exists() == external
    onnx.checker.check_model(path, full_check=True)
    x, padding = retape.randn(3, 4, 3), retape.arange(4) > retape.arange(3)[:, None]
    assert_agrees(path, lambda x, p: tuple(model.eval()(x, padding=p).values()), x, padding)

    loaded = retape.onnx.load(path)
    assert loaded.outputs == {
        "tags": retape.Spec(("batch", "time", 8)),
        "output_1": retape.Spec((4, "batch", 4)),
    }
    assert set(dict(loaded.named_buffers())) == {"shift", "norm.running_mean", "norm.running_var"}
    seed = retape.randn(3, 4, 8)
    loaded(x, padding)[0].backward(seed)
    model(x, padding=padding)["tags"].backward(seed)
    found, expected = ({name: p.grad for name, p in m.named_parameters()} for m in (loaded, model))
    retape.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)


def test_a_custom_function_is_written_as_its_forward_pass(path):
    class Rounded(retape.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return (x * 4).round() / 4

        @staticmethod
        def backward(ctx, grad):
            return grad

    export(path, lambda x: Rounded.apply(x) + 1, retape.randn(3))
    assert_agrees(path, lambda x: Rounded.apply(x) + 1, retape.randn(3))


def test_draws_stay_random(path):
    export(path, lambda x: x + retape.randn_like(x), retape.zeros(2), free=("n",))
    x, model = retape.zeros(4000), retape.onnx.load(path)
    for y in model(x).numpy(), run_elsewhere(path, x.numpy())[0]:
        assert abs(y.mean()) < 0.1
        assert abs(y.std() - 1) < 0.1
    assert not np.array_equal(model(x), model(x))


def write_through_reshape(x):
    y = x * 1
    y.t().contiguous().zero_()
    return y


def write_through_channels_last(x):
    images = x.expand(2, 4, 3, 3).contiguous(memory_format=retape.channels_last)
    y = F.group_norm(images, 2)
    y.reshape(-1).zero_()
    return y


class Carrier(nn.Module):
    def __init__(self, update):
        super().__init__()
        self.update, self.state = update, (retape.ones(3), retape.ones(3))

    def forward(self, x):
        read = self.state[0]
        self.state = self.update(x, *self.state)
        return x * read


STATE = retape.zeros(3, 3)
RELU = retape.CustomOp("relu", lambda x: x, lambda x, y: np.negative(x, y))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x.sum() > 0 else -x, "reads a tensor's values"),
        (lambda x: x[x > 0], "values"),
        (lambda x: retape.linalg.det(x.lgamma()), r"no ONNX form:(.|\n)*det(.|\n)*lgamma"),
        (RELU, "no ONNX form:\n  relu"),
        (lambda x: STATE.add_(x) * 2, "outlives the call"),
        (write_through_reshape, "may share its memory"),
        (lambda x: (x.cpu().zero_(), x), "may share its memory"),
        (write_through_channels_last, "may share its memory"),
        (Carrier(lambda x, read, other: (read + x[0], other)), "replaces 'state'"),
        (Carrier(lambda x, read, other: (x[0], other)), "replaces 'state'"),
        (nn.LazyLinear(2), "no weight yet"),
        (lambda x: None, "must return a tensor"),
    ],
)
def test_what_no_graph_can_hold_is_named_and_the_file_stays(path, function, words):
    path.write_text("before")
    with pytest.raises(retape.ValueError, match=words):
        export(path, function, retape.randn(3, 3))
    assert path.read_text() == "before"
    assert not STATE.any()


def test_a_module_may_convert_its_tensors_and_keep_what_it_never_reads(path):
    model = Carrier(lambda x, read, other: (read.to(x.device, retape.float64), x[0]))
    x = retape.randn(3, 3)
    export(path, model, x)
    assert_agrees(path, model, x)


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("grad_enabled", [False, True])
def test_a_function_that_asks_about_gradients_hears_the_truth(path, requires_grad, grad_enabled):
    def function(x):
        return x + (2 * x.requires_grad + retape.is_grad_enabled())

    with retape.set_grad_enabled(grad_enabled):
        export(path, function, retape.zeros(1, requires_grad=requires_grad))
    assert retape.onnx.load(path)(retape.zeros(1)).item() == 2 * requires_grad + grad_enabled


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dynamic_axes": {"x": [0]}}, "'x', which is not among"),
        ({"dynamic_axes": {"input_0": [1]}}, "only the size 3"),
        ({"dynamic_axes": {"input_0": [2]}}, "out of range"),
        ({"input_names": ["a", "b"]}, "2 input_names"),
        ({"input_names": ["weight"]}, "two values"),
        ({"opset_version": 11}, "from 17"),
    ],
)
def test_wrong_options_are_refused(path, options, words):
    with pytest.raises(retape.Error, match=words):
        retape.onnx.export(nn.Linear(3, 4), retape.ones(2, 3), path, **options)
