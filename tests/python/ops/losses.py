import retape
from ops import Error, Row, fixed, given, integers, positive, real

REDUCTIONS = ["reduction='mean'", "reduction='sum'", "reduction='none'"]
WEIGHT = fixed(positive(5))

ROWS = [
    *(Row(f"F.mse_loss(x, y, {option})", real(2, 3), real(2, 3)) for option in REDUCTIONS),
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
    Error(retape.IndexError, "5", "F.cross_entropy(x, y)", real(1, 5), given([5], "int64")),
    Error(retape.ShapeError, r"\(3, 5\)", "F.cross_entropy(x, y)", real(3, 5), integers(2)),
    Error(retape.ValueError, "'average'", "F.mse_loss(x, x, reduction='average')", real(3)),
    Error(retape.ValueError, "1.5", "F.dropout(x, 1.5)", real(3)),
    Error(TypeError, "size_average", "F.mse_loss(x, x, size_average=False)", real(3), torch=False),
]
