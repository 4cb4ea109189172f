"""Normalisation, attention, losses and resampling, each alone and with its backward pass."""

from collections.abc import Callable
from functools import partial


def cases(lib, size: str) -> dict[str, Callable[[], object]]:
    F = lib.nn.functional
    rows, width, heads = (8, 8, (1, 2, 8, 4)) if size == "small" else (768, 128, (12, 4, 64, 32))
    x, y, p = lib.randn(rows, width), lib.randn(rows, width), lib.rand(rows, width)
    weight, labels = lib.randn(width, requires_grad=True), lib.randint(0, width, (rows,))
    query, mask = lib.randn(heads), lib.rand(heads[2], heads[2]) < 0.9
    long = query.view(1, 1, -1, heads[3])[:, :, :1024]
    attention = F.scaled_dot_product_attention
    images = lib.randn(1, 2, 4, 4) if size == "small" else lib.randn(8, 32, 32, 32)
    grid = 2 * lib.rand(len(images), *images.shape[2:], 2) - 1
    functions = {
        "layer_norm": (lambda t: F.layer_norm(t, (width,), weight, weight), x),
        "rms_norm": (lambda t: F.rms_norm(t, (width,), weight), x),
        "normalize": (F.normalize, x),
        "cosine_similarity": (lambda t: F.cosine_similarity(t, y), x),
        "dropout": (F.dropout, x),
        "causal attention": (lambda t: attention(t, t, t, is_causal=True), query),
        "masked attention": (lambda t: attention(t, t, t, mask), query),
        "attention with dropout": (lambda t: attention(t, t, t, dropout_p=0.1), query),
        "long attention": (lambda t: attention(t, t, t), long),
        **{
            name: (partial(getattr(F, name), target=y), x)
            for name in ["mse_loss", "l1_loss", "huber_loss", "smooth_l1_loss"]
        },
        "nll_loss": (lambda t: F.nll_loss(t, labels), x),
        "cross_entropy": (lambda t: F.cross_entropy(t, labels), x),
        "smoothed cross_entropy": (lambda t: F.cross_entropy(t, labels, label_smoothing=0.1), x),
        "binary_cross_entropy": (lambda t: F.binary_cross_entropy(t, p), p),
        "bce with logits": (lambda t: F.binary_cross_entropy_with_logits(t, p), x),
        "kl_div": (lambda t: F.kl_div(t, p, reduction="batchmean"), x),
        "adaptive_max_pool2d to 1": (lambda t: F.adaptive_max_pool2d(t, 1), images),
        "adaptive_max_pool2d to 4": (lambda t: F.adaptive_max_pool2d(t, 4), images),
        "adaptive_max_pool2d to 7": (lambda t: F.adaptive_max_pool2d(t, 7), images),
        "grid_sample": (lambda t: F.grid_sample(t, grid, align_corners=False), images),
    }

    def with_backward(function, argument):
        leaf = argument.clone().requires_grad_()
        seed = lib.randn_like(function(argument))
        return lambda: lib.autograd.grad(function(leaf), leaf, seed)

    return {
        **{name: partial(*call) for name, call in functions.items()},
        **{f"{name} and backward": with_backward(*call) for name, call in functions.items()},
    }
