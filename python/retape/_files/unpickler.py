"""Reading a pickle without running code.

A pickle acts only through the names that it looks up, and through the state that it sets on
objects. So the names come from a short list, and state goes only to a few plain kinds of object.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import os
import pathlib
import pickle
import types
from collections.abc import Callable, Iterator
from typing import IO, Any, ClassVar

import numpy as np

from retape import _types, errors
from retape._C import Cell
from retape.nn import Module

#: Further classes and functions that the user vouches for.
vouched: list[Any] = []


class Refusal(errors.FileError, pickle.UnpicklingError):
    """A pickle that asks for more than it is allowed."""


@contextlib.contextmanager
def reading(source: str) -> Iterator[None]:
    """Whatever goes wrong in the block is a FileError that names the file."""
    try:
        yield
    except Refusal as error:
        raise Refusal(f"load: {source!r} {error}") from None
    except (errors.FileError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise errors.FileError(f"load: {source!r} can't be read. {cause}") from error


def _plain_dtype(code: str, *_: object) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(str(code), copy=True)
    if dtype.kind not in "biufcSU":
        raise Refusal(f"holds a NumPy array of {dtype}, which needs weights_only=False")
    return dtype


def _numpy_scalar(dtype: np.dtype[Any], contents: bytes | str) -> Any:
    raw = contents.encode("latin1") if isinstance(contents, str) else contents
    return np.frombuffer(raw, dtype)[0] if raw else dtype.type()


def _names_of(module: types.ModuleType, *names: str) -> dict[str, Any]:
    return {f"{module.__name__}.{name}": getattr(module, name) for name in names}


_OF_NUMPY = {
    "multiarray._reconstruct": lambda *_: np.empty(0),
    "multiarray.scalar": _numpy_scalar,
    "numeric._frombuffer": lambda contents, dtype, shape, order: (
        np.frombuffer(contents, dtype).reshape(shape, order=order).copy("K")
    ),
}
_PATHS = {
    "PosixPath": pathlib.Path if os.name == "posix" else pathlib.PurePosixPath,
    "WindowsPath": pathlib.Path if os.name == "nt" else pathlib.PureWindowsPath,
    "PurePosixPath": pathlib.PurePosixPath,
    "PureWindowsPath": pathlib.PureWindowsPath,
}
_STEPS: dict[int, Callable[[Any], None]] = pickle._Unpickler.dispatch
_DTYPES = [name for name, value in vars(_types).items() if isinstance(value, _types.dtype)]

_HARMLESS: dict[str, Any] = {
    **{f"builtins.{kind.__name__}": kind for kind in (complex, frozenset, set)},
    # Given a number, the real ones would allocate that many bytes.
    "builtins.bytes": lambda contents=b"": bytes(memoryview(contents)),
    "builtins.bytearray": lambda contents=b"": bytearray(memoryview(contents)),
    "_codecs.encode": lambda text, _: text.encode("latin1"),
    **_names_of(collections, "Counter", "OrderedDict", "deque"),
    **_names_of(argparse, "Namespace"),
    **_names_of(types, "SimpleNamespace"),
    **_names_of(_types, "Size", "device", *_DTYPES),
    **{f"pathlib.{part}{name}": kind for part in ("", "_local.") for name, kind in _PATHS.items()},
    "numpy.dtype": _plain_dtype,
    "numpy.ndarray": None,  # Only passed on. Called, it could take any bytes for pointers.
    **{f"numpy.{core}.{k}": v for core in ("core", "_core") for k, v in _OF_NUMPY.items()},
    "retape._C.Cell": Cell,
}


def _may_take_state(target: object) -> bool:
    if type(target) is np.ndarray:
        return target.size == 0  # Any other would free memory that a view may still show.
    plain = collections.OrderedDict, argparse.Namespace, types.SimpleNamespace, _types.device
    return type(target) in (*plain, *vouched)


class Unpickler(pickle._Unpickler):
    """Unless it `trusts` the file, it looks up only harmless names, and those in `vouched`."""

    #: What the names of PyTorch stand for. PyTorch itself is never imported.
    pytorch_names: ClassVar[dict[str, Any]] = {}
    stack: list[Any]

    def __init__(self, file: IO[bytes], trusts: bool = False, encoding: str = "utf-8") -> None:
        super().__init__(file, encoding=encoding)
        self._trusts = trusts

    def find_class(self, module: str, name: str) -> Any:
        """What a name in the file stands for, if that name is allowed."""
        full_name = f"{'builtins' if module == '__builtin__' else module}.{name}"
        if module.partition(".")[0] == "torch":
            if full_name in self.pytorch_names:
                return self.pytorch_names[full_name]
            raise Refusal(
                f"names {full_name}, which retape can't read. In place of a whole module, let "
                "PyTorch save its state_dict()."
            )
        if self._trusts:
            return super().find_class(module, name)
        if full_name in _HARMLESS:
            return _HARMLESS[full_name]
        for known in vouched:
            if (known.__module__, known.__qualname__) == (module, name):
                return known
        raise Refusal(
            f"names {full_name}, which could run code. If you trust the file, pass "
            "weights_only=False."
        )

    def load_build(self) -> None:
        """Sets an object's state, unless that would be unsafe."""
        target, state = self.stack[-2:]
        if isinstance(target, Module) and isinstance(state, dict) and "_modules" in state:
            raise Refusal("holds a whole module of PyTorch. Let PyTorch save its state_dict().")
        if not self._trusts and isinstance(target, np.dtype):
            # The file picks the byte order. Its flags could make NumPy take bytes for objects.
            self.stack[-1] = target.newbyteorder(state[1]).__reduce__()[2]
        elif not (self._trusts or _may_take_state(target)):
            raise Refusal(f"sets the state of a {type(target).__name__}, which could run code")
        _STEPS[pickle.BUILD[0]](self)

    def load_bytearray8(self) -> None:
        """Python's own would fill as many bytes as the file claims, before it reads any."""
        _STEPS[pickle.BINBYTES8[0]](self)
        self.stack[-1] = bytearray(self.stack[-1])

    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = {
        **_STEPS,
        pickle.BUILD[0]: load_build,
        pickle.BYTEARRAY8[0]: load_bytearray8,
    }
