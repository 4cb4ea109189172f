"""Attention across its blocks of 64 queries and 128 keys, against its definition."""

import math

import pytest

import retape
from retape.nn.functional import scaled_dot_product_attention as attention
from support import assert_same, normal

LENGTHS = [(1, 129), (63, 127), (64, 128), (65, 129), (200, 70), (130, 300)]


def operands(queries, keys, dtype="float64", depth=19, width=7):
    shapes = [(2, queries, depth), (2, keys, depth), (2, keys, width)]
    return [normal(*shape, seed=i, dtype=dtype).requires_grad_() for i, shape in enumerate(shapes)]


def by_definition(query, key, value, attn_mask=None, is_causal=False, kept=1):
    scores = query @ key.mT / math.sqrt(query.size(-1))
    if is_causal:
        attn_mask = retape.ones(scores.shape[-2:], dtype=retape.bool).tril()
    if attn_mask is not None and attn_mask.dtype == retape.bool:
        scores = scores.masked_fill(~attn_mask, -math.inf)
    elif attn_mask is not None:
        scores = scores + attn_mask
    return scores.softmax(-1) * kept @ value


def with_gradients(result, inputs, **options):
    seed = normal(*result.shape, seed=9).to(result.dtype)
    return [result, *retape.autograd.grad(result, inputs, seed, **options)]


def masks(queries, keys, dtype):
    noise = normal(queries, keys, seed=5, dtype=dtype)
    return {
        "none": {},
        "causal": {"is_causal": True},
        "bool": {"attn_mask": noise >= noise.mean(-1, keepdim=True)},
        "last keys": {"attn_mask": (retape.arange(keys) >= keys - 2).expand(2, 1, keys)},
        "floating": {"attn_mask": noise.T.contiguous().T.requires_grad_()},
    }


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mask", masks(1, 2, "float32"))
@pytest.mark.parametrize("lengths", LENGTHS, ids=str)
def test_values_and_gradients_follow_the_definition(lengths, mask, dtype):
    inputs, options = operands(*lengths, dtype), masks(*lengths, dtype)[mask]
    leaves = inputs + ([options["attn_mask"]] if mask == "floating" else [])
    exact = by_definition(*(x.double() for x in inputs), **options).to(inputs[0].dtype)
    assert_same(
        with_gradients(attention(*inputs, **options), leaves), with_gradients(exact, leaves)
    )


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("lengths", LENGTHS, ids=str)
def test_dropout_has_one_mask_in_every_pass(lengths, is_causal):
    def attend(*tensors):
        retape.manual_seed(3)
        return attention(*tensors, dropout_p=0.25, is_causal=is_causal)

    inputs = operands(*lengths)
    kept = attend(*inputs[:2], retape.eye(lengths[1], dtype=retape.float64)) != 0
    exact = by_definition(*inputs, is_causal=is_causal, kept=kept.double() / 0.75)
    expected = with_gradients(exact, inputs)
    assert_same(with_gradients(attend(*inputs), inputs), expected)
    assert_same(with_gradients(attend(*inputs), inputs, create_graph=True), expected)
    if not is_causal:
        assert kept.double().mean().item() == pytest.approx(0.75, abs=2 / kept.numel() ** 0.5)
        assert not kept[0].equal(kept[1])


def test_a_replay_draws_the_masks_of_eager_code():
    def step(*inputs):
        return [x.detach() for x in with_gradients(attention(*inputs, dropout_p=0.5), inputs)]

    runs = []
    for function in (step, retape.compile(step)):
        retape.manual_seed(1)
        runs.append([function(*operands(70, 130)) for _ in range(3)])
    assert_same(*runs)
    assert not runs[1][1][0].equal(runs[1][2][0])


def test_a_query_that_sees_no_key_gives_zeros_and_harms_no_other():
    query, key, value = operands(70, 130)
    sees = (retape.arange(70) != 66)[:, None]
    for mask in (sees, retape.where(sees, 0, -math.inf).double()):
        inputs = [query, key, value]
        assert_same(
            with_gradients(attention(*inputs, mask), inputs),
            with_gradients(by_definition(*inputs) * sees, inputs),
        )


def test_large_scores_do_not_overflow_and_nan_spreads_only_along_its_row():
    query, key, value = (x.detach() for x in operands(70, 130))
    query = query * 300
    query[0, 65, 3] = math.nan
    assert_same(attention(query, key, value), by_definition(query, key, value))


@pytest.mark.parametrize("options", [{}, {"is_causal": True, "dropout_p": 0.1}], ids=str)
def test_memory_is_linear_in_the_length(options):
    def peak_bytes(length):
        inputs = operands(length, length, "float32", depth=8, width=8)
        retape.reset_peak_memory_stats()
        before = retape.memory_stats().live_bytes
        attention(*inputs, **options).sum().backward()
        return retape.memory_stats().peak_bytes - before

    assert 0 < peak_bytes(2048) <= 4 * peak_bytes(512) < 2048 * 2048
