"""Three spatial axes, and pixels that move."""

import retape
from ops import Error, Row, between, exactly, fixed, given, positive, real
from retape import ShapeError

ROWS = [
    Row(
        "F.conv3d(x, y, z, (2, 1, 1), (1, 0, 1))", real(2, 2, 3, 2, 1), real(3, 2, 2, 1, 3), real(3)
    ),
    Row("F.conv3d(x, y, None, 1, 'same', (2, 1, 1), 2)", real(2, 4, 2, 3), real(4, 1, 3, 1, 3)),
    Row(
        "F.conv_transpose3d(x, y, z, (2, 1, 2), (1, 0, 0), (1, 0, 1), 2)",
        real(2, 2, 3, 1, 2),
        real(2, 2, 3, 2, 1),
        real(4),
    ),
    Row("F.conv_transpose3d(x, y, dilation=2).view(-1)", real(1, 3, 1, 2), real(1, 2, 2, 2, 1)),
    Row("F.max_pool3d(x, (2, 3, 2), 2, (1, 1, 0), 1, True, True)", real(1, 2, 3, 4, 3)),
    Row("lib.nn.MaxPool3d(2, 1, dilation=(2, 1, 1))(x.relu())", real(1, 4, 3, 2)),
    Row("F.avg_pool3d(x, (3, 2, 1), 2, (1, 1, 0), True, False)", real(2, 1, 4, 3, 2)),
    Row("(lib.nn.AvgPool3d(2)(x), lib.nn.AdaptiveAvgPool3d((2, None, 3))(x))", real(1, 3, 2, 4)),
    Row("F.avg_pool3d(x, 2, divisor_override=3)", real(1, 2, 2, 4)),
    Row("(lib.nn.AdaptiveMaxPool1d(3)(x), *F.adaptive_max_pool2d(x, (2, 3), True))", real(2, 4, 5)),
    Row("lib.nn.AdaptiveMaxPool3d((2, 4, None), True)(x)", real(1, 1, 5, 3, 2)),
    Row("[F.adaptive_max_pool2d(x, n) for n in (1, 2, 3, (5, 7))]", real(2, 4, 6)),
    Row(
        "F.grid_sample(x, y, align_corners=False)",
        real(2, 17, 2, 3),
        between(-1, 1, 2, 1, 5, 2),
        orders=1,
    ),
    Row("F.adaptive_max_pool3d(x, (2, 3, 1))", real(1, 5, 4, 2)),
    Row("F.adaptive_max_pool2d(x, (1, 2))", exactly([[[0, 2, 2], [2, 2, 0]]]), smooth=False),
    Row("F.adaptive_max_pool2d(x, (1, 2), True)", given([[[0, 2, 2], [2, 2, 0]]])),
    Row("lib.nn.Unfold((2, 3), (2, 1), 1, (1, 2))(x)", real(1, 2, 3, 4)),
    Row("lib.nn.Fold((3, 4), (2, 3), 1, (0, 1), (1, 2))(x)", real(1, 12, 4)),
    Row("F.fold(F.unfold(x, 2), (3, 4), 2)", real(2, 3, 4)),
    Row("(lib.nn.PixelShuffle(2)(x), F.pixel_shuffle(x[0], 1).mul_(2), x * 1)", real(1, 8, 1, 3)),
    Row("lib.nn.PixelUnshuffle(2)(x)", real(3, 2, 4)),
    Row(
        "(F.affine_grid(x, (2, 1, 3, 4), False), F.affine_grid(x, (2, 1, 2, 3), True))",
        real(2, 2, 3),
    ),
    Row("F.affine_grid(x, (1, 1, 2, 1, 3), False)", real(1, 3, 4)),
    *(
        Row(
            f"F.grid_sample(x, y, {mode})",
            real(2, 1, 3, 4),
            between(-2.5, 2.5, 2, 1, 3, 2),
            orders=1,
        )
        for mode in [
            "'bilinear', 'zeros', False",
            "'bilinear', 'zeros', True",
            "'bilinear', 'reflection', True",
            "'nearest', 'border', False",
            "'bicubic', 'reflection', False",
        ]
    ),
    Row(
        "F.grid_sample(x, y, align_corners=True)",
        real(1, 2, 2, 3, 2),
        between(-1.2, 1.2, 1, 1, 2, 2, 3),
        orders=1,
    ),
    Row("F.instance_norm(x, None, None, y, z)", real(2, 3, 4), real(3), real(3)),
    Row(
        "y, z = y.clone(), z.clone(); (F.instance_norm(x, y, z, momentum=0.3), y, z)",
        real(2, 3, 2, 2),
        fixed(real(3)),
        fixed(positive(3)),
        smooth=False,  # The running statistics move with x, off the tape.
    ),
    Row("(lib.nn.LocalResponseNorm(4, 2, 0.6, 3)(x), F.local_response_norm(x, 9))", real(1, 4, 3)),
]

ERRORS = [
    Error(
        ShapeError,
        r"\(1, 3, 2, 2, 2\) don't suit",
        "F.conv3d(x, y)",
        real(1, 3, 2, 2, 2),
        real(1, 2, 1, 1, 1),
    ),
    Error(
        ShapeError,
        r"spans 3 .*\(1, 2, 4, 4\)",
        "F.conv3d(x, y)",
        real(1, 2, 4, 4),
        real(1, 1, 3, 1, 1),
    ),
    Error(ShapeError, r"spans 3 .*\(1, 2, 4, 4\)", "F.max_pool3d(x, 3)", real(1, 2, 4, 4)),
    Error(ShapeError, r"C \* 4, 6", "F.fold(x, (3, 4), 2)", real(1, 4, 5)),
    Error(ShapeError, "multiple of 4", "F.pixel_shuffle(x, 2)", real(1, 3, 2, 2)),
    Error(
        ShapeError,
        "grid",
        "F.grid_sample(x, y, align_corners=True)",
        real(1, 1, 2, 2),
        real(1, 2, 2, 3),
    ),
    Error(retape.ValueError, "more than one value", "F.instance_norm(x)", real(2, 3, 1)),
]
