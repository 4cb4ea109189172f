"""Weights and checkpoints in the safetensors format."""

import os
from typing import IO, Any

from retape import _types, errors
from retape._C import functions, internal
from retape._tree import map_tensors

__all__ = ["load", "save"]

_File = str | os.PathLike[str] | IO[bytes]


def save(obj: object, f: _File) -> None:
    """Writes a `state_dict`, or tensors, numbers, strings and None in lists, tuples and dicts.

    A path is replaced in one move, once the new file is on the disk, so whatever happens it holds
    either the old contents or the new.
    """
    if isinstance(f, str | bytes | os.PathLike):
        internal.save(obj, f)
        return
    # Only streams need these, which are slow to import.
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "stream")
        internal.save(obj, path)
        with open(path, "rb") as written:
            shutil.copyfileobj(written, f)


def load(
    f: _File, map_location: _types.device | str | None = None, *, weights_only: bool = True
) -> Any:
    """Reads what `save` wrote, or any other safetensors file as a dict of tensors.

    Tensors arrive on `map_location`, by default the CPU. It runs no pickle, whatever `weights_only`
    says.
    """
    if map_location is not None:
        device = functions.empty(0, device=map_location).device
        return map_tensors(lambda tensor: tensor.to(device), load(f))
    if isinstance(f, str | bytes | os.PathLike):
        if not os.path.lexists(f):
            raise errors.FileNotFoundError(f"load: there is no file {os.fspath(f)!r}")
        return internal.load(f)
    import shutil
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="stream-") as copy:
        shutil.copyfileobj(f, copy)
        copy.flush()
        return internal.load(copy.name)
