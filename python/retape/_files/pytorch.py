"""The two forms that `torch.save` writes.

Both have a pickle in which each tensor is a view of a storage, and the storages' bytes beside it.
A zip archive has the pickle in `data.pkl` and a storage in `data/KEY`. The older form is five
pickles in a row, and then each storage behind its length.
"""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable
from typing import IO, Any, ClassVar

from retape import _types
from retape._C import Tensor, functions, internal
from retape._files.unpickler import Refusal, Unpickler
from retape._typed_tensors import _DTYPES
from retape.nn import Parameter

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_Fill = Callable[[str, Tensor], None]


def _view(
    storage: Tensor,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    requires_grad: bool = False,
    hooks: object = None,
    flags: dict[str, bool] | None = None,
) -> Tensor:
    if flags and any(flags.values()):
        raise Refusal(f"holds a tensor with the flags {flags}. Save its clone().")
    return storage.as_strided(shape, strides, offset).detach().requires_grad_(requires_grad)


def _view_of_bytes(storage: Tensor, *layout_and_dtype: Any) -> Tensor:
    """For the dtypes that have no class of storage."""
    *layout, dtype = layout_and_dtype[:6]
    return _view(functions.from_numpy(storage.numpy().view(dtype._name)), *layout)


def _with_attributes(tensor: Tensor, attributes: dict[str, Any] | None) -> Tensor:
    vars(tensor).update(attributes or {})
    return tensor


def _parameter(data: Tensor, requires_grad: bool, hooks: object, attributes: Any = None) -> Tensor:
    return _with_attributes(Parameter(data, requires_grad), attributes)


def _of_class(make: Callable[..., Tensor], kind: Any, arguments: Any, attributes: Any) -> Tensor:
    tensor = make(*arguments)
    if not isinstance(tensor, Tensor):
        raise Refusal(f"is damaged: it has a {type(tensor).__name__} in the place of a tensor")
    if kind is not None:
        tensor = internal.make_subclass(kind, tensor, tensor.requires_grad)
    return _with_attributes(tensor, attributes)


_MAKE_TENSORS = {
    "torch._utils._rebuild_tensor": _view,
    "torch._utils._rebuild_tensor_v2": _view,
    "torch._utils._rebuild_tensor_v3": _view_of_bytes,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": _of_class,
}


class Reader(Unpickler):
    """Reads the main pickle."""

    pytorch_names: ClassVar[dict[str, Any]] = {
        **_MAKE_TENSORS,
        **{f"torch.{name.replace('Tensor', 'Storage')}": dtype for name, dtype in _DTYPES.items()},
        **{f"torch.{dtype._name}": dtype for dtype in _DTYPES.values()},
        "torch.storage.UntypedStorage": _types.uint8,
        "torch.Size": _types.Size,
        "torch.Tensor": None,
        "torch.device": _types.device,
    }

    def __init__(
        self, file: IO[bytes], trusts: bool, encoding: str, room: int, fill: _Fill | None = None
    ) -> None:
        """The storages can't exceed `room`, the file's size. `fill` gets each with its key."""
        super().__init__(file, trusts, encoding)
        self._room, self._fill = room, fill
        self.storages: dict[str, Tensor] = {}

    def persistent_load(self, pid: Any) -> Tensor:
        if pid[0] != "storage":
            raise Refusal("holds a whole module of PyTorch. Let PyTorch save its state_dict().")
        _, dtype, key, _, count, *older = pid
        if key not in self.storages:
            self._room -= count * dtype.itemsize
            if count < 0 or self._room < 0:
                raise Refusal("is damaged: its tensors need more bytes than it has")
            self.storages[key] = functions.empty(count, dtype=dtype, device="cpu")
            if self._fill:
                self._fill(key, self.storages[key])
        storage = self.storages[key]
        if storage.numel() and storage.dtype is not dtype:
            raise Refusal(f"is damaged: its storage {key!r} has two dtypes")
        if older and older[0] is not None:
            raise Refusal("holds a view of a storage, as only PyTorch before 0.4 wrote it")
        return storage if storage.numel() else functions.empty(0, dtype=dtype, device="cpu")

    def tensors(self) -> list[Tensor]:
        """A pickle notes each object that it makes."""
        made = self.memo.values()  # type: ignore[attr-defined]
        return [value for value in made if isinstance(value, Tensor)]


def _size_of(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size


def _folder_in(archive: zipfile.ZipFile) -> str:
    names = archive.namelist()
    if names and all(name.endswith(".npy") for name in names):
        raise Refusal("is a NumPy archive (.npz). Read it with numpy.load.")
    folder = names[0].partition("/")[0] if names else ""
    if f"{folder}/constants.pkl" in names:
        raise Refusal("is a TorchScript program. Let PyTorch load it and save its state_dict().")
    if f"{folder}/data.pkl" not in names:
        raise Refusal("is a zip archive, but not one that torch.save wrote. Unpack it first.")
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
        raise Refusal("has been compressed, which torch.save never does. Pack it with `zip -0`.")
    if f"{folder}/byteorder" in names and archive.read(f"{folder}/byteorder") != b"little":
        raise Refusal("comes from a big-endian machine")
    return folder


def read_archive(file: IO[bytes], trusts: bool, encoding: str) -> tuple[Any, list[Tensor]]:
    """The value, and the tensors in it."""
    room = _size_of(file)
    with zipfile.ZipFile(file) as archive:
        folder = _folder_in(archive)

        def fill(key: str, storage: Tensor) -> None:
            with archive.open(f"{folder}/data/{key}") as entry:
                internal.read_into(storage, entry.read)

        pickled = io.BytesIO(archive.read(f"{folder}/data.pkl"))
        reader = Reader(pickled, trusts, encoding, room, fill)
        return reader.load(), reader.tensors()


def read_pickles(file: IO[bytes], trusts: bool, encoding: str) -> tuple[Any, list[Tensor]]:
    """The value and the tensors in it, from the older form."""
    room = _size_of(file)
    try:
        first = Unpickler(file).load()
    except Refusal:
        first = None
    if type(first) is not int or first != _MAGIC_NUMBER:
        raise Refusal("is a pickle, but not one that torch.save wrote")
    _version, _system = Unpickler(file).load(), Unpickler(file).load()
    reader = Reader(file, trusts, encoding, room)
    value, keys = reader.load(), Unpickler(file).load()
    if sorted(keys) != sorted(reader.storages):
        raise Refusal("is damaged: its storages are not those that its tensors name")
    for key in keys:
        if int.from_bytes(file.read(8), "little") != reader.storages[key].numel():
            raise Refusal(f"is damaged: its storage {key!r} has another length than it claims")
        internal.read_into(reader.storages[key], file.read)
    return value, reader.tensors()
