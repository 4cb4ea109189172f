"""New tensors, views, joins and lookups."""

import functools

import numpy as np

from numpy_reference.tensors import FUNCTIONS, Unsupported, define, result_type


def sizes(arguments):
    """They come one by one, or as one sequence."""
    return tuple(np.ravel(arguments).astype(int))


def with_an_axis(body):
    """For a function of a tensor and a `dim`, which PyTorch allows for a scalar too."""

    @functools.wraps(body)
    def apply(x, *args, **options):
        if x.ndim == 0:
            raise Unsupported("an axis of a scalar")
        return body(x, *args, **options)

    return apply


@define
def flatten(x, start_dim=0, end_dim=-1):
    shape = x.shape or (1,)
    start, end = start_dim % len(shape), end_dim % len(shape) + 1
    return x.reshape(*shape[:start], np.prod(shape[start:end]), *shape[end:])


@define
def squeeze(x, dim=None):
    axes = range(x.ndim) if dim is None else np.ravel(dim)
    return x.squeeze(tuple(axis for axis in axes if x.shape[axis] == 1))[...]


@define
def expand(x, *size):
    size = sizes(size)
    own = (1,) * (len(size) - x.ndim) + x.shape
    return np.broadcast_to(
        x, [old if new == -1 else new for new, old in zip(size, own, strict=True)]
    )


def writable(view):
    view.flags.writeable = True
    return view


@define
def narrow(x, dim, start, length):
    return np.moveaxis(np.moveaxis(x, dim, 0)[start:][:length], 0, dim)


@define
def split(x, size, dim=0):
    ends = np.cumsum(size)[:-1] if np.ndim(size) else range(size, x.shape[dim], size)
    return np.split(x, ends, dim)


def joining(join):
    def apply(parts, dim=0):
        if len({part.ndim for part in parts}) > 1:
            raise Unsupported("an empty tensor of another rank")
        return join(parts, dim).astype(result_type(*map(np.atleast_1d, parts)))

    return apply


PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@define
def pad(x, margins, mode="constant", value=0):
    if min(margins, default=0) < 0:
        raise Unsupported("a negative margin")
    pairs = np.reshape(margins, (-1, 2)).astype(int)[::-1].tolist()
    options = {"constant_values": value} if mode == "constant" else {}
    return np.pad(x, [(0, 0)] * (x.ndim - len(pairs)) + pairs, PAD_MODES[mode], **options)


def places(index, dim):
    """The subscript of the elements that `gather` reads."""
    grid = list(np.indices(index.shape))
    grid[dim] = index
    return tuple(grid)


@define
@with_an_axis
def scatter(x, dim, index, source):
    x = x.copy()
    x[places(index, dim)] = source[tuple(np.indices(index.shape))] if np.ndim(source) else source
    return x


@define
@with_an_axis
def scatter_add(x, dim, index, source):
    x = x.copy()
    np.add.at(x, places(index, dim), source[tuple(np.indices(index.shape))])
    return x


@define
@with_an_axis
def index_add(x, dim, index, source, alpha=1):
    x = x.copy()
    np.add.at(np.moveaxis(x, dim, 0), index, alpha * np.moveaxis(source, dim, 0))
    return x


@define
def nonzero(x, as_tuple=False):
    return np.atleast_1d(x).nonzero() if as_tuple else np.argwhere(x)


CASTS = {"bool": "bool", "char": "int8", "int": "int32", "long": "int64"}
CASTS |= {"float": "float32", "double": "float64"}

FUNCTIONS |= {
    **{name: lambda x, dtype=dtype: x.astype(dtype) for name, dtype in CASTS.items()},
    **dict.fromkeys(["reshape", "view"], lambda x, *shape: x.reshape(sizes(shape))),
    **dict.fromkeys(["repeat", "tile"], lambda x, *counts: np.tile(x, sizes(counts))),
    **{name: getattr(np, name) for name in ["tril", "triu", "diag"]},
    "cat": joining(np.concatenate),
    "stack": joining(np.stack),
    "clone": lambda x: x.copy(),
    "contiguous": lambda x: np.asarray(x, order="C"),
    "zero": lambda x: np.zeros_like(x),
    "fill": lambda x, value: np.full_like(x, value),
    "new_tensor": lambda x, data: np.array(data, x.dtype),
    "unsqueeze": lambda x, dim: np.expand_dims(x, dim),
    "permute": lambda x, *dims: x.transpose(sizes(dims)),
    "t": lambda x: x.T,
    "diagonal": lambda x, offset=0, dim1=0, dim2=1: writable(x.diagonal(offset, dim1, dim2)),
    "transpose": with_an_axis(lambda x, a, b: x.swapaxes(a, b)),
    "movedim": with_an_axis(lambda x, source, target: np.moveaxis(x, source, target)),
    "select": lambda x, dim, index: np.moveaxis(x, dim, 0)[index, ...],
    "unbind": lambda x, dim=0: [np.moveaxis(x, dim, 0)[i, ...] for i in range(x.shape[dim])],
    "chunk": lambda x, count, dim=0: split(x, -(-x.shape[dim] // count), dim),
    "flip": with_an_axis(lambda x, *dims: np.flip(x, sizes(dims)).copy()),
    "roll": lambda x, shifts, dims=None: np.roll(x, shifts, dims),
    "repeat_interleave": lambda x, repeats, dim=None: np.repeat(x, repeats, dim),
    "gather": with_an_axis(lambda x, dim, index: x[places(index, dim)]),
    "index_select": with_an_axis(lambda x, dim, index: x.take(index, dim)),
    "embedding": lambda index, table: table[index],
}
