import retape
from ops import Error, Row, real
from retape import ShapeError

VIEWS = [
    "(x.reshape(4, -1), x.reshape([24]), x.reshape(shape=(6, 4)), lib.reshape(x.mT, (-1,)))",
    "(x.view(x.size(0), -1), x.view(np.int64(24)), x.view_as(x.mT), x.reshape_as(x.mT))",
    "(x.flatten(), x.flatten(1), lib.flatten(x, end_dim=-2))",
    "(x.unsqueeze(-1), x[:1, :, :1].squeeze(), x[:1, :1].squeeze(1), x[:1].squeeze((0, 2)))",
    "(x.permute(2, 0, 1), lib.permute(x, (1, -1, 0)), x.transpose(0, -1), x[0].t(), x[0].T)",
    "(x[:, :1].expand(5, -1, 2, 4), x[0].expand_as(x))",
    "(x.narrow(2, 1, 2), x.narrow(-1, -3, 0), x.select(1, -1))",
    "(x[1].as_strided((3, 2), (2, 5)), x.clone().as_strided((3, 2), (2, 5), 1))",
    "(x.mT.contiguous(), x.clone())",
]

ROWS = [
    *(Row(source, real(2, 3, 4)) for source in VIEWS),
    Row("x = x * 1; x.T[1].mul_(y); x", real(2, 3), real(2)),
    Row("x = x * 1; view = x[0]; x.copy_(y); view * 2", real(2, 3), real(3)),
    Row("x = x * 1; x[0].zero_(); x[1, :2].fill_(7); x[1, 2:].fill_(y); x", real(2, 3), real()),
]

ERRORS = [
    Error(ShapeError, r"\(2, 3\)", "x.reshape(4, 2)", real(2, 3)),
    Error(ShapeError, "view", "x.T.view(6)", real(2, 3)),
    Error(ShapeError, "expand", "x.expand(4, 3)", real(2, 3)),
    Error(ShapeError, "mT", "x.mT", real(3)),
    Error(retape.IndexError, "select", "x.select(0, 2)", real(2, 3)),
    Error(TypeError, r"not tuple of \(int, float\)", "x.view(2, 3.0)", real(2, 3)),
    Error(TypeError, "none of its forms", "x.squeeze('first')", real(2, 3), torch=False),
    Error(ShapeError, "at most 8 axes", "x.view([1] * 9)", real(1), torch=False),
]
