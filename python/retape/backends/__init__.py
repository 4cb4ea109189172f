"""PyTorch's switches. Only TF32 has an effect: `backends.cuda.matmul.allow_tf32 = True`."""

from retape import errors
from retape._C import cuda as _native
from retape.backends import cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]


class _Matmul:
    __slots__ = ()

    @property
    def allow_tf32(self) -> bool:
        """Whether float32 products on a GPU may round their operands to 10 bits of fraction."""
        return _native.allow_tf32()

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        _native.set_allow_tf32(allowed)


class _Cuda:
    __slots__ = ()
    matmul = _Matmul()


cuda = _Cuda()


def set_float32_matmul_precision(precision: str) -> None:
    """Float32 products on a GPU may use TF32 with "high" or "medium", and not with "highest"."""
    if precision not in ("highest", "high", "medium"):
        raise errors.ValueError(
            "set_float32_matmul_precision: expected 'highest', 'high' or 'medium', "
            f"not {precision!r}"
        )
    cuda.matmul.allow_tf32 = precision != "highest"


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """A hint that changes nothing, since all algorithms are deterministic."""
