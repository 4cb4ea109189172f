"""Weights and checkpoints. `save` writes safetensors, and `load` reads PyTorch's files too."""

import contextlib
import io
import os
from collections.abc import Callable, Mapping
from typing import IO, Any

from retape import _types
from retape._C import Tensor, functions, internal
from retape._tensor import copy_with_storage
from retape._tree import tensors_in

__all__ = ["load", "save"]

_File = str | os.PathLike[str] | IO[bytes]
_Device = _types.device | str | None
_Location = _Device | Mapping[str, _Device] | Callable[[Any, str], Any]
_MOST_HEADER_BYTES = 100_000_000


def save(obj: object, f: _File) -> None:
    """Writes a `state_dict`, or any other value.

    Tensors, numbers, strings and None in lists, tuples and dicts are stored as they are, and
    anything else as a pickle inside the file. Of those, `load` takes arrays, paths, devices,
    namespaces and the like. A whole module, or a class of your own, needs `weights_only=False`.

    A path is replaced atomically, once the new file is on the disk, so whatever happens it holds
    either the old contents or the new.
    """
    from retape._files.values import Encoder

    if isinstance(f, str | bytes | os.PathLike):
        internal.save(obj, f, Encoder())
        return

    def write(piece: bytes) -> None:
        # A stream without a buffer may take only a part.
        while (count := f.write(piece)) is not None and count < len(piece):
            piece = piece[count:]

    internal.save_to(obj, write, Encoder())
    if hasattr(f, "flush"):
        f.flush()


def load(
    f: _File,
    map_location: _Location = None,
    *,
    weights_only: bool | None = True,
    mmap: bool | None = None,
    encoding: str = "utf-8",
) -> Any:
    """Reads what `save` or `torch.save` wrote, any safetensors file, or the index of shards.

    Tensors keep their ties, views and `requires_grad`, and arrive on `map_location`, by default the
    CPU. No code from the file runs unless `weights_only` is False. `encoding` is that of the
    strings from Python 2, and `mmap` is a hint that changes nothing.
    """
    device = _device_for(map_location)
    is_path = isinstance(f, str | bytes | os.PathLike)
    source = os.fsdecode(f) if is_path else f.read()  # type: ignore[arg-type,union-attr]
    value, tensors = _read(source, weights_only is False, encoding, may_be_index=is_path)
    if device.type != "cpu":
        storages: dict[Any, Any] = {}
        for tensor in {id(tensor): tensor for tensor in tensors()}.values():
            tensor.data = copy_with_storage(tensor, storages, device)
    return value


def _device_for(location: _Location) -> _types.device:
    """To a function or a mapping, every tensor comes from the CPU."""
    if callable(location):
        moved = location(functions.empty(0), "cpu")
        location = None if moved is None else moved.device
    elif isinstance(location, Mapping):
        location = location.get("cpu")
    return functions.empty(0, device=location).device


def _open(source: str | bytes) -> IO[bytes]:
    return open(source, "rb") if isinstance(source, str) else io.BytesIO(source)


def _mark_of(source: str | bytes) -> bytes:
    """The first byte, unless the file begins with the length of a safetensors header."""
    start = b""
    if isinstance(source, bytes) or os.path.isfile(source):
        # The reader of safetensors reports what the system refuses.
        with contextlib.suppress(OSError), _open(source) as file:
            start = file.read(8)
    return start[:1] if int.from_bytes(start, "little") > _MOST_HEADER_BYTES else b""


def _read(
    source: str | bytes, trusts: bool, encoding: str, may_be_index: bool = False
) -> tuple[Any, Callable[[], list[Tensor]]]:
    """The value of a file, given its path or its contents, and what lists the tensors in it."""
    from retape._files import pytorch, shards, values
    from retape._files.unpickler import reading

    name, mark = source if isinstance(source, str) else "<stream>", _mark_of(source)
    if mark in (b"P", b"\x80"):
        read = pytorch.read_archive if mark == b"P" else pytorch.read_pickles
        with _open(source) as file, reading(name):
            value, tensors = read(file, trusts, encoding)
        return value, lambda: tensors
    decoder = values.Decoder(name, trusts)
    if mark == b"{" and may_be_index:
        with _open(source) as file, reading(name):
            value = shards.read_shards(
                file, os.path.dirname(name), lambda path: _read(path, trusts, encoding)[0]
            )
    else:
        value = (internal.load if isinstance(source, str) else internal.load_from)(source, decoder)
    return value, lambda: [*tensors_in(value), *decoder.tensors()]
