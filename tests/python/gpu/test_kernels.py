"""The sizes at which kernels change their way, which the op table's small rows never reach."""

import itertools

import pytest

import retape
import retape.nn.functional as F
from support import assert_same, leaves, normal


def compare(function, *inputs):
    def results(device):
        moved = [x.detach().to(device).requires_grad_(x.is_floating_point()) for x in inputs]
        retape.manual_seed(1)
        outputs = leaves(function(*moved))
        taped = [y for y in outputs if y.requires_grad]
        retape.autograd.backward(taped, [retape.randn_like(y) for y in taped])
        return outputs, [x.grad for x in moved]

    assert_same(results("cuda"), results("cpu"))


def real(*shape, seed=0):
    return normal(*shape, seed=seed, dtype="float64")


@pytest.mark.parametrize("shape", [(3, 20_001), (5_001, 37), (70_000, 2)], ids=str)
@pytest.mark.parametrize("dim", [0, 1])
def test_reductions_and_scans_in_parts(shape, dim):
    def function(x):
        ties = x.detach().round()
        extremes = x.max(dim), ties.argmin(dim), (ties > 2).any(dim), ties.long().sum(dim)
        return x.sum(dim), x.var(dim), extremes, (x / 99).cumsum(dim), (1 + x / 999).cumprod(dim)

    compare(function, real(*shape))


@pytest.mark.parametrize("outputs", [1, 3, 9])
def test_reductions_with_few_outputs(outputs):
    compare(lambda x: (x.sum(0), x.argmax(0), x.t().contiguous().sum(1)), real(4099, outputs))


@pytest.mark.parametrize("start", [0, 1, 4])
@pytest.mark.parametrize("length", [7, 8, 1028])
def test_packs_of_elements_at_any_alignment(start, length):
    def function(x, y):
        a, b = x[start : start + length], y[:length]
        unary = [f(a) for f in (F.gelu, F.silu, F.relu, retape.tanh, retape.sigmoid, retape.exp)]
        binary = (
            a + b,
            2 - a,
            a * b[0],
            a / (b * b + 1),
            a[:, None] + b[:5],
            retape.where(a > b, a, 0),
        )
        narrow = [
            a.detach().to(dtype).float() for dtype in (retape.half, retape.bfloat16, retape.int8)
        ]
        return unary, binary[:4], [t.detach() for t in binary[4:]], narrow

    compare(function, normal(1040), normal(1040, seed=1))


@pytest.mark.parametrize("lacks", ["nothing", "epilogues"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("terms", "start"), [(6, 0), (68, 0), (68, 1)])
def test_a_bias_and_an_epilogue_go_with_the_product(monkeypatch, lacks, dtype, terms, start):
    monkeypatch.setenv("CUDA_MOCK_LACKS", lacks)

    def function(x, weight, bias, other):
        def layer(shift):
            return F.linear(x + shift, weight, bias[start : start + 5])

        column = retape.addmm(bias[:7, None], x, weight.t(), beta=1, alpha=0.5)
        return (
            layer(0),
            layer(1) + other,
            layer(2).relu(),
            layer(3).tanh(),
            layer(4) - other,
            column,
        )

    inputs = [normal(*shape, dtype=dtype) / 4 for shape in [(7, terms), (5, terms), (8,), (7, 5)]]
    inputs[0][2, 3] = float("nan")
    for run in (function, *[retape.compile(function, pure=True)] * 3):
        assert_same(run(*(x.cuda() for x in inputs)), function(*inputs))


@pytest.mark.parametrize("dtype", [retape.float32, retape.bfloat16], ids=str)
@pytest.mark.parametrize(("width", "start"), [(8, 0), (8, 1), (7, 0)])
def test_products_of_heads_whose_batch_axes_do_not_merge(dtype, width, start):
    whole = (normal(18 * 4 * 17 * width + 1) * 2).round().to(dtype)

    def function(whole):
        heads = whole[start:][: len(whole) - 1].view(18, 4, 17, width).transpose(1, 2)
        return retape.matmul(heads, heads, transpose_b=True, out_dtype=retape.float32)

    assert retape.equal(function(whole.cuda()).cpu(), function(whole))


@pytest.mark.parametrize("memory_format", [retape.contiguous_format, retape.channels_last], ids=str)
def test_group_norm_and_its_transforms(memory_format):
    def function(x, weight):
        def norm(x, weight):
            return F.group_norm(x.contiguous(memory_format=memory_format), 2, weight, weight)

        each = retape.vmap(lambda weight: F.group_norm(x, 3, weight))(
            retape.stack([weight, -weight])
        )
        return norm(x + 100, weight), each, retape.func.jvp(norm, (x, weight), (x * x, weight))[1]

    compare(function, real(3, 6, 19, 23), real(6))


def test_a_float32_sum_does_not_stall():
    assert retape.ones(1, device="cuda").expand(2**24 + 8).sum().item() == 2**24 + 8


@pytest.mark.parametrize("length", [65, 128, 1000, 1025])
@pytest.mark.parametrize("descending", [False, True])
def test_long_sorts_are_stable(length, descending):
    x = (real(3, length) * 4).round()
    x[1, ::7] = float("nan")
    compare(lambda x: (x.sort(descending=descending), x.topk(60)), x)


def test_scatters_with_many_repeats():
    index = retape.randint(-9, 9, (700,))

    def function(table, values, index):
        spread = index.abs()[:, None].expand(-1, 5).contiguous() % 9
        put = table.index_put((index,), values)
        return table[index], put, table.scatter_add(0, spread, values)

    compare(function, real(9, 5), real(700, 5), index)


@pytest.mark.parametrize("length", [33, 129, 300, 2100])
def test_rows_of_several_warps(length):
    def function(x, weight):
        norms = F.layer_norm(x + 100, (length,), weight, weight), F.rms_norm(x, (length,), weight)
        return x.softmax(1), x.log_softmax(1), norms

    compare(function, real(141, length), real(length))


@pytest.mark.parametrize("memory_format", [retape.contiguous_format, retape.channels_last], ids=str)
def test_convolution_in_stretches_and_batch_norm_in_parts(memory_format):
    def function(x, weight, bias):
        y = F.conv2d(x.contiguous(memory_format=memory_format), weight, bias, padding=7, groups=2)
        return F.batch_norm(y, None, None, bias, bias, training=True), y

    compare(function, real(5, 2, 64, 67), real(4, 1, 15, 15) / 150, real(4))


def test_attention_in_blocks_of_queries():
    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    compare(function, real(2, 2100, 2), real(2, 2101, 2, seed=1), real(2, 2101, 3))


def test_attention_drops_what_the_cpu_drops():
    def function(q, k, mask):
        return F.scaled_dot_product_attention(q, k, k, mask, dropout_p=0.3)

    compare(function, real(2, 3, 7, 4), real(2, 3, 9, 4), real(7, 9))


@pytest.mark.parametrize("flags", [*itertools.product([False, True], repeat=2)], ids=str)
@pytest.mark.parametrize("batch", [(), (3,), (2, 3), (5, 4, 6)], ids=str)
def test_products_of_strided_batches(flags, batch):
    def function(a, b):
        a = a[..., :7, 1:8].permute(*reversed(range(len(batch))), -2, -1)
        flagged = {"transpose_a": flags[0], "transpose_b": flags[1]}
        return [retape.matmul(a, other, **flagged) for other in (b[:7, :7], b[::2, ::2], a)]

    compare(function, real(*batch, 8, 9), real(14, 13))


@pytest.mark.parametrize("dtype", [retape.bfloat16, retape.float16], ids=str)
def test_halves_sum_in_float32(dtype):
    x, weight = ((normal(*shape) * 4).round().to(dtype) for shape in [(5, 300), (7, 300)])
    for out_dtype, bias in itertools.product([None, retape.float32], [False, True]):

        def dense(x, weight, out_dtype=out_dtype, bias=bias):
            return retape.dense(x, weight, weight[:, 0] if bias else None, out_dtype=out_dtype)

        assert retape.equal(dense(x.cuda(), weight.cuda()).cpu(), dense(x, weight))


def test_bytes_multiply_exactly():
    a = retape.full((3, 5000), 255, dtype=retape.uint8, device="cuda")
    b = retape.tensor([-128, 127], dtype=retape.int8, device="cuda").expand(5000, 2)
    product = retape.matmul(a, b, out_dtype=retape.int32)
    assert product.tolist() == [[-128 * 255 * 5000, 127 * 255 * 5000]] * 3


def test_wide_integers_multiply_exactly():
    a = retape.tensor([[2**31 + 1]], device="cuda")
    assert (a @ a).item() == (2**31 + 1) ** 2


def test_ops_on_halves_are_widened_as_on_the_cpu():
    def function(x):
        x = x.detach().bfloat16()
        return [y.float() for y in (x * 3, x.t().relu(), x.sum(0), x[x > 0], x.sort().values)]

    compare(function, (real(4, 6) * 4).round())


def test_autocast_takes_what_may_overflow_a_half_to_float32():
    x = retape.tensor([300.0, 12], dtype=retape.float16, device="cuda")
    with retape.autocast("cuda"):
        results = x**2, x[1].exp(), x.log(), x.tanh()
    assert [y.dtype for y in results] == [retape.float32] * 3 + [retape.float16]
    assert results[0].tolist() == [90000, 144]
    assert results[1].item() == pytest.approx(162754.79)


def test_conversions_between_all_dtypes_are_the_cpus():
    names = [
        "bool",
        "uint8",
        "int8",
        "uint16",
        "int16",
        "int32",
        "int64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
    ]
    values = retape.tensor([0, 1, 2.5, -3.75, 127.0001, 300, 1e-7, 65519], dtype=retape.float64)
    for first, second in itertools.product((getattr(retape, name) for name in names), repeat=2):
        assert values.cuda().to(first).to(second).tolist() == values.to(first).to(second).tolist()


def test_tf32_is_used_only_on_request(monkeypatch):
    x = retape.full((256, 256), 1 + 2**-15, device="cuda")
    eye = retape.eye(256, device="cuda")
    assert retape.equal(x @ eye, x)
    monkeypatch.setattr(retape.backends.cuda.matmul, "allow_tf32", True)
    assert retape.equal(x @ eye, retape.ones_like(x))


@pytest.mark.parametrize("dtype", [retape.float32, retape.float64], ids=str)
def test_a_seed_gives_the_cpus_numbers(dtype):
    def draws(device):
        retape.manual_seed(5)
        reals = [make(1001, dtype=dtype, device=device) for make in (retape.rand, retape.randn)]
        whole = retape.randint(-5, 2**40, (99,), device=device), retape.randperm(9, device=device)
        return reals, whole, reals[0].multinomial(5), retape.rand(3)

    assert_same(draws("cuda"), draws("cpu"))


def test_the_gpus_seed_leaves_the_cpu_alone_and_is_saved_with_it():
    def draws():
        return retape.rand(5).tolist(), retape.rand(5, device="cuda").tolist()

    def seeded(of_all, of_gpu):
        retape.manual_seed(of_all)
        retape.cuda.manual_seed_all(of_gpu)
        return draws()

    (cpu, gpu), (other_cpu, same_gpu), (same_cpu, other_gpu) = map(seeded, (1, 2, 1), (1, 1, 2))
    assert (cpu, gpu) == (same_cpu, same_gpu)
    assert len({*cpu, *gpu, *other_cpu, *other_gpu}) == 20
    state, expected = retape.get_rng_state(), draws()
    retape.manual_seed(0)
    retape.set_rng_state(state)
    assert draws() == expected


def test_a_running_product_stays_zero_although_what_follows_would_overflow():
    x = retape.full((10000,), 1e4)
    x[0] = 0
    assert retape.equal(x.cuda().cumprod(0).cpu(), retape.zeros(10000))
