"""PyTorch's switch for TF32: `retape.backends.cuda.matmul.allow_tf32 = True`."""

from retape._C import cuda as _native

__all__ = ["cuda"]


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
