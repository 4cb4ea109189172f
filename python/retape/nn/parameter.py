"""The tensors that modules train."""

from retape._C import internal
from retape._C.functions import empty
from retape._tensor import Tensor

__all__ = ["Parameter"]


class Parameter(Tensor):
    """A leaf that shares the data of a tensor, and that a module registers when it is assigned."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> "Parameter":
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a tensor, not {type(data).__name__}")
        parameter: Parameter = internal.make_subclass(
            cls, empty(0) if data is None else data, requires_grad
        )
        return parameter

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"
