"""Normalisation, and attention within one block. `test_attention.py` has longer sequences."""

import math

import retape
from ops import Error, Row, fixed, flags, given, integers, real
from retape import DtypeError, ShapeError


def attention(arguments, *inputs, **traits):
    """PyTorch's fused kernel has no second derivative, so it takes its plain one."""
    source = f"F.scaled_dot_product_attention({arguments})"
    plain = "lib.nn.attention.sdpa_kernel(lib.nn.attention.SDPBackend.MATH)"
    return Row(source, *inputs, torch=f"with {plain}: result = {source}; result", **traits)


HEADS = real(2, 3, 4), real(2, 5, 4), real(2, 5, 2)
BLIND_ROW = given([[1, 0, 1, 1, 0], [0] * 5, [0, 0, 0, 0, 1]], "bool")

ROWS = [
    Row("(F.layer_norm(x, (19,), y, z), F.rms_norm(x, [19], y))", real(3, 19), real(19), real(19)),
    Row(
        "(F.layer_norm(x, (3, 5), y, z), F.rms_norm(x, (3, 5), y, 0.1))",
        real(2, 3, 5),
        real(3, 5),
        real(3, 5),
    ),
    Row(
        "(F.layer_norm(x.T, (3,), eps=0.1), F.layer_norm(x, (5,), bias=y), F.rms_norm(x.T, (3,)))",
        real(3, 5),
        real(5),
        # PyTorch has no second derivative with a bias and no weight.
        torch="F.layer_norm(x.T, (3,), eps=0.1), F.layer_norm(x, (5,)) + y, F.rms_norm(x.T, (3,))",
    ),
    Row("(F.layer_norm(x, (3,), y, y), F.rms_norm(x, (3,), y))", real(0, 3), real(3)),
    Row("(F.layer_norm(x, (0,)), F.layer_norm(y, (1,)))", real(2, 0), fixed(real(2, 1))),
    Row(
        "(F.layer_norm(x, (3,)), F.rms_norm(x, (3,)))",
        given([[1, math.nan, 2], [0, 0, 0], [1, 2, 4]]),
    ),
    Row(
        "o = {'dtype': x.dtype, 'device': x.device}; "
        "(lib.nn.LayerNorm(5, **o)(x), lib.nn.RMSNorm([3, 5], **o)(x))",
        real(3, 5),
    ),
    Row("(F.normalize(x), F.normalize(x, 1, -1), F.normalize(x, p=3, dim=(0, 2)))", real(2, 3, 5)),
    Row("(F.normalize(x), F.cosine_similarity(x, x + 1))", given([[0, 0], [3, 4]])),
    Row(
        "(F.cosine_similarity(x, y), lib.nn.CosineSimilarity(-1)(x, y))", real(2, 3, 5), real(3, 1)
    ),
    Row("(F.normalize(x), F.cosine_similarity(x, x))", real(0, 3)),
    attention("x, y, z", *HEADS),
    attention("x, y, z, is_causal=True, scale=0.3", *HEADS),
    attention("y, x, x, is_causal=True", *HEADS[:2]),
    attention("x, y, z, w", *HEADS, real(3, 5)),
    attention("x, y, z, w", *HEADS, flags(2, 1, 5)),
    attention("x, y, z, attn_mask=w", *HEADS, BLIND_ROW),
    attention("x, y, z, lib.where(w, 0, -math.inf).to(x.dtype)", *HEADS, BLIND_ROW),
    attention("x[0], y[0], z[0]", *HEADS),
    attention("x, y[:1], z[0]", *HEADS),
    attention("x.mT, y.mT, y.mT", real(4, 3), real(4, 5)),
    attention("x, y, y, enable_gqa=True", real(4, 3, 2), real(2, 5, 2)),
    attention("x, y, z, dropout_p=1.0", *HEADS),
    attention("x[:, :0], y, z", *HEADS),
    attention("x, y[:, :0], z[:, :0]", *HEADS),
    attention("x[:0], y[:0], z[:0]", *HEADS),
]

ERRORS = [
    Error(ShapeError, r"layer_norm: .*\(2,\)", "F.layer_norm(x, (2,))", real(2, 3)),
    Error(ShapeError, r"rms_norm: .*weight", "F.rms_norm(x, (3,), x)", real(2, 3)),
    Error(DtypeError, "layer_norm: .*int64", "F.layer_norm(x, (3,))", integers(3), torch=False),
    Error(retape.IndexError, "normalize: dim 1", "F.normalize(x)", real(3)),
    Error(ShapeError, r"cosine_similarity: .*\(3, 2\)", "F.cosine_similarity(x, x.T)", real(2, 3)),
    Error(ShapeError, "last axis", "F.scaled_dot_product_attention(x, x.T, x)", real(2, 3)),
    Error(ShapeError, "mask", "F.scaled_dot_product_attention(x, x, x, x)", real(2, 3)),
    Error(
        DtypeError, "mask", "F.scaled_dot_product_attention(x, x, x, y)", real(2, 3), integers(2, 2)
    ),
    Error(
        retape.ValueError, "1.5", "F.scaled_dot_product_attention(x, x, x, None, 1.5)", real(2, 3)
    ),
]
