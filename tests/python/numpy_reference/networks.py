"""Activations, losses, normalisation, attention, convolution and pooling."""

import functools

import numpy as np

from numpy_reference.arithmetic import erf, log_softmax, sigmoid, wide
from numpy_reference.tensors import FUNCTIONS, Unsupported


def in_float64(body):
    """Defines a function whose result has the dtype of its first argument."""

    @functools.wraps(body)
    def apply(x, *args, **options):
        return np.asarray(body(wide(x), *args, **options)).astype(x.dtype)

    FUNCTIONS[body.__name__] = apply
    return body


@in_float64
def leaky_relu(x, negative_slope=0.01):
    return np.where(x > 0, x, negative_slope * x)


@in_float64
def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * np.expm1(x))


@in_float64
def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(x / np.sqrt(2)))


@in_float64
def silu(x):
    return x * sigmoid(x)


@in_float64
def softplus(x, beta=1, threshold=20):
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


@in_float64
def logsigmoid(x):
    return -np.logaddexp(0, -x)


@in_float64
def hardtanh(x, min_val=-1, max_val=1):
    return np.clip(x, min_val, max_val)


@in_float64
def relu6(x):
    return np.clip(x, 0, 6)


def reduced(losses, reduction):
    return losses if reduction == "none" else getattr(np, reduction)(losses)


@in_float64
def mse_loss(x, y, reduction="mean"):
    return reduced((x - y) ** 2, reduction)


@in_float64
def l1_loss(x, y, reduction="mean"):
    return reduced(abs(x - y), reduction)


@in_float64
def huber_loss(x, y, reduction="mean", delta=1):
    gap = abs(x - y)
    return reduced(np.where(gap < delta, gap**2 / 2, delta * (gap - delta / 2)), reduction)


@in_float64
def smooth_l1_loss(x, y, reduction="mean", beta=1):
    return huber_loss(x, y, reduction, beta) / beta if beta else l1_loss(x, y, reduction)


@in_float64
def binary_cross_entropy(x, y, weight=1, reduction="mean"):
    yes, no = np.maximum(np.log([x, 1 - x]), -100)
    return reduced(-weight * (y * yes + (1 - y) * no), reduction)


@in_float64
def binary_cross_entropy_with_logits(x, y, weight=1, reduction="mean", pos_weight=1):
    return reduced(-weight * (pos_weight * y * logsigmoid(x) + (1 - y) * logsigmoid(-x)), reduction)


FUNCTIONS["bce_loss"] = FUNCTIONS["binary_cross_entropy"]
FUNCTIONS["bce_with_logits_loss"] = FUNCTIONS["binary_cross_entropy_with_logits"]


def class_loss(log_p, y, weight, ignore_index, reduction, smoothing):
    """`y` holds a class for each position, or probabilities."""
    axis = min(1, log_p.ndim - 1)
    log_p = np.moveaxis(log_p, axis, -1)
    classes = log_p.shape[-1]
    weight = np.ones(classes) if weight is None else weight
    if y.dtype.kind == "f":
        p, counts, divisor = np.moveaxis(y, axis, -1), 1, log_p.size / classes
    else:
        p, counts = y[..., None] == np.arange(classes), y != ignore_index
        divisor = np.sum((p * weight).sum(-1) * counts)
    losses = -((p * (1 - smoothing) + smoothing / classes) * weight * log_p).sum(-1) * counts
    return losses.sum() / divisor if reduction == "mean" else reduced(losses, reduction)


@in_float64
def nll_loss(x, y, weight=None, *, ignore_index=-100, reduction="mean"):
    return class_loss(x, y, weight, ignore_index, reduction, 0)


@in_float64
def cross_entropy(x, y, weight=None, *, ignore_index=-100, reduction="mean", label_smoothing=0):
    log_p = log_softmax(x, min(1, x.ndim - 1))
    return class_loss(log_p, y, weight, ignore_index, reduction, label_smoothing)


def standardised(x, axes, eps):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def by_channel(x, weight, bias):
    x = np.moveaxis(x, 1, -1) * (1 if weight is None else weight) + (0 if bias is None else bias)
    return np.moveaxis(x, -1, 1)


@in_float64
def layer_norm(x, shape, weight=1, bias=0, eps=1e-5):
    return standardised(x, tuple(range(-len(shape), 0)), eps) * weight + bias


@in_float64
def group_norm(x, groups, weight=None, bias=None, eps=1e-5):
    grouped = standardised(x.reshape(len(x), groups, -1), -1, eps)
    return by_channel(grouped.reshape(x.shape), weight, bias)


@in_float64
def batch_norm(x, mean, variance, weight=None, bias=None, training=False):
    if not training or mean is not None:
        raise Unsupported("running statistics")
    return by_channel(standardised(x, (0, *range(2, x.ndim)), 1e-5), weight, bias)


@in_float64
def scaled_dot_product_attention(query, key, value, attn_mask=None, *, is_causal=False, scale=None):
    scores = query @ key.swapaxes(-1, -2) * (scale or query.shape[-1] ** -0.5)
    mask = np.tri(*scores.shape[-2:], dtype=bool) if is_causal else attn_mask
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    return np.nan_to_num(np.exp(log_softmax(scores, -1))) @ value  # A blind query gives zeros.


def windows(x, rank, size, stride, padding, dilation=1, fill=0):
    """(..., *image) to (..., *positions, *window)."""
    size, stride, padding, dilation = (
        np.broadcast_to(setting, rank) for setting in (size, stride, padding, dilation)
    )
    margins = [(0, 0)] * (x.ndim - rank) + [(margin, margin) for margin in padding]
    padded = np.pad(x, margins, constant_values=fill)
    spans, axes = tuple((size - 1) * dilation + 1), tuple(range(-rank, 0))
    view = np.lib.stride_tricks.sliding_window_view(padded, spans, axes)
    return view[(..., *(slice(None, None, step) for step in (*stride, *dilation)))]


@in_float64
def convolution(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    if isinstance(padding, str):
        raise Unsupported(padding)
    if x.ndim < weight.ndim:
        return convolution(x[None], weight, bias, stride, padding, dilation, groups)[0]
    rank = weight.ndim - 2
    patches = windows(x, rank, weight.shape[2:], stride, padding, dilation)
    taps = [1, *range(-rank, 0)]
    pairs = zip(np.split(patches, groups, 1), np.split(weight, groups), strict=True)
    y = np.concatenate([np.tensordot(a, b, (taps, taps)) for a, b in pairs], -1)
    return by_channel(np.moveaxis(y, -1, 1), None, bias)


def pooling(rank, fold, fill):
    def apply(x, kernel_size, stride=None, padding=0):
        found = windows(x, rank, kernel_size, stride or kernel_size, padding, fill=fill)
        return fold(found, tuple(range(-rank, 0)))

    return apply


for rank in 1, 2, 3:
    FUNCTIONS[f"conv{rank}d"] = FUNCTIONS["convolution"]
    FUNCTIONS[f"max_pool{rank}d"] = pooling(rank, np.max, -np.inf)
    FUNCTIONS[f"avg_pool{rank}d"] = pooling(rank, np.mean, 0)
