"""Reading ONNX files: ONNX's own cases, what is put together again, and the module that results."""

import copy
import math
import pickle
import re
import warnings

import numpy as np
import pytest

import retape
from manual import Page
from onnx_files import Graph, as_tuple, onnx, run_elsewhere, tape_of
from support import gear_of

rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def same_draws_whatever_ran_before():
    rng.bit_generator.state = np.random.default_rng(0).bit_generator.state


def normal(*shape):
    return rng.standard_normal(shape, dtype=np.float32)


def tensor_of(array):
    array = onnx.numpy_helper.to_array(array) if isinstance(array, onnx.TensorProto) else array
    if array.dtype.name == "bfloat16":
        return retape.from_numpy(np.array(array, np.float32)).bfloat16()
    return retape.from_numpy(np.array(array))


def node_cases():
    """Those with the operators that the manual lists, on our dtypes."""
    listed = set(Page("docs/onnx.md").code("text")[0].text.split())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = pytest.importorskip("onnx.backend.test.case.node").collect_testcases(None)
    for case in cases:
        graph = case.model.graph
        types = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
        draws = any(node.op_type.startswith("Random") for node in graph.node)
        # Before 1.24, two cases expect values that ONNX Runtime doesn't give either.
        is_mistaken = onnx.__version__.startswith("1.23.") and re.fullmatch(
            r"test_resize_downsample_scales_\w+_align_corners", case.name
        )
        if (
            not (draws or is_mistaken)
            and types <= {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 16}
            and {n.op_type for n in graph.node} <= listed
        ):
            yield case


def outcome(case, path):
    onnx.save(case.model, path)
    for inputs, outputs in case.data_sets:
        try:
            results = as_tuple(retape.onnx.load(path)(*map(tensor_of, inputs)))
        except retape.Error as error:
            return f"refused: {error}"
        for result, expected in zip(results, map(tensor_of, outputs), strict=True):
            # The cases' own tolerance is less than one step of a half.
            step = retape.finfo(expected.dtype).eps if expected.is_floating_point() else 0
            rtol = max(case.rtol, 2 * step) if step else 0
            try:
                retape.testing.assert_close(
                    result, expected, rtol=rtol, atol=case.atol, equal_nan=True
                )
            except AssertionError as error:
                return f"wrong: {error}"
    return "agrees"


def test_onnxs_own_cases_agree_or_are_refused(tmp_path):
    outcomes = {case.name: outcome(case, tmp_path / "case.onnx") for case in node_cases()}
    assert {name: text for name, text in outcomes.items() if text.startswith("wrong")} == {}
    assert len(outcomes) > 700
    assert list(outcomes.values()).count("agrees") >= 0.98 * len(outcomes)


def check(graph, tmp_path, *arrays):
    """Loads the graph, compares it with ONNX Runtime, and returns the ops on its tape."""
    path = graph.save(tmp_path)
    model = retape.onnx.load(path)
    results = as_tuple(
        model(*[retape.from_numpy(x).requires_grad_(x.dtype.kind == "f") for x in arrays])
    )
    for result, expected in zip(results, run_elsewhere(path, *arrays), strict=True):
        np.testing.assert_allclose(result.detach().numpy(), expected, rtol=1e-4, atol=1e-5)
    return tape_of(results[0])


@pytest.mark.parametrize("a", [False, True])
@pytest.mark.parametrize("b", [False, True])
@pytest.mark.parametrize("writer", ["Gemm", "Transpose"])
def test_transposes_become_flags_and_copy_nothing(tmp_path, a, b, writer):
    g = Graph()
    data = normal(*((5, 3) if a else (3, 5)))
    x, w = g.input(data), g.weight("w", normal(*((7, 5) if b else (5, 7))))
    if writer == "Gemm":
        g.output(g.Gemm(x, w, transA=int(a), transB=int(b)))
    else:
        g.output(g.MatMul(g.Transpose(x, perm=[1, 0]) if a else x, g.Transpose(w) if b else w))
    names = ["matmul", "dense", "matmul(transpose_a)", "matmul(transpose_a, transpose_b)"]
    assert check(g, tmp_path, data) == [names[2 * a + b]]

    model, seed = retape.onnx.load(g.save(tmp_path)), retape.ones(3, 7)
    x = retape.from_numpy(data).requires_grad_()
    with retape.profile() as profile:
        retape.autograd.grad(model(x), [x, model.w], seed)
    assert [event.name[:5] in ("matmu", "dense") for event in profile.events()] == [True] * 3


def test_a_bias_joins_its_product_unless_it_widens_it(tmp_path):
    for bias, tape in [((7,), ["dense"]), ((2, 1, 1, 7), ["add", "dense"])]:
        g, x = Graph(), normal(4, 3, 5)
        product = g.MatMul(g.input(x), g.Transpose(g.weight("w", normal(7, 5)), perm=[1, 0]))
        g.output(g.Add(g.weight("b", normal(*bias)), product))
        assert check(g, tmp_path, x) == tape


def test_a_product_of_bytes_is_exact(tmp_path):
    g = Graph()
    a, b = rng.integers(0, 256, (2, 3, 70), np.uint8), rng.integers(0, 256, (70, 5), np.uint8)
    zeros = rng.integers(0, 256, 5, np.uint8)
    g.output(g.MatMulInteger(g.input(a), g.input(b), np.uint8(9), zeros), np.int32)
    with retape.profile() as profile:
        result = retape.onnx.load(g.save(tmp_path))(retape.from_numpy(a), retape.from_numpy(b))
    np.testing.assert_array_equal(result, (a.astype(int) - 9) @ (b.astype(int) - zeros))
    assert "matmul" in profile.table()


def layer_norm(g, x, axis=-1):
    deviation = g.Sub(x, g.ReduceMean(x, axes=[axis]))
    root = g.Sqrt(g.Add(g.ReduceMean(g.Pow(deviation, 2.0), axes=[axis]), 1e-5))
    return g.Add(g.Mul(g.Div(deviation, root), g.weight("w", normal(6))), g.weight("b", normal(6)))


def gelu(g, x, half=0.5):
    return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, math.sqrt(2))), 1.0)), half)


def attention(g, x, axis=-1, mask=None):
    scores = g.Div(g.MatMul(x, g.Transpose(x, perm=[0, 2, 1])), 3.0)
    return g.MatMul(g.Softmax(scores if mask is None else g.Add(scores, mask), axis=axis), x)


LOWEST = np.finfo(np.float32).min
ATTENTION = "scaled_dot_product_attention"


@pytest.mark.parametrize(
    ("write", "op", "is_fused"),
    [
        (layer_norm, "layer_norm", True),
        (lambda g, x: layer_norm(g, x, axis=1), "layer_norm", False),
        (gelu, "gelu", True),
        (lambda g, x: gelu(g, x, half=0.501), "gelu", False),
        (attention, ATTENTION, True),
        (lambda g, x: attention(g, x, mask=np.triu(np.full((4, 4), LOWEST), 1)), ATTENTION, True),
        (lambda g, x: attention(g, x, mask=np.triu(np.full((4, 4), LOWEST), -1)), ATTENTION, True),
        (lambda g, x: attention(g, x, mask=normal(5, 1, 1, 4)), ATTENTION, False),
        (lambda g, x: attention(g, x, axis=1), ATTENTION, False),
    ],
)
def test_parts_are_put_together_only_where_they_mean_the_op(tmp_path, write, op, is_fused):
    g, x = Graph(opset=13), normal(2, 4, 6)
    g.output(write(g, g.input(x)))
    tape = check(g, tmp_path, x)
    assert (op in tape) == is_fused
    assert not is_fused or set(tape) <= {op, "permute", "clone"}


def test_what_onnxs_cases_leave_out_agrees_with_onnx_runtime(tmp_path):
    def weight(g, *shape):
        return g.weight(f"w{len(g.weights)}", normal(*shape))

    def recurrent(g, x, op, gates, **attributes):
        weights = weight(g, 2, gates * 5, 3), weight(g, 2, gates * 5, 5), weight(g, 2, gates * 10)
        lengths = attributes.pop("lengths", "")
        return getattr(g, op)(
            x, *weights, lengths, hidden_size=5, direction="bidirectional", **attributes
        )

    volume = {"strides": [2, 1, 2], "dilations": [2, 1, 1], "pads": [1, 0, 2, 0, 1, 1], "group": 2}
    lengths = np.array([4, 2], np.int32)
    for shape, write in [
        ((2, 4, 7, 5, 6), lambda g, x: g.Conv(x, weight(g, 6, 2, 2, 3, 2), weight(g, 6), **volume)),
        (
            (2, 4, 3, 5, 4),
            lambda g, x: g.ConvTranspose(x, weight(g, 4, 3, 2, 3, 2), weight(g, 6), **volume),
        ),
        ((4, 2, 3), lambda g, x: recurrent(g, x, "GRU", 3, linear_before_reset=1)),
        ((4, 2, 3), lambda g, x: recurrent(g, x, "GRU", 3, lengths=lengths, clip=0.7)),
        ((4, 2, 3), lambda g, x: recurrent(g, x, "LSTM", 4)),
        ((4, 2, 3), lambda g, x: recurrent(g, x, "LSTM", 4, lengths=lengths)),
        ((4, 2, 3), lambda g, x: recurrent(g, x, "RNN", 1, activations=["Relu", "Sigmoid"])),
        ((2, 3, 4), lambda g, x: g.Softmax(x)),
        ((4, 5), lambda g, x: g.Slice(x, [-9, -3], [-99, -99], [0, 1], [-1, -2])),
    ]:
        g, x = Graph(opset=11), normal(*shape)
        g.output(write(g, g.input(x)))
        check(g, tmp_path, x)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("scale", [0.7, 0.9, 1.3, 1.7, 5 / 6])
def test_a_scale_that_float32_rounds_resizes_as_in_pytorch(torch, tmp_path, mode, scale):
    g, x = Graph(), normal(1, 2, 30)
    places = "asymmetric" if mode == "nearest" else "half_pixel"
    attributes = {"mode": mode, "coordinate_transformation_mode": places, "nearest_mode": "floor"}
    g.output(g.Resize(g.input(x), "", np.float32([1, 1, scale]), **attributes))
    found = retape.onnx.load(g.save(tmp_path))(retape.tensor(x))
    expected = torch.nn.functional.interpolate(torch.tensor(x), scale_factor=scale, mode=mode)
    np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.fixture
def path(tmp_path):
    """A small network with a free batch, shape arithmetic, a cast and statistics."""
    g = Graph()
    x = g.input(normal(2, 3, 2), free={0: "batch"}, name="x")
    rows = g.Slice(g.Shape(x), [0], [1])
    flat = g.Reshape(x, g.Concat(g.Mul(rows, [2]), [-1], axis=0))
    y = g.Gemm(flat, g.weight("layer.0.weight", normal(3, 4)), g.weight("onnx::Add_7", normal(4)))
    names = ["training.scale", "layer.0", "norm.mean", "norm.var"]
    y = g.BatchNormalization(y, *[g.weight(name, 1 + normal(4) ** 2) for name in names])
    y = g.Mul(g.Tanh(y), g.Cast(g.Greater(y, g.weight("threshold", np.float32(-9))), to=1))
    g.output(g.Div(y, g.Cast(rows, to=1)))
    return g.save(tmp_path)


def test_weights_keep_the_files_names(path):
    model = retape.onnx.load(path)
    trained = {"layer.0.weight", "onnx::Add_7", "training.scale", "layer.0"}
    assert set(dict(model.named_parameters())) == trained
    assert set(model.state_dict()) == trained | {"norm.mean", "norm.var"}
    assert model.get_submodule("layer.0").weight.shape == (3, 4)
    assert model.inputs == {"x": retape.Spec(("batch", 3, 2))}
    x = retape.randn(5, 3, 2)
    assert model(x=x).equal(model(x))


def test_a_loaded_model_passes_gradcheck_in_float64(path):
    model = retape.onnx.load(path).double()
    x = retape.randn(3, 3, 2, dtype=retape.float64, requires_grad=True)
    assert model(x).dtype == retape.float64
    assert retape.gradcheck(lambda x, *_: model(x), (x, *model.parameters()))


def test_a_compiled_step_replays_and_follows_eager(path):
    def losses(wrap):
        model = retape.onnx.load(path)
        optimizer = retape.optim.SGD(model.parameters(), lr=0.05)

        def step(x):
            optimizer.zero_grad()
            loss = model(x).square().sum()
            loss.backward()
            optimizer.step()
            return loss.detach()

        step = wrap(step)
        return [step(retape.ones(4, 3, 2)).item() for _ in range(12)], step

    (expected, _), (found, step) = losses(lambda step: step), losses(retape.compile)
    assert expected[-1] < 0.9 * expected[0]
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    assert gear_of(step) == "replayed"


def test_a_loaded_model_is_copied_saved_mapped_and_exported_again(path, tmp_path):
    model, x = retape.onnx.load(path), retape.randn(5, 3, 2)
    for parameter in model.parameters():
        parameter.data.mul_(0.5)
    retape.save(model.state_dict(), tmp_path / "state")
    restored = retape.onnx.load(path)
    restored.load_state_dict(retape.load(tmp_path / "state"))
    again = tmp_path / "again.onnx"
    retape.onnx.export(model, x[:2], again, input_names=["x"], dynamic_axes={"x": [0]})
    for other in (
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
        restored,
        retape.onnx.load(again),
    ):
        retape.testing.assert_close(other(x), model(x))
        assert other.state_dict().keys() == model.state_dict().keys()
    retape.testing.assert_close(retape.vmap(model)(x[None])[0], model(x))
    assert model.to("meta")(x.to("meta")).shape == (10, 4)


def test_a_wrong_input_or_a_failing_node_is_named(path, tmp_path):
    model = retape.onnx.load(path)
    with pytest.raises(retape.ShapeError, match=r"'x' must be \(batch, 3, 2\)"):
        model(retape.ones(2, 6))
    with pytest.raises(retape.DtypeError, match="int64"):
        model(retape.ones(2, 3, 2).long())
    with pytest.raises(retape.ValueError, match=r"takes 1 inputs \(x\)"):
        model()
    g = Graph()
    g.output(g.Reshape(g.input(normal(2, 3)), [4], name="fold"))
    with pytest.raises(retape.ShapeError, match="Reshape 'fold'"):
        retape.onnx.load(g.save(tmp_path))(retape.ones(2, 3))


def test_a_write_to_a_result_leaves_the_graphs_constants_alone(tmp_path):
    g = Graph()
    g.output(g.Identity(np.arange(3)), np.int64)
    model = retape.onnx.load(g.save(tmp_path))
    model().zero_()
    assert model().tolist() == [0, 1, 2]
