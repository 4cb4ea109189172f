import retape
from ops import SPECIAL, Error, Row, flags, given, integers, real
from retape import DtypeError, ShapeError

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
    "(x.unflatten(-1, (2, -1)), x.mT.unflatten(1, (2, 2)), lib.nn.Unflatten(0, (1, 2))(x))",
    "(x.movedim(0, -1), lib.movedim(x, (0, 1), (2, 0)), x[:, :1].broadcast_to((5, 2, 3, 4)))",
    "(*x.split(3, -1), *lib.split(x, [1, 0, 2], dim=1), *x.split(9))",
    "(*x.chunk(3, 2), *lib.chunk(x, 2, 1), *x.unbind(), lib.unbind(x, -1)[2])",
    "(x.repeat(2, 1, 3), x.mT.repeat((2, 1, 1, 1)), x.repeat(1, 0, 1), x.repeat(1, 1, 1))",
    "(x.tile(2), x.tile((2, 1, 1, 3)), lib.tile(x, (3, 2)), x[0, 0, 0].tile(()))",
    "(lib.vstack([x, x[:1]]), lib.vstack([x[0], x[1, 0]]), lib.vstack([x.sum(), x[0, 0, :1]]))",
    "(lib.hstack([x, x[:, :1]]), lib.hstack((x[0, 0], x.sum())), lib.hstack([x[0], x[1]]))",
    "lib.nn.utils.rnn.pad_sequence([x[0, :1], x[1], x[0, :0]])",
    "lib.nn.utils.rnn.pad_sequence((x[0, 0], x[1, 1, :2]), True, -1.5, 'left')",
    "(x.repeat_interleave(2), x.repeat_interleave(3, 1), lib.repeat_interleave(x, 0, dim=-1))",
    "(x.flip(0), lib.flip(x.mT, (1, -1)), x.flip([]), x.flip(0, 1, 2))",
    "(x.roll(5), x.roll(-1, 1), lib.roll(x.mT, (9, -7), (2, 0)), x.roll(0, 0))",
    "(x.diagonal(), x.diagonal(1, -1, 1), lib.diagonal(x, -1, 1, 2), x.diagonal(9))",
    "(x[0].diag(), x[0].diag(-1), x[0, 0].diag(), lib.diag(x[0, 0], 2), x[1].trace())",
    "(x.diag_embed(), x[0].diag_embed(-1, 0, 2))",
    *(f"(x.tril({k}), lib.triu(x.mT, {k}), (x * 1).triu_({k}))" for k in [0, 1, -2, 9]),
    "(lib.cat([x, x[:1]]), lib.cat((x.mT, x.mT[:, 1:]), 1), lib.cat([x[..., :0], x], dim=-1))",
    "(lib.stack([x, -x]), lib.stack((x, x, x), -1), lib.stack([x[0, 0, 0], x[1, 1, 1]]))",
    *(f"lib.meshgrid(x[0, 0], x[0, :, 1], x[1, 1, 1], indexing='{ij}')" for ij in ["ij", "xy"]),
]
# These take a tensor of any shape.
ANY_SHAPE = [
    "(x.flatten(), x.squeeze(), x.unsqueeze(0), x.movedim(0, -1), x.transpose(0, -1), x.t())",
    "(x.flip(0), x.roll(1), x.repeat(2, 3), x.repeat_interleave(2), lib.stack([x, x], -1))",
]
MARGINS = {1: ["(2, 1)", "(0, 3)", "(-1, 2)"], 2: ["(1, 2, 2, 0)", "(0, 0, 1, -1)"]}
MARGINS[3] = ["(1, 0, 2, 1, 1, 1)"]
PAD_LAYERS = {"constant": "Zero", "reflect": "Reflection", "replicate": "Replication"}
PAD_LAYERS["circular"] = "Circular"


def pad_rows(mode, layer):
    for axes, margins in MARGINS.items():
        calls = [f"F.pad(x, {pairs}, '{mode}')" for pairs in margins]
        calls.append(f"lib.nn.{layer}Pad{axes}d(1)(x)")
        yield Row(f"({', '.join(calls)})", real(2, *(2, 3, 4)[-axes:]))
    yield Row(f"F.pad(x.mT, (1, 2), mode='{mode}')", real(0, 3, 2))


ROWS = [
    *(Row(source, real(2, 3, 4)) for source in VIEWS),
    *(Row(source, spec) for source in ANY_SHAPE for spec in [real(), real(0, 3), flags(2, 37)]),
    *(row for mode, layer in PAD_LAYERS.items() for row in pad_rows(mode, layer)),
    *(
        Row(f"F.pad(x, (0, 3, 2, 1), '{mode}')", real(2, 33, 70), smooth=False)
        for mode in PAD_LAYERS
    ),
    *(
        Row(f"F.pad(x.mT, (2, 1, 3, 4, 1, 2), '{mode}')", real(2, 3, 141, 5), smooth=False)
        for mode in ["reflect", "replicate", "circular"]
    ),
    Row("x.flip(1)", real(3, 37)),
    Row("(F.pad(x, (1, 2), value=2.5), lib.nn.ConstantPad2d((1, 0, -1, 2), -1)(x))", real(2, 3)),
    Row("(F.pad(x, (1, 1), value=7), F.pad(x, ()), x.tril(), x.trace(), x.diag())", integers(3, 3)),
    Row("(x.tril(), x.diagonal(), x.trace(), *x.split(2), *x.chunk(2), *x.unbind(1))", real(0, 3)),
    Row("(x.expand(10, 10).tril(), x.diag(1))", SPECIAL),
    Row("(lib.cat([x, y]), lib.stack([y, y > 1]))", real(2), integers(2, dtype="int32")),
    Row(
        "lib.nn.utils.rnn.pad_sequence([x, y], padding_value=-1)",
        integers(3),
        integers(2, dtype="int32"),
    ),
    Row("lib.cat([lib.tensor([]), x], 1)", real(2, 3)),
    Row("x.repeat_interleave(y, 0)", real(3, 2), given([2, 0, 1], "int64"), replayable=False),
    Row("x = x * 1; x.diagonal().mul_(y); x.t()[1:].add_(y); x", real(3, 3), real(3)),
    Row("x = x * 1; x.T[1].mul_(y); x", real(2, 3), real(2)),
    Row("x = x * 1; view = x[0]; x.copy_(y); view * 2", real(2, 3), real(3)),
    Row("x = x * 1; x[0].zero_(); x[1, :2].fill_(7); x[1, 2:].fill_(y); x", real(2, 3), real()),
]

ERRORS = [
    Error(ShapeError, r"cat: .*\(3, 2\)", "lib.cat([x, x.T])", real(2, 3)),
    Error(ShapeError, "cat: a scalar", "lib.cat([x, x])", real()),
    Error(retape.ValueError, "cat: .*empty", "lib.cat([])"),
    Error(ShapeError, r"stack: .*\(1, 3\)", "lib.stack([x, x[1:]])", real(2, 3)),
    Error(retape.ValueError, "hstack: .*empty", "lib.hstack([])"),
    Error(retape.ValueError, "pad_sequence: .*empty", "lib.nn.utils.rnn.pad_sequence([])"),
    Error(ShapeError, "split: .* sum to 2", "x.split([1, 1])", real(3)),
    Error(retape.ValueError, "split: .* of 0", "x.split(0)", real(3)),
    Error(retape.ValueError, "chunk: .* 0", "x.chunk(0)", real(3)),
    Error(ShapeError, "unflatten", "x.unflatten(0, (2, 2))", real(3)),
    Error(ShapeError, "movedim: .*twice", "x.movedim((0, 0), (0, 1))", real(2, 3)),
    Error(ShapeError, "repeat: ", "x.repeat(2)", real(2, 3)),
    Error(retape.ValueError, "repeat_interleave: .* -1", "x.repeat_interleave(-1)", real(3)),
    Error(ShapeError, "roll: ", "x.roll((1, 2), 0)", real(2, 3)),
    Error(ShapeError, "flip: .*twice", "x.flip(0, -2)", real(2, 3)),
    Error(ShapeError, "tril: ", "x.tril()", real(3)),
    Error(ShapeError, "trace: ", "x.trace()", real(3)),
    Error(ShapeError, "diagonal: .*same axis", "x.diagonal(0, 1, -1)", real(2, 3)),
    Error(DtypeError, "meshgrid: ", "lib.meshgrid(x, x > 0, indexing='ij')", real(3)),
    Error(ShapeError, "pad: .*pairs", "F.pad(x, (1,))", real(3)),
    Error(ShapeError, "pad: .*reflection", "F.pad(x, (3, 0), 'reflect')", real(2, 3)),
    Error(ShapeError, "pad: .*wrap", "F.pad(x, (4, 0), 'circular')", real(2, 3)),
    Error(retape.ValueError, "pad: .*value", "F.pad(x, (1, 0), 'reflect', 2)", real(2, 3)),
    Error(retape.ValueError, "pad: .*'edge'", "F.pad(x, (1, 0), 'edge')", real(2, 3), torch=False),
    Error(ShapeError, r"\(2, 3\)", "x.reshape(4, 2)", real(2, 3)),
    Error(ShapeError, "view", "x.T.view(6)", real(2, 3)),
    Error(ShapeError, "expand", "x.expand(4, 3)", real(2, 3)),
    Error(ShapeError, "mT", "x.mT", real(3)),
    Error(retape.IndexError, "select", "x.select(0, 2)", real(2, 3)),
    Error(TypeError, r"not tuple of \(int, float\)", "x.view(2, 3.0)", real(2, 3)),
    Error(TypeError, "none of its forms", "x.squeeze('first')", real(2, 3), torch=False),
    Error(ShapeError, "at most 8 axes", "x.view([1] * 9)", real(1), torch=False),
]
