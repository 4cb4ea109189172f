"""The exceptions that retape raises. Each is also what PyTorch would raise in its place."""

import builtins

__all__ = [
    "AutogradError",
    "CompileError",
    "DeviceError",
    "DistributedError",
    "DtypeError",
    "Error",
    "FileError",
    "GradcheckError",
    "IndexError",
    "OutOfMemoryError",
    "ShapeError",
    "ValueError",
]


class Error(RuntimeError):
    """The base of all of retape's exceptions."""

    def __init__(self, *args: object) -> None:  # RuntimeError's own has no signature.
        super().__init__(*args)


class ShapeError(Error, builtins.ValueError):
    """Shapes that don't fit each other, or a size that can't exist."""


class DtypeError(Error, NotImplementedError, TypeError):
    """A dtype that the op doesn't take."""


class IndexError(Error, builtins.IndexError):
    """An axis, index or label out of range."""


class ValueError(Error, builtins.ValueError):
    """Any other argument that the op doesn't take."""


class AutogradError(Error):
    """A gradient that can't be computed, or could only be computed wrongly."""


class GradcheckError(Error):
    """A gradient that disagrees with finite differences."""


class CompileError(Error):
    """Something in a compiled function that can't be replayed."""


class OutOfMemoryError(Error, MemoryError):
    """Memory that the system refused."""


class DeviceError(Error):
    """A device that is missing, that failed, or that differs from that of the other operands."""


class DistributedError(Error):
    """Ranks that are out of step, or that can't reach each other."""


class FileError(Error, OSError):
    """A file that is missing, unreadable or damaged."""


class FileNotFoundError(FileError, builtins.FileNotFoundError):
    """A file or a folder that doesn't exist."""


class NotADirectoryError(FileError, builtins.NotADirectoryError):
    """A path that leads through a file."""


class PermissionError(FileError, builtins.PermissionError):
    """A file that this user may not read or write."""


def _type_of(value: object) -> str:
    """The type of an argument that is refused. Another library's tensor gets advice too."""
    kind = type(value)
    library = kind.__module__.partition(".")[0]
    if library == "retape" or not hasattr(kind, "__dlpack__"):
        return kind.__name__
    return f"{library}.{kind.__name__} (retape.from_dlpack converts it)"


def _of_errno(errno: int, message: bytes) -> FileError:
    """The error for a system call that failed. It is also what `open` would raise."""
    kind = globals().get(type(OSError(errno, "")).__name__, FileError)
    error: FileError = kind(message.decode(errors="replace"))
    error.errno = errno
    return error
