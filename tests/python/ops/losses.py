import math

import retape
from ops import Error, Row, between, exactly, fixed, given, integers, positive, real

REDUCTIONS = ["reduction='mean'", "reduction='sum'", "reduction='none'"]
WEIGHT = fixed(positive(5))


def middling(*shape):
    """PyTorch's second derivative adds 1e-12 to x (1 - x), which shows where that is small."""
    return between(0.3, 0.7, *shape)


def share(*shape):
    return between(0.05, 0.95, *shape)


# Each function's layer, its arguments other than the defaults, and the domains of its operands.
ELEMENTWISE = {
    "mse_loss": ("MSELoss", "", real, real),
    "l1_loss": ("L1Loss", "", real, real),
    "huber_loss": ("HuberLoss", "delta=0.4", real, real),
    "smooth_l1_loss": ("SmoothL1Loss", "beta=0.4", real, real),
    "binary_cross_entropy": ("BCELoss", "weight=z", middling, share),
    "binary_cross_entropy_with_logits": (
        "BCEWithLogitsLoss",
        "weight=z, pos_weight=z * z",
        real,
        share,
    ),
}


def elementwise_rows(name, layer, arguments, inputs, targets):
    for reduction in REDUCTIONS:
        source = f"(F.{name}(x, y, {reduction}), lib.nn.{layer}({reduction}, {arguments})(x, y))"
        yield Row(source, inputs(3, 5), targets(3, 5), WEIGHT)
    yield Row(f"(F.{name}(x.T, y), F.{name}(x[0, 0], y[0, 0]))", inputs(2, 19), targets(19, 2))
    yield Row(f"(F.{name}(x, y), F.{name}(x, y, reduction='sum'))", inputs(0, 3), targets(0, 3))


ROWS = [
    *(row for name, form in ELEMENTWISE.items() for row in elementwise_rows(name, *form)),
    *(
        Row(f"F.{name}(x, y, weight=z)", real(5), real(5), WEIGHT)
        for name in ["mse_loss", "l1_loss", "huber_loss"]
    ),
    *(
        Row(f"F.{name}(x, x * 0, reduction='none')", given([math.inf, -math.inf, math.nan]))
        for name in ["huber_loss", "smooth_l1_loss"]
    ),
    Row("F.smooth_l1_loss(x, y, beta=0)", real(5), real(5)),
    Row("F.binary_cross_entropy(x, y, reduction='none')", given([0, 0, 1, 1]), given([0, 1, 0, 1])),
    Row(
        "F.binary_cross_entropy_with_logits(x, y, reduction='none')",
        exactly([300, -300, 0, 30]),
        given([0, 1, 1, 1]),
    ),
    *(
        Row(
            f"(F.kl_div(x, y, {option}), lib.nn.KLDivLoss({option}, log_target=True)(x, y))",
            real(3, 5),
            share(3, 5),
        )
        for option in [*REDUCTIONS[1:], "reduction='batchmean'"]
    ),
    Row("F.kl_div(x, y, reduction='none')", real(3), given([0, 0.5, -1]), smooth=False),
    Row(
        "(lib.nn.NLLLoss(z)(x, y), lib.nn.CrossEntropyLoss(z, ignore_index=1)(x, y))",
        real(7, 5),
        integers(7),
        WEIGHT,
    ),
    *(
        Row(
            f"F.cross_entropy(x, y, z, label_smoothing=0.1, {reduction})",
            real(2, 5, 3),
            share(2, 5, 3),
            WEIGHT,
        )
        for reduction in REDUCTIONS
    ),
    Row("(F.cross_entropy(x, y), F.nll_loss(x, y, reduction='sum'))", real(0, 5), integers(0)),
    Row(
        "F.cross_entropy(x, y, ignore_index=0, label_smoothing=0.2)",
        real(7, 5),
        integers(7, high=3),
    ),
    *(
        Row(f"F.{name}(x, y, {options}, {reduction})", real(7, 5), integers(7), WEIGHT)
        for name in ["nll_loss", "cross_entropy"]
        for options in ["weight=None", "z, ignore_index=3"]
        for reduction in REDUCTIONS
    ),
    Row("F.cross_entropy(x, y, z, label_smoothing=0.2)", real(2, 5, 3), integers(2, 3), WEIGHT),
    Row("F.cross_entropy(x, y.softmax(1))", real(7, 5), real(7, 5)),
    Row("F.cross_entropy(x, y)", real(5), integers()),
    Row("(F.relu(x), F.relu(x * 1, inplace=True), F.tanh(x), F.sigmoid(x))", real(7)),
    Row("(F.dropout(x, 0.5, training=False), F.dropout(x, p=0), F.dropout(x, 1.0))", real(7)),
]

ERRORS = [
    Error(
        retape.ValueError,
        "binary_cross_entropy: .* 1.5",
        "F.binary_cross_entropy(x, x / 2)",
        given([1.5]),
    ),
    Error(
        retape.ValueError,
        "binary_cross_entropy: .* nan",
        "F.binary_cross_entropy(x, y)",
        given([math.nan]),
        given([1]),
    ),
    Error(
        retape.ShapeError, r"\(3, 1\)", "F.binary_cross_entropy_with_logits(x, x[:, None])", real(3)
    ),
    Error(retape.ValueError, "huber_loss: .* 0", "F.huber_loss(x, x, delta=0)", real(3)),
    Error(retape.ValueError, "smooth_l1_loss: .* -1", "F.smooth_l1_loss(x, x, beta=-1)", real(3)),
    Error(
        retape.ValueError, "l1_loss: .*batchmean", "F.l1_loss(x, x, reduction='batchmean')", real(3)
    ),
    Error(
        retape.DtypeError,
        "kl_div: .*int64",
        "F.kl_div(x, y, reduction='sum')",
        real(3),
        integers(3),
    ),
    Error(retape.IndexError, "5", "F.cross_entropy(x, y)", real(1, 5), given([5], "int64")),
    Error(retape.ShapeError, r"\(3, 5\)", "F.cross_entropy(x, y)", real(3, 5), integers(2)),
    Error(retape.ValueError, "'average'", "F.mse_loss(x, x, reduction='average')", real(3)),
    Error(retape.ValueError, "1.5", "F.dropout(x, 1.5)", real(3)),
    Error(TypeError, "size_average", "F.mse_loss(x, x, size_average=False)", real(3), torch=False),
]
