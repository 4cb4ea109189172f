"""Views, and copies that rearrange."""

from collections.abc import Callable


def cases(lib, size: str) -> dict[str, Callable[[], object]]:
    side, steps = (8, 8) if size == "small" else (1024, 1024)
    x, y = lib.randn(side, side), lib.randn(side, side)
    odd = lib.randn(side - 1, side + 5)
    vector, rows = lib.randn(side), [lib.randn(side) for _ in range(steps)]
    heads = x.view(2, 4, 2, 4) if size == "small" else x.view(32, 128, 8, 32)
    images = x.view(1, 4, 4, 4) if size == "small" else x.view(16, 64, 32, 32)
    leaf, seed = lib.randn(side, side, requires_grad=True), lib.randn(side, side)
    counts = lib.randint(0, 3, (side,))
    pad = lib.nn.functional.pad

    def gradient(function):
        return lambda: lib.autograd.grad(function(), leaf, seed)

    return {
        "view": lambda: x.view(-1),
        "reshape": lambda: x.reshape(2, -1),
        "unflatten": lambda: x.unflatten(1, (2, -1)),
        "unsqueeze": lambda: x.unsqueeze(0),
        "transpose": lambda: x.transpose(0, 1),
        "permute": lambda: heads.permute(0, 2, 1, 3),
        "movedim": lambda: heads.movedim(1, -1),
        "expand": lambda: vector.expand(side, side),
        "narrow": lambda: x.narrow(1, 1, 4),
        "diagonal": lambda: x.diagonal(),
        "meshgrid": lambda: lib.meshgrid(vector, vector, indexing="ij"),
        "split": lambda: x.split(side // 4, dim=1),
        "chunk": lambda: x.chunk(4, dim=1),
        "unbind": lambda: x.unbind(),
        "clone": lambda: x.clone(),
        "contiguous of a transpose": lambda: x.t().contiguous(),
        "contiguous of an odd transpose": lambda: odd.t().contiguous(),
        "contiguous of heads": lambda: heads.transpose(1, 2).contiguous(),
        "contiguous of channels last": lambda: images.permute(0, 2, 3, 1).contiguous(),
        "cat of rows": lambda: lib.cat([x, y]),
        "cat of columns": lambda: lib.cat([x, y], dim=1),
        "stack of many": lambda: lib.stack(rows),
        "stack on the last axis": lambda: lib.stack([x, y], dim=-1),
        "gradient of split and cat": gradient(lambda: lib.cat(leaf.split(side // 4, 1), 1)),
        "gradient of unbind and stack": gradient(lambda: lib.stack(leaf.unbind())),
        "repeat": lambda: x.repeat(2, 2),
        "repeat_interleave": lambda: x.repeat_interleave(2, dim=1),
        "repeat_interleave by counts": lambda: x.repeat_interleave(counts, dim=0),
        "flip of rows": lambda: x.flip(0),
        "flip of columns": lambda: x.flip(1),
        "roll": lambda: x.roll(3, 1),
        "tril": lambda: x.tril(),
        "diag": lambda: vector.diag(),
        "trace": lambda: x.trace(),
        **{
            f"pad, {mode}": lambda mode=mode: pad(images, (2, 2, 2, 2), mode)
            for mode in ("constant", "reflect", "replicate", "circular")
        },
    }
