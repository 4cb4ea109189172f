"""Sparse tensors as lists of coordinates, and their products with dense matrices."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import Any, overload

from retape import _types, errors
from retape._C import Tensor, functions, internal

__all__ = ["SparseTensor", "mm", "sparse_coo_tensor"]


class SparseTensor:
    """A tensor that is zero but for some entries. Those that share a place add up.

    `sparse_coo_tensor` and `Tensor.to_sparse` make these. It is not a `Tensor`: it can be added,
    scaled and multiplied with dense matrices, and `to_dense` leads to all other ops.
    """

    is_sparse = True

    def __init__(
        self, indices: Tensor, values: Tensor, shape: _types.Size, is_coalesced: bool = False
    ) -> None:
        self._places, self._entries, self.shape = indices, values, shape
        self._is_coalesced = is_coalesced

    def _with(self, values: Tensor) -> SparseTensor:
        return SparseTensor(self._places.to(values.device), values, self.shape, self._is_coalesced)

    def __repr__(self) -> str:
        return f"sparse_coo_tensor({self._places!r}, {self._entries!r}, size={tuple(self.shape)})"

    @property
    def dtype(self) -> _types.dtype:
        """The type of the entries."""
        return self._entries.dtype

    @property
    def device(self) -> _types.device:
        """Where the entries are stored."""
        return self._entries.device

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def dim(self) -> int:
        """The number of axes."""
        return self.ndim

    @overload
    def size(self) -> _types.Size: ...
    @overload
    def size(self, dim: int) -> int: ...
    def size(self, dim: int | None = None) -> _types.Size | int:
        """The shape, or the size of one axis."""
        return self.shape if dim is None else self.shape[dim]

    def _nnz(self) -> int:
        return len(self._entries)

    def _indices(self) -> Tensor:
        return self._places

    def _values(self) -> Tensor:
        return self._entries.detach()

    def indices(self) -> Tensor:
        """The places (rank, entries) of a coalesced tensor."""
        self._require_coalesced("indices")
        return self._places

    def values(self) -> Tensor:
        """The entries of a coalesced tensor, on the tape."""
        self._require_coalesced("values")
        return self._entries

    def _require_coalesced(self, op: str) -> None:
        if not self._is_coalesced:
            raise errors.ValueError(f"{op}: a place may have several entries. Call coalesce().")

    def is_coalesced(self) -> bool:
        """Whether the entries are known to be in row-major order, with one for each place."""
        return self._is_coalesced

    def coalesce(self) -> SparseTensor:
        """The same tensor with one entry for each place, in row-major order."""
        return self if self._is_coalesced else _marked_coalesced(internal.coalesce(self))

    def to_dense(self) -> Tensor:
        """The same elements in an ordinary tensor."""
        return internal.to_dense(self)

    def to_sparse(self) -> SparseTensor:
        """Returns this tensor, which is sparse already."""
        return self

    def transpose(self, dim0: int, dim1: int) -> SparseTensor:
        """The same entries with two axes swapped."""
        return internal.transpose_sparse(self, dim0, dim1)

    def t(self) -> SparseTensor:
        """The transpose of a matrix."""
        if self.ndim > 2:
            raise errors.ShapeError(f"t: a tensor {tuple(self.shape)} is no matrix")
        return self.transpose(0, 1) if self.ndim == 2 else self

    T = property(t)

    def __matmul__(self, other: Tensor) -> Tensor:
        """The product with a dense matrix or vector."""
        return functions.spmm(self, other)

    mm = matmul = __matmul__

    def __rmatmul__(self, other: Tensor) -> Tensor:
        return functions.spmm(self.t(), functions.t(other)).t().contiguous()

    @overload
    def __add__(self, other: SparseTensor) -> SparseTensor: ...
    @overload
    def __add__(self, other: Tensor) -> Tensor: ...
    def __add__(self, other: SparseTensor | Tensor) -> SparseTensor | Tensor:
        if not isinstance(other, SparseTensor | Tensor):
            return NotImplemented
        if other.shape != self.shape:
            shapes = f"{tuple(self.shape)} and {tuple(other.shape)}"
            raise errors.ShapeError(f"add: a sparse tensor doesn't broadcast: {shapes} differ")
        if isinstance(other, Tensor):
            return other + self.to_dense()
        places = functions.cat([self._places, other._places], 1)
        return SparseTensor(
            places, functions.cat([self._entries, other._entries]), self.shape
        ).coalesce()

    __radd__ = __add__

    def __neg__(self) -> SparseTensor:
        return self._with(-self._entries)

    def __sub__(self, other: SparseTensor) -> SparseTensor:
        if not isinstance(other, SparseTensor):
            return NotImplemented
        return self + -other.to(functions.promote_types(self.dtype, other.dtype))

    def __rsub__(self, other: Tensor) -> Tensor:
        if not isinstance(other, Tensor):
            return NotImplemented
        return -self.to(functions.promote_types(self.dtype, other.dtype)) + other

    def __mul__(self, factor: builtins.float) -> SparseTensor:
        if not isinstance(factor, int | float):
            return NotImplemented
        return self._with(self._entries * factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: builtins.float) -> SparseTensor:
        if not isinstance(divisor, int | float):
            return NotImplemented
        return self._with(self._entries / divisor)

    @property
    def requires_grad(self) -> bool:
        """Whether gradients flow to the entries."""
        return self._entries.requires_grad

    def requires_grad_(self, requires_grad: bool = True) -> SparseTensor:
        """Makes the entries a leaf. They are coalesced first, so that a place has one gradient."""
        if requires_grad != self.requires_grad:
            leaf = self.coalesce().detach() if requires_grad else self
            leaf._entries.requires_grad_(requires_grad)
            vars(self).update(vars(leaf))
        return self

    def detach(self) -> SparseTensor:
        """The same entries, off the tape."""
        return self._with(self._entries.detach())

    @property
    def grad(self) -> SparseTensor | None:
        """The gradient of each entry of a leaf."""
        grad = self._entries.grad if self._is_coalesced else None
        return None if grad is None else self._with(grad)

    def clone(self) -> SparseTensor:
        """A copy through which gradients flow."""
        return SparseTensor(
            self._places.clone(), self._entries.clone(), self.shape, self._is_coalesced
        )

    def to(self, *args: Any, **kwargs: Any) -> SparseTensor:
        """The same entries in another dtype or on another device, as `Tensor.to` gives them."""
        return self._with(self._entries.to(*args, **kwargs))

    def cpu(self) -> SparseTensor:
        """The same entries on the CPU."""
        return self.to("cpu")

    def cuda(self) -> SparseTensor:
        """The same entries on the GPU."""
        return self.to("cuda")

    def float(self) -> SparseTensor:
        """The same entries in float32."""
        return self.to(_types.float32)

    def double(self) -> SparseTensor:
        """The same entries in float64."""
        return self.to(_types.float64)


def _marked_coalesced(x: SparseTensor) -> SparseTensor:
    x._is_coalesced = True
    return x


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: _types.dtype | None = None,
    device: _types.device | str | None = None,
    requires_grad: bool = False,
) -> SparseTensor:
    """The tensor that has `values[i]` at `indices[:, i]`, and zeros elsewhere."""
    entries = functions.as_tensor(values, dtype, device)
    places = functions.as_tensor(indices, _types.int64, entries.device)
    made = internal.sparse_coo_tensor(places, entries, size)
    return made.requires_grad_() if requires_grad else made


def mm(sparse: SparseTensor | Tensor, dense: Tensor) -> Tensor:
    """A sparse matrix times a dense matrix. Gradients reach the entries and the dense matrix."""
    return functions.mm(sparse, dense)


def _to_dense(self: Tensor) -> Tensor:
    """Returns this tensor, which is dense already."""
    return self


def _to_sparse(self: Tensor) -> SparseTensor:
    """The elements that aren't zero, as a coalesced sparse tensor."""
    return _marked_coalesced(internal.to_sparse(self))


for _name, _member in {
    "is_sparse": False,
    "to_dense": _to_dense,
    "to_sparse": _to_sparse,
}.items():
    setattr(Tensor, _name, _member)
