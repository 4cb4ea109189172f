# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

class TensorMethods:
    @property
    def T(self) -> Tensor:
        """A view with the axes in reverse order."""
    def __bool__(self) -> builtins.bool: ...
    def __complex__(self) -> Any: ...
    def __float__(self) -> builtins.float: ...
    def __index__(self) -> builtins.int: ...
    def __int__(self) -> Any: ...
    def __len__(self) -> builtins.int: ...
    def __repr__(self) -> str: ...
    def abs(self) -> Tensor:
        """The absolute value of each element. Complex numbers give their real magnitude."""
    def abs_(self) -> Tensor:
        """The in-place form of `abs`: changes this tensor to the result, and returns it.

        The absolute value of each element. Complex numbers give their real magnitude.
        """
    def acos(self) -> Tensor:
        """The inverse of `cos`, from 0 to pi. It is NaN outside [-1, 1]."""
    def acos_(self) -> Tensor:
        """The in-place form of `acos`: changes this tensor to the result, and returns it.

        The inverse of `cos`, from 0 to pi. It is NaN outside [-1, 1].
        """
    def acosh(self) -> Tensor:
        """The inverse of `cosh`, which is NaN below 1."""
    def acosh_(self) -> Tensor:
        """The in-place form of `acosh`: changes this tensor to the result, and returns it.

        The inverse of `cosh`, which is NaN below 1.
        """
    def add(self, other: Tensor | _Number, *, alpha: _Number = 1) -> Tensor:
        """Computes `self + alpha * other` for each element. The operands broadcast, and their
        dtypes promote.

        - `alpha`: Multiplies the second operand.
        """
    def add_(self, other: Tensor | _Number, *, alpha: _Number = 1) -> Tensor:
        """The in-place form of `add`: changes this tensor to the result, and returns it.

        Computes `self + alpha * other` for each element. The operands broadcast, and their
        dtypes promote.

        - `alpha`: Multiplies the second operand.
        """
    def addbmm(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """Computes `beta * self + alpha * bmm(batch1, batch2).sum(0)`, where `self` broadcasts."""
    def addbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """The in-place form of `addbmm`: changes this tensor to the result, and returns it.

        Computes `beta * self + alpha * bmm(batch1, batch2).sum(0)`, where `self` broadcasts.
        """
    def addcdiv(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = 1) -> Tensor:
        """Computes `self + value * tensor1 / tensor2` for each element. The tensors broadcast."""
    def addcdiv_(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = 1) -> Tensor:
        """The in-place form of `addcdiv`: changes this tensor to the result, and returns it.

        Computes `self + value * tensor1 / tensor2` for each element. The tensors broadcast.
        """
    def addcmul(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = 1) -> Tensor:
        """Computes `self + value * tensor1 * tensor2` for each element. The tensors broadcast."""
    def addcmul_(self, tensor1: Tensor, tensor2: Tensor, *, value: _Number = 1) -> Tensor:
        """The in-place form of `addcmul`: changes this tensor to the result, and returns it.

        Computes `self + value * tensor1 * tensor2` for each element. The tensors broadcast.
        """
    def addmm(self, mat1: Tensor, mat2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """Computes `beta * self + alpha * mm(mat1, mat2)`, where `self` broadcasts. If `beta` is
        0, even a NaN in `self` is ignored.
        """
    def addmm_(self, mat1: Tensor, mat2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """The in-place form of `addmm`: changes this tensor to the result, and returns it.

        Computes `beta * self + alpha * mm(mat1, mat2)`, where `self` broadcasts. If `beta` is
        0, even a NaN in `self` is ignored.
        """
    def addmv(self, mat: Tensor, vec: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """Computes `beta * self + alpha * mv(mat, vec)`, where `self` broadcasts."""
    def addmv_(self, mat: Tensor, vec: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """The in-place form of `addmv`: changes this tensor to the result, and returns it.

        Computes `beta * self + alpha * mv(mat, vec)`, where `self` broadcasts.
        """
    def addr(self, vec1: Tensor, vec2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """Computes `beta * self + alpha * outer(vec1, vec2)`, where `self` broadcasts."""
    def addr_(self, vec1: Tensor, vec2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """The in-place form of `addr`: changes this tensor to the result, and returns it.

        Computes `beta * self + alpha * outer(vec1, vec2)`, where `self` broadcasts.
        """
    def all(self, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """Whether all elements are nonzero, over the axes `dim`. The result is bool, or uint8 from
        uint8.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def allclose(self, other: Tensor, rtol: builtins.float = 1e-05, atol: builtins.float = 1e-08, equal_nan: builtins.bool = False) -> builtins.bool:
        """Whether `isclose` holds for all elements. This reads values, which prevents replay.

        - `equal_nan`: Count NaN as close to NaN.
        """
    def amax(self, dim: builtins.int | Sequence[builtins.int] | None = (), keepdim: builtins.bool = False) -> Tensor:
        """The largest element over the axes `dim`, or NaN if any is. Tied elements share the
        gradient.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def amin(self, dim: builtins.int | Sequence[builtins.int] | None = (), keepdim: builtins.bool = False) -> Tensor:
        """The smallest element over the axes `dim`, or NaN if any is. Tied elements share the
        gradient.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def aminmax(self, *, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> return_types.MinAndMax:
        """The smallest and the largest element over the axes `dim`, as `amin` and `amax` give
        them.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def angle(self) -> Tensor:
        """The angle from the positive real axis, from -π to π."""
    def any(self, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
        """Whether any element is nonzero, over the axes `dim`. The result is bool, or uint8 from
        uint8.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def argmax(self, dim: builtins.int | None = None, keepdim: builtins.bool = False) -> Tensor:
        """The int64 index of the first largest element along `dim`, or of the first NaN. Without
        `dim`, it indexes the flattened tensor.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def argmin(self, dim: builtins.int | None = None, keepdim: builtins.bool = False) -> Tensor:
        """The int64 index of the first smallest element along `dim`, or of the first NaN. Without
        `dim`, it indexes the flattened tensor.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def argsort(self, dim: builtins.int = -1, descending: builtins.bool = False, *, stable: builtins.bool = False) -> Tensor:
        """The int64 indices that sort `self` along `dim`. Equal elements keep their order, and NaN
        is the largest.

        - `descending`: Put the largest element first.
        """
    def argwhere(self) -> Tensor:
        """Another name for `nonzero`: the int64 coordinates (count, axes) of the nonzero elements."""
    def as_strided(self, size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int], storage_offset: builtins.int | None = None) -> Tensor:
        """A view of the storage of `self` with any shape and strides. Strides count elements and
        may be zero or negative, but must stay inside the storage.
        """
    def asin(self) -> Tensor:
        """The inverse of `sin`, from -pi/2 to pi/2. It is NaN outside [-1, 1]."""
    def asin_(self) -> Tensor:
        """The in-place form of `asin`: changes this tensor to the result, and returns it.

        The inverse of `sin`, from -pi/2 to pi/2. It is NaN outside [-1, 1].
        """
    def asinh(self) -> Tensor:
        """The inverse of `sinh`: `log(self + sqrt(self * self + 1))`."""
    def asinh_(self) -> Tensor:
        """The in-place form of `asinh`: changes this tensor to the result, and returns it.

        The inverse of `sinh`: `log(self + sqrt(self * self + 1))`.
        """
    def atan(self) -> Tensor:
        """The inverse of `tan`, from -pi/2 to pi/2."""
    def atan2(self, other: Tensor | _Number) -> Tensor:
        """The angle of the point `(other, self)`, from -pi to pi."""
    def atan2_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `atan2`: changes this tensor to the result, and returns it.

        The angle of the point `(other, self)`, from -pi to pi.
        """
    def atan_(self) -> Tensor:
        """The in-place form of `atan`: changes this tensor to the result, and returns it.

        The inverse of `tan`, from -pi/2 to pi/2.
        """
    def atanh(self) -> Tensor:
        """The inverse of `tanh`, which is NaN outside [-1, 1]."""
    def atanh_(self) -> Tensor:
        """The in-place form of `atanh`: changes this tensor to the result, and returns it.

        The inverse of `tanh`, which is NaN outside [-1, 1].
        """
    def backward(self, gradient: Tensor | None = None, retain_graph: builtins.bool | None = None, create_graph: builtins.bool = False, inputs: Any = None) -> None:
        """Adds the gradient of this tensor to the `grad` of every leaf that it depends on. Unless
        the tensor is a scalar, `gradient` must be given.
        """
    def baddbmm(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """Computes `beta * self + alpha * bmm(batch1, batch2)`, where `self` broadcasts."""
    def baddbmm_(self, batch1: Tensor, batch2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
        """The in-place form of `baddbmm`: changes this tensor to the result, and returns it.

        Computes `beta * self + alpha * bmm(batch1, batch2)`, where `self` broadcasts.
        """
    @overload
    def bernoulli(self, *, generator: Generator | None = None) -> Tensor:
        """Draws 1 with the probability in each element, and otherwise 0, in the input's dtype. The
        gradient is zero.
        """
    @overload
    def bernoulli(self, p: builtins.float, *, generator: Generator | None = None) -> Tensor: ...
    def bernoulli_(self, p: Tensor | _Number = 0.5, *, generator: Generator | None = None) -> Tensor:
        """Fills this tensor with draws that are 1 with probability `p`, and otherwise 0."""
    def bfloat16(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to bfloat16, as `to` does."""
    def bincount(self, weights: Tensor | None = None, minlength: builtins.int = 0) -> Tensor:
        """How often each of 0, 1, 2 and so on occurs in a vector, or the sum of its weights. The
        result's length depends on values.
        """
    def bitwise_and(self, other: Tensor | _Number) -> Tensor:
        """Computes `self & other` on each bit of integers, or on bools."""
    def bitwise_and_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `bitwise_and`: changes this tensor to the result, and returns it.

        Computes `self & other` on each bit of integers, or on bools.
        """
    def bitwise_not(self) -> Tensor:
        """Inverts each bit of integers, or negates bools."""
    def bitwise_not_(self) -> Tensor:
        """The in-place form of `bitwise_not`: changes this tensor to the result, and returns it.

        Inverts each bit of integers, or negates bools.
        """
    def bitwise_or(self, other: Tensor | _Number) -> Tensor:
        """Computes `self | other` on each bit of integers, or on bools."""
    def bitwise_or_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `bitwise_or`: changes this tensor to the result, and returns it.

        Computes `self | other` on each bit of integers, or on bools.
        """
    def bitwise_xor(self, other: Tensor | _Number) -> Tensor:
        """Computes `self ^ other`, the exclusive or, on each bit of integers, or on bools."""
    def bitwise_xor_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `bitwise_xor`: changes this tensor to the result, and returns it.

        Computes `self ^ other`, the exclusive or, on each bit of integers, or on bools.
        """
    def bmm(self, mat2: Tensor) -> Tensor:
        """A batch of products: (batch, m, k) by (batch, k, n) gives (batch, m, n). Nothing
        broadcasts.
        """
    def bool(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to bool, as `to` does."""
    def broadcast_to(self, *size: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A view in the given shape, which repeats axes of size 1 and adds leading axes, as
        `expand` does.
        """
    def byte(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to uint8, as `to` does."""
    def cdouble(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to complex128, as `to` does."""
    def ceil(self) -> Tensor:
        """Rounds each element up to a whole number."""
    def ceil_(self) -> Tensor:
        """The in-place form of `ceil`: changes this tensor to the result, and returns it.

        Rounds each element up to a whole number.
        """
    def cfloat(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to complex64, as `to` does."""
    def char(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to int8, as `to` does."""
    def cholesky_solve(self, input2: Tensor, upper: builtins.bool = False) -> Tensor:
        """Solves A X = B for X, given the `input2` of A from `cholesky`. Only one triangle of it
        is read.

        - `upper`: The factor is the upper triangle L', and only upper triangles are read.
        """
    def chunk(self, chunks: builtins.int, dim: builtins.int = 0) -> tuple[Tensor, ...]:
        """Splits the axis `dim` into at most `chunks` views of equal length. The last may be
        shorter.
        """
    def clamp(self, min: Tensor | _Number | None = None, max: Tensor | _Number | None = None) -> Tensor:
        """Limits each element to the range from `min` to `max`. At least one bound must be given.
        On a bound, the whole gradient goes to `self`.
        """
    def clamp_(self, min: Tensor | _Number | None = None, max: Tensor | _Number | None = None) -> Tensor:
        """The in-place form of `clamp`: changes this tensor to the result, and returns it.

        Limits each element to the range from `min` to `max`. At least one bound must be given.
        On a bound, the whole gradient goes to `self`.
        """
    def clamp_max(self, max: Tensor | _Number) -> Tensor:
        """Lowers each element that is above `max` to `max`."""
    def clamp_max_(self, max: Tensor | _Number) -> Tensor:
        """The in-place form of `clamp_max`: changes this tensor to the result, and returns it.

        Lowers each element that is above `max` to `max`.
        """
    def clamp_min(self, min: Tensor | _Number) -> Tensor:
        """Raises each element that is below `min` to `min`."""
    def clamp_min_(self, min: Tensor | _Number) -> Tensor:
        """The in-place form of `clamp_min`: changes this tensor to the result, and returns it.

        Raises each element that is below `min` to `min`.
        """
    def clip(self, min: Tensor | _Number | None = None, max: Tensor | _Number | None = None) -> Tensor:
        """Another name for `clamp`: limits each element to the range from `min` to `max`."""
    def clip_(self, min: Tensor | _Number | None = None, max: Tensor | _Number | None = None) -> Tensor:
        """The in-place form of `clip`: changes this tensor to the result, and returns it.

        Another name for `clamp`: limits each element to the range from `min` to `max`.
        """
    def clone(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """A contiguous copy of the elements, through which gradients flow."""
    def conj(self) -> Tensor:
        """A copy with the imaginary parts negated. A real tensor is returned as it is."""
    def conj_physical(self) -> Tensor:
        """Another name for `conj`: a copy with the imaginary parts negated."""
    def contiguous(self, memory_format: _types.memory_format | None = None) -> Tensor:
        """This tensor if it is contiguous, in row-major order or in the given memory format, and
        otherwise a copy that is.
        """
    def copy_(self, other: Tensor, non_blocking: Any = False) -> Tensor:
        """Overwrites the elements with those of `other`, broadcast and converted."""
    def copysign(self, other: Tensor | _Number) -> Tensor:
        """The magnitude of `self` with the sign of `other`, in which the sign of a zero counts."""
    def copysign_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `copysign`: changes this tensor to the result, and returns it.

        The magnitude of `self` with the sign of `other`, in which the sign of a zero counts.
        """
    def corrcoef(self) -> Tensor:
        """The matrix of Pearson's correlation coefficients of `self` (variables, observations)."""
    def cos(self) -> Tensor:
        """The cosine of each element, which is an angle in radians."""
    def cos_(self) -> Tensor:
        """The in-place form of `cos`: changes this tensor to the result, and returns it.

        The cosine of each element, which is an angle in radians.
        """
    def cosh(self) -> Tensor:
        """The hyperbolic cosine of each element: `(exp(self) + exp(-self)) / 2`."""
    def cosh_(self) -> Tensor:
        """The in-place form of `cosh`: changes this tensor to the result, and returns it.

        The hyperbolic cosine of each element: `(exp(self) + exp(-self)) / 2`.
        """
    def count_nonzero(self, dim: builtins.int | Sequence[builtins.int] | None = None) -> Tensor:
        """The int64 number of nonzero elements over the axes `dim`, by default all."""
    def cov(self, *, correction: builtins.int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None) -> Tensor:
        """The covariance matrix of `self` (variables, observations). One variable gives a scalar.

        - `fweights`: How often each observation was made, as integers.
        - `aweights`: How much each observation counts, as reals.
        """
    def cpu(self) -> Tensor:
        """This tensor if it is on the CPU, and otherwise a copy there."""
    def cross(self, other: Tensor, dim: builtins.int | None = None) -> Tensor:
        """The cross product along an axis of size 3. The other axes broadcast.

        Without `dim`, it takes the first axis of size 3.
        """
    def cummax(self, dim: builtins.int) -> return_types.ValuesAndIndices:
        """The largest value so far along `dim`, and the latest index that has it. NaN propagates."""
    def cummin(self, dim: builtins.int) -> return_types.ValuesAndIndices:
        """The smallest value so far along `dim`, and the latest index that has it. NaN propagates."""
    def cumprod(self, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
        """The running products along `dim`, accumulated in double precision. Integers and bool
        give int64, unless `dtype` names a type to convert to first. The gradient is exact at
        zeros.
        """
    def cumprod_(self, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
        """The in-place form of `cumprod`: changes this tensor to the result, and returns it.

        The running products along `dim`, accumulated in double precision. Integers and bool
        give int64, unless `dtype` names a type to convert to first. The gradient is exact at
        zeros.
        """
    def cumsum(self, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
        """The running sums along `dim`, accumulated in double precision. Integers and bool give
        int64, unless `dtype` names a type to convert to first.
        """
    def cumsum_(self, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
        """The in-place form of `cumsum`: changes this tensor to the result, and returns it.

        The running sums along `dim`, accumulated in double precision. Integers and bool give
        int64, unless `dtype` names a type to convert to first.
        """
    @property
    def data(self) -> Tensor:
        """The same elements, off the tape. Assigning a tensor replaces them."""
    @data.setter
    def data(self, value: Tensor) -> None: ...
    def data_ptr(self) -> builtins.int:
        """The address of the first element, on the tensor's device. The tape doesn't see writes
        through it.
        """
    def deg2rad(self) -> Tensor:
        """Converts each angle from degrees to radians."""
    def deg2rad_(self) -> Tensor:
        """The in-place form of `deg2rad`: changes this tensor to the result, and returns it.

        Converts each angle from degrees to radians.
        """
    def detach(self) -> Tensor:
        """A tensor that shares the same data, but is off the tape and requires no gradient."""
    def detach_(self) -> Tensor:
        """Takes this tensor off the tape in place, so that it is a leaf that requires no gradient."""
    @property
    def device(self) -> _types.device:
        """Where the elements are stored: the CPU, the GPU, or `meta` for no data."""
    def diag(self, diagonal: builtins.int = 0) -> Tensor:
        """From a vector, the matrix that has it on a diagonal. From a matrix, that diagonal as a
        vector.
        """
    def diag_embed(self, offset: builtins.int = 0, dim1: builtins.int = -2, dim2: builtins.int = -1) -> Tensor:
        """Square matrices of zeros with the last axis of `self` on a diagonal: the inverse of
        `diagonal`.
        """
    def diagonal(self, offset: builtins.int = 0, dim1: builtins.int = 0, dim2: builtins.int = 1) -> Tensor:
        """A view of the elements (i, i + offset) of the axes `dim1` and `dim2`. A last axis
        replaces those two.
        """
    def diff(self, n: builtins.int = 1, dim: builtins.int = -1, prepend: Tensor | None = None, append: Tensor | None = None) -> Tensor:
        """Subtracts from each element the one before it along `dim`, `n` times over. Bools give
        whether they differ.

        - `prepend`: Joined to the input first.
        """
    def digamma(self) -> Tensor:
        """The derivative of `lgamma`. Near a root, its error is small only in absolute terms."""
    def digamma_(self) -> Tensor:
        """The in-place form of `digamma`: changes this tensor to the result, and returns it.

        The derivative of `lgamma`. Near a root, its error is small only in absolute terms.
        """
    def dim(self) -> builtins.int:
        """The number of axes, which is 0 for a scalar."""
    def dist(self, other: Tensor, p: builtins.float = 2) -> Tensor:
        """The p-norm of `self - other` over all elements. The operands broadcast."""
    def div(self, other: Tensor | _Number, *, rounding_mode: str | None = None) -> Tensor:
        """Computes `self / other` for each element. Without a rounding mode, integers give the
        default dtype. With a rounding mode they stay integers, and an integer divisor of zero
        is a ValueError.

        - `rounding_mode`: Round the quotient: trunc toward zero, or floor downward.
        """
    def div_(self, other: Tensor | _Number, *, rounding_mode: str | None = None) -> Tensor:
        """The in-place form of `div`: changes this tensor to the result, and returns it.

        Computes `self / other` for each element. Without a rounding mode, integers give the
        default dtype. With a rounding mode they stay integers, and an integer divisor of zero
        is a ValueError.

        - `rounding_mode`: Round the quotient: trunc toward zero, or floor downward.
        """
    def dot(self, tensor: Tensor) -> Tensor:
        """The dot product of two vectors of the same length, as a tensor without axes."""
    def double(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to float64, as `to` does."""
    @property
    def dtype(self) -> _types.dtype:
        """The type of the elements, such as `retape.float32`."""
    def element_size(self) -> builtins.int:
        """The number of bytes that one element takes."""
    def eq(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where `self == other`. NaN equals nothing."""
    def eq_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `eq`: changes this tensor to the result, and returns it.

        A bool tensor that is true where `self == other`. NaN equals nothing.
        """
    def equal(self, other: Tensor) -> builtins.bool:
        """Whether the shapes and all elements are equal. NaN equals nothing. This reads values,
        which prevents replay.
        """
    def erf(self) -> Tensor:
        """Gauss's error function of each element, from -1 to 1."""
    def erf_(self) -> Tensor:
        """The in-place form of `erf`: changes this tensor to the result, and returns it.

        Gauss's error function of each element, from -1 to 1.
        """
    def erfc(self) -> Tensor:
        """Computes `1 - erf(self)`, and stays accurate for a large `self`."""
    def erfc_(self) -> Tensor:
        """The in-place form of `erfc`: changes this tensor to the result, and returns it.

        Computes `1 - erf(self)`, and stays accurate for a large `self`.
        """
    def erfinv(self) -> Tensor:
        """The inverse of `erf`, which is NaN outside [-1, 1]."""
    def erfinv_(self) -> Tensor:
        """The in-place form of `erfinv`: changes this tensor to the result, and returns it.

        The inverse of `erf`, which is NaN outside [-1, 1].
        """
    def exp(self) -> Tensor:
        """Raises e to the power of each element."""
    def exp2(self) -> Tensor:
        """Raises 2 to the power of each element."""
    def exp2_(self) -> Tensor:
        """The in-place form of `exp2`: changes this tensor to the result, and returns it.

        Raises 2 to the power of each element.
        """
    def exp_(self) -> Tensor:
        """The in-place form of `exp`: changes this tensor to the result, and returns it.

        Raises e to the power of each element.
        """
    def expand(self, *size: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A view that repeats axes of size 1 and adds leading axes, without a copy. -1 keeps a
        size.
        """
    def expand_as(self, other: Tensor) -> Tensor:
        """A view that `expand` broadcasts to the shape of `other`."""
    def expm1(self) -> Tensor:
        """Computes `exp(self) - 1`, and stays accurate near zero."""
    def expm1_(self) -> Tensor:
        """The in-place form of `expm1`: changes this tensor to the result, and returns it.

        Computes `exp(self) - 1`, and stays accurate near zero.
        """
    def fill_(self, value: Tensor | _Number) -> Tensor:
        """Sets every element to `value`, in place."""
    def flatten(self, start_dim: builtins.int = 0, end_dim: builtins.int = -1) -> Tensor:
        """A reshape that merges the axes from `start_dim` to `end_dim`."""
    def flip(self, *dims: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A copy with the order of the elements reversed along the axes `dims`."""
    def fliplr(self) -> Tensor:
        """A copy with the columns, axis 1, in reverse order."""
    def flipud(self) -> Tensor:
        """A copy with the rows, axis 0, in reverse order."""
    def float(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to float32, as `to` does."""
    def floor(self) -> Tensor:
        """Rounds each element down to a whole number."""
    def floor_(self) -> Tensor:
        """The in-place form of `floor`: changes this tensor to the result, and returns it.

        Rounds each element down to a whole number.
        """
    def floor_divide(self, other: Tensor | _Number) -> Tensor:
        """Computes `self / other`, rounded down. An integer divisor of zero is a ValueError."""
    def floor_divide_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `floor_divide`: changes this tensor to the result, and returns it.

        Computes `self / other`, rounded down. An integer divisor of zero is a ValueError.
        """
    def fmax(self, other: Tensor) -> Tensor:
        """The larger of each pair of elements. Unlike `maximum`, it prefers a number to NaN."""
    def fmin(self, other: Tensor) -> Tensor:
        """The smaller of each pair of elements. Unlike `minimum`, it prefers a number to NaN."""
    def fmod(self, other: Tensor | _Number) -> Tensor:
        """The remainder of `self / other`, with the sign of `self`. An integer divisor of zero is
        a ValueError.
        """
    def fmod_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `fmod`: changes this tensor to the result, and returns it.

        The remainder of `self / other`, with the sign of `self`. An integer divisor of zero is
        a ValueError.
        """
    def frac(self) -> Tensor:
        """The fractional part `self - trunc(self)` of each floating element."""
    def frac_(self) -> Tensor:
        """The in-place form of `frac`: changes this tensor to the result, and returns it.

        The fractional part `self - trunc(self)` of each floating element.
        """
    def gather(self, dim: builtins.int, index: Tensor) -> Tensor:
        """Picks elements along `dim`. For dim = 1, `result[i][j] = self[i][index[i][j]]`. The
        result has the shape of `index`.
        """
    def ge(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where `self >= other`. The operands broadcast."""
    def ge_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `ge`: changes this tensor to the result, and returns it.

        A bool tensor that is true where `self >= other`. The operands broadcast.
        """
    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients that `backward` has brought here, or None."""
    @grad.setter
    def grad(self, value: Tensor | None) -> None: ...
    def gt(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where `self > other`. The operands broadcast."""
    def gt_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `gt`: changes this tensor to the result, and returns it.

        A bool tensor that is true where `self > other`. The operands broadcast.
        """
    def half(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to float16, as `to` does."""
    def heaviside(self, values: Tensor) -> Tensor:
        """The step function: 1 above zero, `values` at zero, and 0 elsewhere. The dtypes must be
        equal.
        """
    def heaviside_(self, values: Tensor) -> Tensor:
        """The in-place form of `heaviside`: changes this tensor to the result, and returns it.

        The step function: 1 above zero, `values` at zero, and 0 elsewhere. The dtypes must be
        equal.
        """
    def histc(self, bins: builtins.int = 100, min: builtins.float = 0, max: builtins.float = 0) -> Tensor:
        """The counts in `bins` equal parts of [min, max], or of the data's range if the bounds are
        equal.
        """
    def hypot(self, other: Tensor) -> Tensor:
        """Computes `sqrt(self^2 + other^2)`, without overflow or underflow."""
    def hypot_(self, other: Tensor) -> Tensor:
        """The in-place form of `hypot`: changes this tensor to the result, and returns it.

        Computes `sqrt(self^2 + other^2)`, without overflow or underflow.
        """
    def i0(self) -> Tensor:
        """The modified Bessel function of the first kind and of order zero."""
    def i0_(self) -> Tensor:
        """The in-place form of `i0`: changes this tensor to the result, and returns it.

        The modified Bessel function of the first kind and of order zero.
        """
    @property
    def imag(self) -> Tensor:
        """A view of the imaginary parts."""
    @imag.setter
    def imag(self, value: Tensor | _Number) -> None: ...
    def index_add(self, dim: builtins.int, index: Tensor, source: Tensor, *, alpha: _Number = 1) -> Tensor:
        """A copy of `self` with `alpha` times the slices of `source` added to the slices along
        `dim` that `index` names.

        - `alpha`: Multiplies the second operand.
        """
    def index_add_(self, dim: builtins.int, index: Tensor, source: Tensor, *, alpha: _Number = 1) -> Tensor:
        """The in-place form of `index_add`: changes this tensor to the result, and returns it.

        A copy of `self` with `alpha` times the slices of `source` added to the slices along
        `dim` that `index` names.

        - `alpha`: Multiplies the second operand.
        """
    def index_copy(self, dim: builtins.int, index: Tensor, source: Tensor) -> Tensor:
        """A copy of `self` with the slices of `source` in place of the slices along `dim` that
        `index` names.
        """
    def index_copy_(self, dim: builtins.int, index: Tensor, source: Tensor) -> Tensor:
        """The in-place form of `index_copy`: changes this tensor to the result, and returns it.

        A copy of `self` with the slices of `source` in place of the slices along `dim` that
        `index` names.
        """
    def index_fill(self, dim: builtins.int, index: Tensor, value: Tensor | _Number) -> Tensor:
        """A copy of `self` in which the slices along `dim` that `index` names are filled with
        `value`.
        """
    def index_fill_(self, dim: builtins.int, index: Tensor, value: Tensor | _Number) -> Tensor:
        """The in-place form of `index_fill`: changes this tensor to the result, and returns it.

        A copy of `self` in which the slices along `dim` that `index` names are filled with
        `value`.
        """
    def index_put(self, indices: Sequence[Tensor], values: Tensor, accumulate: builtins.bool = False) -> Tensor:
        """A copy of `self` after the assignment `self[indices] = values`.

        - `accumulate`: Add the values, as often as an index repeats.
        """
    def index_put_(self, indices: Sequence[Tensor], values: Tensor, accumulate: builtins.bool = False) -> Tensor:
        """Assigns `values` to the elements at `indices`, in place, as NumPy's `x[indices] =
        values` does.

        - `accumulate`: Add the values, as often as an index repeats.
        """
    def index_select(self, dim: builtins.int, index: Tensor) -> Tensor:
        """The slices of `self` along `dim` that the vector `index` names."""
    def inner(self, other: Tensor) -> Tensor:
        """Contracts the last axes of both operands. An operand without axes just multiplies."""
    def int(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to int32, as `to` does."""
    def is_complex(self) -> builtins.bool:
        """Whether the dtype is complex64 or complex128."""
    def is_contiguous(self, memory_format: _types.memory_format | None = None) -> builtins.bool:
        """Whether the elements lie without gaps, in row-major order or in the given memory format."""
    def is_floating_point(self) -> builtins.bool:
        """Whether the dtype is float16, bfloat16, float32 or float64."""
    @property
    def is_leaf(self) -> builtins.bool:
        """Whether no recorded op made this tensor. Only leaves collect a `grad`."""
    def is_set_to(self, tensor: Tensor) -> builtins.bool:
        """Whether both tensors view the same storage, with the same offset, shape, strides and
        dtype.
        """
    def isclose(self, other: Tensor, rtol: builtins.float = 1e-05, atol: builtins.float = 1e-08, equal_nan: builtins.bool = False) -> Tensor:
        """A bool tensor that is true where `self == other` or `abs(self - other) <= atol + rtol *
        abs(other)`. The operands must have the same dtype.

        - `equal_nan`: Count NaN as close to NaN.
        """
    def isfinite(self) -> Tensor:
        """A bool tensor that is true where an element is neither infinite nor NaN."""
    def isinf(self) -> Tensor:
        """A bool tensor that is true where an element is infinite, of either sign."""
    def isnan(self) -> Tensor:
        """A bool tensor that is true where an element is NaN."""
    def istft(self, n_fft: builtins.int, hop_length: builtins.int | None = None, win_length: builtins.int | None = None, window: Tensor | None = None, center: builtins.bool = True, normalized: builtins.bool = False, onesided: builtins.bool | None = None, length: builtins.int | None = None, return_complex: builtins.bool = False) -> Tensor:
        """The inverse of `stft`, given the same settings. It is an error if the windows leave a
        sample uncovered.

        - `length`: The signal is cut or padded to this.
        """
    def item(self) -> Any:
        """The value of a tensor with one element, as a plain number."""
    def kron(self, other: Tensor) -> Tensor:
        """Kronecker's product: each element of `self` becomes a block, which is `other` times that
        element.
        """
    def kthvalue(self, k: builtins.int, dim: builtins.int = -1, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices:
        """The k-th smallest value along `dim`, counted from 1, and its index.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def le(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where `self <= other`. The operands broadcast."""
    def le_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `le`: changes this tensor to the result, and returns it.

        A bool tensor that is true where `self <= other`. The operands broadcast.
        """
    def lerp(self, end: Tensor, weight: Tensor | _Number) -> Tensor:
        """Interpolates as `self + weight * (end - self)`, which is exact at a weight of 0 and of
        1.
        """
    def lerp_(self, end: Tensor, weight: Tensor | _Number) -> Tensor:
        """The in-place form of `lerp`: changes this tensor to the result, and returns it.

        Interpolates as `self + weight * (end - self)`, which is exact at a weight of 0 and of
        1.
        """
    def lgamma(self) -> Tensor:
        """The logarithm of the gamma function's absolute value, for each element."""
    def lgamma_(self) -> Tensor:
        """The in-place form of `lgamma`: changes this tensor to the result, and returns it.

        The logarithm of the gamma function's absolute value, for each element.
        """
    def log(self) -> Tensor:
        """The natural logarithm of each element: -inf at zero, and NaN for a negative real."""
    def log10(self) -> Tensor:
        """The logarithm to base 10 of each element."""
    def log10_(self) -> Tensor:
        """The in-place form of `log10`: changes this tensor to the result, and returns it.

        The logarithm to base 10 of each element.
        """
    def log1p(self) -> Tensor:
        """Computes `log(1 + self)`, and stays accurate near zero."""
    def log1p_(self) -> Tensor:
        """The in-place form of `log1p`: changes this tensor to the result, and returns it.

        Computes `log(1 + self)`, and stays accurate near zero.
        """
    def log2(self) -> Tensor:
        """The logarithm to base 2 of each element."""
    def log2_(self) -> Tensor:
        """The in-place form of `log2`: changes this tensor to the result, and returns it.

        The logarithm to base 2 of each element.
        """
    def log_(self) -> Tensor:
        """The in-place form of `log`: changes this tensor to the result, and returns it.

        The natural logarithm of each element: -inf at zero, and NaN for a negative real.
        """
    def log_softmax(self, dim: builtins.int, dtype: _types.dtype | None = None) -> Tensor:
        """Computes `self - logsumexp(self)` along `dim`, which is more accurate than
        `log(softmax(self))`.
        """
    def logaddexp(self, other: Tensor) -> Tensor:
        """Computes `log(exp(self) + exp(other))`, without overflow."""
    def logcumsumexp(self, dim: builtins.int) -> Tensor:
        """Computes `log(cumsum(exp(self)))` along `dim`, without overflow or underflow."""
    def logdet(self) -> Tensor:
        """The logarithm of the determinant, which is NaN for a negative determinant."""
    def logical_and(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where both operands are nonzero."""
    def logical_and_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `logical_and`: changes this tensor to the result, and returns it.

        A bool tensor that is true where both operands are nonzero.
        """
    def logical_not(self) -> Tensor:
        """A bool tensor that is true where an element is zero."""
    def logical_not_(self) -> Tensor:
        """The in-place form of `logical_not`: changes this tensor to the result, and returns it.

        A bool tensor that is true where an element is zero.
        """
    def logical_or(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where either operand is nonzero."""
    def logical_or_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `logical_or`: changes this tensor to the result, and returns it.

        A bool tensor that is true where either operand is nonzero.
        """
    def logical_xor(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where exactly one operand is nonzero."""
    def logical_xor_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `logical_xor`: changes this tensor to the result, and returns it.

        A bool tensor that is true where exactly one operand is nonzero.
        """
    def logit(self, eps: builtins.float | None = None) -> Tensor:
        """The inverse of `sigmoid`: `log(self / (1 - self))`. With `eps`, the input is first
        clamped to [eps, 1 - eps].
        """
    def logit_(self, eps: builtins.float | None = None) -> Tensor:
        """The in-place form of `logit`: changes this tensor to the result, and returns it.

        The inverse of `sigmoid`: `log(self / (1 - self))`. With `eps`, the input is first
        clamped to [eps, 1 - eps].
        """
    def logsumexp(self, dim: builtins.int | Sequence[builtins.int] | None, keepdim: builtins.bool = False) -> Tensor:
        """Computes `log(sum(exp(self)))` over the axes `dim`, without overflow. Integers give the
        default dtype.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    def long(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to int64, as `to` does."""
    def lt(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where `self < other`. The operands broadcast."""
    def lt_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `lt`: changes this tensor to the result, and returns it.

        A bool tensor that is true where `self < other`. The operands broadcast.
        """
    @property
    def mT(self) -> Tensor:
        """A view with the last two axes swapped."""
    def masked_fill(self, mask: Tensor, value: Tensor | _Number) -> Tensor:
        """A copy of `self` with `value` where the bool `mask` is true. The value is a number or a
        tensor without axes, and takes the dtype of `self`.
        """
    def masked_fill_(self, mask: Tensor, value: Tensor | _Number) -> Tensor:
        """The in-place form of `masked_fill`: changes this tensor to the result, and returns it.

        A copy of `self` with `value` where the bool `mask` is true. The value is a number or a
        tensor without axes, and takes the dtype of `self`.
        """
    def masked_select(self, mask: Tensor) -> Tensor:
        """A vector of the elements of `self` where the bool `mask` holds. The two broadcast."""
    def matmul(self, other: Tensor, *, transpose_a: builtins.bool = False, transpose_b: builtins.bool = False, units: builtins.int | None = None, out_dtype: _types.dtype | None = None) -> Tensor:
        """The matrix product: (..., m, k) by (..., k, n) gives (..., m, n). As in NumPy, the
        leading axes broadcast, and a vector is a row on the left and a column on the right.

        - `transpose_a`: Swap the last two axes of the first operand, without a copy.
        - `transpose_b`: Swap the last two axes of the second operand, without a copy.
        - `units`: The size that the result's last axis must have.
        - `out_dtype`: Widens the result: float16 or bfloat16 to float32, or float32 to float64.

        For example, with a flag in place of a transpose:

        >>> a = retape.tensor([[1.0, 2.0, 3.0]], requires_grad=True)
        >>> b = retape.tensor([[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]])
        >>> product = retape.matmul(a, b, transpose_b=True)
        >>> product.tolist()
        [[4.0, 2.0]]
        >>> product.sum().backward()
        >>> a.grad
        tensor([[1., 1., 1.]])
        """
    def matrix_exp(self) -> Tensor:
        """The exponential of each square matrix: the sum of A^k / k! over all k."""
    def matrix_power(self, n: builtins.int) -> Tensor:
        """The product of `n` copies of a square matrix, or for a negative `n` of its inverse. The
        matrix may hold integers.
        """
    @overload
    def max(self) -> Tensor:
        """The largest of all elements, or NaN if any is. Tied elements share the gradient.

        With `dim`, the largest values along that axis, and their indices. Of tied elements, the
        first takes the whole gradient.

        With a second tensor, it is `maximum`.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    @overload
    def max(self, other: Tensor) -> Tensor: ...
    @overload
    def max(self, dim: builtins.int, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices: ...
    def maximum(self, other: Tensor | _Number) -> Tensor:
        """The larger of each pair of elements, or NaN if either is. Equal operands share the
        gradient.
        """
    def mean(self, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
        """The arithmetic mean over the axes `dim`, by default all.

        - `keepdim`: Keep each reduced axis, with size 1.
        - `dtype`: Convert to this dtype first.
        """
    @overload
    def median(self) -> Tensor:
        """The middle element, or the lower of the two, or NaN if any is. Tied elements share the
        gradient.

        With `dim`, the medians along that axis, and their indices, which take the whole
        gradient.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    @overload
    def median(self, dim: builtins.int, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices: ...
    @overload
    def min(self) -> Tensor:
        """The smallest of all elements, or NaN if any is. Tied elements share the gradient.

        With `dim`, the smallest values along that axis, and their indices. Of tied elements,
        the first takes the whole gradient.

        With a second tensor, it is `minimum`.

        - `keepdim`: Keep each reduced axis, with size 1.
        """
    @overload
    def min(self, other: Tensor) -> Tensor: ...
    @overload
    def min(self, dim: builtins.int, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices: ...
    def minimum(self, other: Tensor | _Number) -> Tensor:
        """The smaller of each pair of elements, or NaN if either is. Equal operands share the
        gradient.
        """
    def mm(self, mat2: Tensor) -> Tensor:
        """The product of two matrices: (m, k) by (k, n) gives (m, n). Nothing broadcasts."""
    def movedim(self, source: builtins.int | Sequence[builtins.int], destination: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A view with the axes `source` moved to the places `destination`. The others keep their
        order.
        """
    def mul(self, other: Tensor | _Number) -> Tensor:
        """Computes `self * other` for each element. The operands broadcast, and their dtypes
        promote.
        """
    def mul_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `mul`: changes this tensor to the result, and returns it.

        Computes `self * other` for each element. The operands broadcast, and their dtypes
        promote.
        """
    def multinomial(self, num_samples: builtins.int, replacement: builtins.bool = False, *, generator: Generator | None = None) -> Tensor:
        """Draws `num_samples` int64 categories in proportion to `self` (n), or for each row of
        (rows, n). A row needs a positive weight, and without replacement a positive weight for
        each sample.

        - `replacement`: Whether a row may draw a category again.
        """
    def mv(self, vec: Tensor) -> Tensor:
        """The product of a matrix and a vector: (m, k) by (k) gives (m)."""
    def nan_to_num(self, nan: builtins.float | None = 0.0, posinf: builtins.float | None = None, neginf: builtins.float | None = None) -> Tensor:
        """Replaces NaN by `nan`, and the infinities by `posinf` and `neginf`, which by default are
        the dtype's largest and lowest values.
        """
    def nan_to_num_(self, nan: builtins.float | None = 0.0, posinf: builtins.float | None = None, neginf: builtins.float | None = None) -> Tensor:
        """The in-place form of `nan_to_num`: changes this tensor to the result, and returns it.

        Replaces NaN by `nan`, and the infinities by `posinf` and `neginf`, which by default are
        the dtype's largest and lowest values.
        """
    def nanmean(self, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
        """The mean of the elements that aren't NaN, over the axes `dim`, by default all.

        - `keepdim`: Keep each reduced axis, with size 1.
        - `dtype`: Convert to this dtype first.
        """
    def nansum(self, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
        """The sum over the axes `dim`, by default all, in which NaN counts as zero.

        - `keepdim`: Keep each reduced axis, with size 1.
        - `dtype`: Convert to this dtype first.
        """
    def narrow(self, dim: builtins.int, start: builtins.int, length: builtins.int) -> Tensor:
        """A view of `length` consecutive indices along `dim`, from `start` on."""
    @property
    def ndim(self) -> builtins.int:
        """The number of axes."""
    def ne(self, other: Tensor | _Number) -> Tensor:
        """A bool tensor that is true where `self != other`, and where either is NaN."""
    def ne_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `ne`: changes this tensor to the result, and returns it.

        A bool tensor that is true where `self != other`, and where either is NaN.
        """
    def neg(self) -> Tensor:
        """Computes `-self` for each element."""
    def neg_(self) -> Tensor:
        """The in-place form of `neg`: changes this tensor to the result, and returns it.

        Computes `-self` for each element.
        """
    def nelement(self) -> builtins.int:
        """The number of elements, as `numel` gives it."""
    def new_empty(self, *size: builtins.int | Sequence[builtins.int], dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
        """A tensor of unset values, by default with this tensor's dtype and device."""
    def new_full(self, size: builtins.int | Sequence[builtins.int], fill_value: _Number, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
        """A tensor filled with `fill_value`, by default with this tensor's dtype and device."""
    def new_ones(self, *size: builtins.int | Sequence[builtins.int], dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
        """A tensor of ones, by default with this tensor's dtype and device."""
    def new_tensor(self, data: Any, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
        """A copy of `data`, by default with this tensor's dtype and device."""
    def new_zeros(self, *size: builtins.int | Sequence[builtins.int], dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
        """A tensor of zeros, by default with this tensor's dtype and device."""
    def nextafter(self, other: Tensor) -> Tensor:
        """The next float32 or float64 after `self`, in the direction of `other`."""
    def nextafter_(self, other: Tensor) -> Tensor:
        """The in-place form of `nextafter`: changes this tensor to the result, and returns it.

        The next float32 or float64 after `self`, in the direction of `other`.
        """
    def nonzero(self, *, as_tuple: builtins.bool = False) -> Any:
        """The int64 coordinates (count, axes) of the nonzero elements, in row-major order.

        With `as_tuple`, it gives an index tensor for each axis.
        """
    @overload
    def norm(self, p: builtins.float | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
        """The p-norm `sum(abs(self)^p)^(1/p)` over the axes `dim`, by default all. For p = 0 it
        counts the nonzero elements, and for an infinite p it is the extreme of `abs(self)`.
        Where the norm is zero, so is its gradient.

        - `keepdim`: Keep each reduced axis, with size 1.
        - `dtype`: Convert to this dtype first.
        """
    @overload
    def norm(self, p: str, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor: ...
    def normal_(self, mean: builtins.float = 0, std: builtins.float = 1, *, generator: Generator | None = None) -> Tensor:
        """Fills this tensor with normal draws of this mean and standard deviation."""
    def numel(self) -> builtins.int:
        """The number of elements: the product of the sizes."""
    def numpy(self, *, force: builtins.bool = False) -> NDArray[Any]:
        """A NumPy array that shares this tensor's memory. Unless `force` is true, the tensor must
        be on the CPU and, while gradients are recorded, must not require one.
        """
    def outer(self, vec2: Tensor) -> Tensor:
        """The outer product of two vectors: (m) by (n) gives (m, n). The dtypes promote."""
    def permute(self, *dims: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A view with the axes reordered: axis i of the result is axis `dims[i]` of `self`."""
    def pin_memory(self) -> Tensor:
        """A plain copy, for programs written for PyTorch: retape doesn't pin memory."""
    def pinverse(self, rcond: builtins.float = 1e-15) -> Tensor:
        """The Moore-Penrose pseudoinverse. Singular values up to `rcond` times the largest count
        as zero.
        """
    def polygamma(self, n: builtins.int) -> Tensor:
        """The derivative of order `n` of `digamma`. Near a root, its error is small only in
        absolute terms.
        """
    def polygamma_(self, n: builtins.int) -> Tensor:
        """The in-place form of `polygamma`: changes this tensor to the result, and returns it.

        The derivative of order `n` of `digamma`. Near a root, its error is small only in
        absolute terms.
        """
    def pow(self, exponent: Tensor | _Number) -> Tensor:
        """Raises each element of `self` to the power `exponent`. The operands broadcast."""
    def pow_(self, exponent: Tensor | _Number) -> Tensor:
        """The in-place form of `pow`: changes this tensor to the result, and returns it.

        Raises each element of `self` to the power `exponent`. The operands broadcast.
        """
    def prod(self, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
        """The product over the axes `dim`, by default all. Integers and bool give int64. The
        gradient is exact at zeros.

        - `keepdim`: Keep each reduced axis, with size 1.
        - `dtype`: Convert to this dtype first.
        """
    def quantile(self, q: Tensor | _Number, dim: builtins.int | None = None, keepdim: builtins.bool = False, *, interpolation: str = 'linear') -> Tensor:
        """The value below which the share `q` of the elements lies. A vector `q` adds a first
        axis.
        """
    def rad2deg(self) -> Tensor:
        """Converts each angle from radians to degrees."""
    def rad2deg_(self) -> Tensor:
        """The in-place form of `rad2deg`: changes this tensor to the result, and returns it.

        Converts each angle from radians to degrees.
        """
    @overload
    def random_(self, to: builtins.int | None = None, *, generator: Generator | None = None) -> Tensor:
        """Fills this tensor with uniform integers, from the lower bound up to but without `to`."""
    @overload
    def random_(self, from_: builtins.int, to: builtins.int, *, generator: Generator | None = None) -> Tensor: ...
    def ravel(self) -> Tensor:
        """All elements as a contiguous vector, which is a copy unless `self` is contiguous."""
    @property
    def real(self) -> Tensor:
        """A view of the real parts."""
    @real.setter
    def real(self, value: Tensor | _Number) -> None: ...
    def reciprocal(self) -> Tensor:
        """Computes `1 / self` for each element."""
    def reciprocal_(self) -> Tensor:
        """The in-place form of `reciprocal`: changes this tensor to the result, and returns it.

        Computes `1 / self` for each element.
        """
    def register_hook(self, hook: Any) -> Any:
        """Calls `hook` with this tensor's gradient in each backward pass. If the hook returns a
        tensor, that replaces the gradient. The handle's `remove` unregisters it.
        """
    def relu(self) -> Tensor:
        """Computes `max(self, 0)` for each element. The gradient at zero is zero."""
    def relu_(self) -> Tensor:
        """The in-place form of `relu`: changes this tensor to the result, and returns it.

        Computes `max(self, 0)` for each element. The gradient at zero is zero.
        """
    def remainder(self, other: Tensor | _Number) -> Tensor:
        """The remainder of `self / other`, with the sign of `other`. An integer divisor of zero is
        a ValueError.
        """
    def remainder_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `remainder`: changes this tensor to the result, and returns it.

        The remainder of `self / other`, with the sign of `other`. An integer divisor of zero is
        a ValueError.
        """
    def renorm(self, p: builtins.float, dim: builtins.int, maxnorm: builtins.float) -> Tensor:
        """Scales down each slice along `dim` whose p-norm is above `maxnorm`, to that norm."""
    def renorm_(self, p: builtins.float, dim: builtins.int, maxnorm: builtins.float) -> Tensor:
        """The in-place form of `renorm`: changes this tensor to the result, and returns it.

        Scales down each slice along `dim` whose p-norm is above `maxnorm`, to that norm.
        """
    def repeat(self, *repeats: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A copy that tiles the whole tensor, `repeats[i]` times along axis i. Extra counts add
        leading axes.
        """
    @overload
    def repeat_interleave(self, repeats: Tensor, dim: builtins.int | None = None) -> Tensor:
        """Repeats each slice along `dim` `repeats` times in a row. Without `dim`, `self` is
        flattened first.

        A tensor `repeats` has a count for each slice, so the result's shape depends on values.
        """
    @overload
    def repeat_interleave(self, repeats: builtins.int, dim: builtins.int | None = None) -> Tensor: ...
    @property
    def requires_grad(self) -> builtins.bool:
        """Whether gradients flow to this tensor. Only that of a leaf can be cleared."""
    @requires_grad.setter
    def requires_grad(self, value: builtins.bool) -> None: ...
    def requires_grad_(self, requires_grad: builtins.bool = True) -> Tensor:
        """Sets whether this leaf collects a gradient, and returns it."""
    def reshape(self, *shape: builtins.int | Sequence[builtins.int]) -> Tensor:
        """The same elements in row-major order under a new shape, in which one size may be -1. The
        result is a view where the strides allow it, and otherwise a copy.
        """
    def reshape_as(self, other: Tensor) -> Tensor:
        """The same elements in the shape of `other`, as `reshape` gives them."""
    def resolve_conj(self) -> Tensor:
        """Returns the tensor itself, since `conj` makes a copy and leaves nothing to resolve."""
    def retain_grad(self) -> None:
        """Makes `backward` fill this tensor's `grad`, although it is not a leaf."""
    @property
    def retains_grad(self) -> builtins.bool:
        """Whether `retain_grad` was called on this tensor."""
    def roll(self, shifts: builtins.int | Sequence[builtins.int] | None, dims: builtins.int | Sequence[builtins.int] | None = None) -> Tensor:
        """Shifts the elements by `shifts[i]` along `dims[i]`, and wraps those that leave around to
        the start. Without `dims`, they shift in row-major order.
        """
    def rot90(self, k: builtins.int = 1, dims: builtins.int | Sequence[builtins.int] | None = (0,1)) -> Tensor:
        """Makes `k` quarter turns, from the first of two axes towards the second."""
    def round(self, *, decimals: builtins.int = 0) -> Tensor:
        """Rounds each element to `decimals` places, which may be negative. Ties round to even."""
    def round_(self, *, decimals: builtins.int = 0) -> Tensor:
        """The in-place form of `round`: changes this tensor to the result, and returns it.

        Rounds each element to `decimals` places, which may be negative. Ties round to even.
        """
    def rsqrt(self) -> Tensor:
        """Computes `1 / sqrt(self)` for each element."""
    def rsqrt_(self) -> Tensor:
        """The in-place form of `rsqrt`: changes this tensor to the result, and returns it.

        Computes `1 / sqrt(self)` for each element.
        """
    @overload
    def scatter(self, dim: builtins.int, index: Tensor, src: Tensor | _Number) -> Tensor:
        """A copy of `self` with values written along `dim`: for dim = 1, element (i, j) of the
        source goes to `result[i][index[i][j]]`. The source may be a number. Where an index
        repeats, the last value wins.
        """
    @overload
    def scatter(self, dim: builtins.int, index: Tensor, *, value: Tensor | _Number) -> Tensor: ...
    @overload
    def scatter(self, dim: builtins.int, index: Tensor, src: Tensor | _Number, *, reduce: Any) -> Tensor: ...
    @overload
    def scatter(self, dim: builtins.int, index: Tensor, *, value: Tensor | _Number, reduce: Any) -> Tensor: ...
    @overload
    def scatter_(self, dim: builtins.int, index: Tensor, src: Tensor | _Number) -> Tensor:
        """The in-place form of `scatter`: changes this tensor to the result, and returns it.

        A copy of `self` with values written along `dim`: for dim = 1, element (i, j) of the
        source goes to `result[i][index[i][j]]`. The source may be a number. Where an index
        repeats, the last value wins.
        """
    @overload
    def scatter_(self, dim: builtins.int, index: Tensor, *, value: Tensor | _Number) -> Tensor: ...
    @overload
    def scatter_(self, dim: builtins.int, index: Tensor, src: Tensor | _Number, *, reduce: Any) -> Tensor: ...
    @overload
    def scatter_(self, dim: builtins.int, index: Tensor, *, value: Tensor | _Number, reduce: Any) -> Tensor: ...
    def scatter_add(self, dim: builtins.int, index: Tensor, src: Tensor) -> Tensor:
        """A copy of `self` with values added along `dim`. For dim = 1, `result[i][index[i][j]] +=
        src[i][j]`.
        """
    def scatter_add_(self, dim: builtins.int, index: Tensor, src: Tensor) -> Tensor:
        """The in-place form of `scatter_add`: changes this tensor to the result, and returns it.

        A copy of `self` with values added along `dim`. For dim = 1, `result[i][index[i][j]] +=
        src[i][j]`.
        """
    def scatter_reduce(self, dim: builtins.int, index: Tensor, src: Tensor | _Number, reduce: str, *, include_self: builtins.bool = True) -> Tensor:
        """A `scatter` that combines the values that reach each place by their sum, prod, mean,
        amax or amin. Tied extremes share the gradient.

        - `include_self`: An element of `self` counts among the values that reach its place.
        """
    def scatter_reduce_(self, dim: builtins.int, index: Tensor, src: Tensor | _Number, reduce: str, *, include_self: builtins.bool = True) -> Tensor:
        """The in-place form of `scatter_reduce`: changes this tensor to the result, and returns it.

        A `scatter` that combines the values that reach each place by their sum, prod, mean,
        amax or amin. Tied extremes share the gradient.

        - `include_self`: An element of `self` counts among the values that reach its place.
        """
    def select(self, dim: builtins.int, index: builtins.int) -> Tensor:
        """A view of the slice at `index` along `dim`, without that axis."""
    @property
    def shape(self) -> _types.Size:
        """The size of each axis, as a `Size`."""
    def short(self, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to int16, as `to` does."""
    def sigmoid(self) -> Tensor:
        """The logistic function of each element: `1 / (1 + exp(-self))`."""
    def sigmoid_(self) -> Tensor:
        """The in-place form of `sigmoid`: changes this tensor to the result, and returns it.

        The logistic function of each element: `1 / (1 + exp(-self))`.
        """
    def sign(self) -> Tensor:
        """Gives -1 for each negative element, 0 for zero, and 1 for each positive element."""
    def sign_(self) -> Tensor:
        """The in-place form of `sign`: changes this tensor to the result, and returns it.

        Gives -1 for each negative element, 0 for zero, and 1 for each positive element.
        """
    def sin(self) -> Tensor:
        """The sine of each element, which is an angle in radians."""
    def sin_(self) -> Tensor:
        """The in-place form of `sin`: changes this tensor to the result, and returns it.

        The sine of each element, which is an angle in radians.
        """
    def sinc(self) -> Tensor:
        """Computes `sin(pi * self) / (pi * self)`, and 1 at zero."""
    def sinc_(self) -> Tensor:
        """The in-place form of `sinc`: changes this tensor to the result, and returns it.

        Computes `sin(pi * self) / (pi * self)`, and 1 at zero.
        """
    def sinh(self) -> Tensor:
        """The hyperbolic sine of each element: `(exp(self) - exp(-self)) / 2`."""
    def sinh_(self) -> Tensor:
        """The in-place form of `sinh`: changes this tensor to the result, and returns it.

        The hyperbolic sine of each element: `(exp(self) - exp(-self)) / 2`.
        """
    @overload
    def size(self) -> _types.Size:
        """The length of the axis `dim`. A negative axis counts from the end.

        Without `dim`, it gives the whole shape.
        """
    @overload
    def size(self, dim: builtins.int) -> builtins.int: ...
    def softmax(self, dim: builtins.int, dtype: _types.dtype | None = None) -> Tensor:
        """Computes `exp(self) / sum(exp(self))` along `dim`, without overflow."""
    def sort(self, dim: builtins.int = -1, descending: builtins.bool = False, *, stable: builtins.bool = False) -> return_types.ValuesAndIndices:
        """The values in ascending order along `dim`, and their int64 indices in `self`. Equal
        elements keep their order, and NaN is the largest.

        - `descending`: Put the largest element first.
        """
    @overload
    def split(self, split_size: builtins.int, dim: builtins.int = 0) -> tuple[Tensor, ...]:
        """Views of consecutive pieces of the given size along `dim`. The last may be shorter."""
    @overload
    def split(self, split_size: Sequence[builtins.int], dim: builtins.int = 0) -> tuple[Tensor, ...]: ...
    def split_with_sizes(self, split_sizes: Sequence[builtins.int], dim: builtins.int = 0) -> tuple[Tensor, ...]:
        """Views of consecutive pieces along `dim`, whose `split_sizes` must add up to the length
        of that axis.
        """
    def sqrt(self) -> Tensor:
        """The square root of each element, which is NaN for a negative real."""
    def sqrt_(self) -> Tensor:
        """The in-place form of `sqrt`: changes this tensor to the result, and returns it.

        The square root of each element, which is NaN for a negative real.
        """
    def square(self) -> Tensor:
        """Computes `self * self` for each element."""
    def square_(self) -> Tensor:
        """The in-place form of `square`: changes this tensor to the result, and returns it.

        Computes `self * self` for each element.
        """
    @overload
    def squeeze(self) -> Tensor:
        """A view without the axes of size 1: all of them, or those among `dim`."""
    @overload
    def squeeze(self, *dim: builtins.int | Sequence[builtins.int]) -> Tensor: ...
    @overload
    def squeeze_(self) -> Tensor:
        """The in-place form of `squeeze`: changes this tensor to the result, and returns it.

        A view without the axes of size 1: all of them, or those among `dim`.
        """
    @overload
    def squeeze_(self, *dim: builtins.int | Sequence[builtins.int]) -> Tensor: ...
    @overload
    def std(self, unbiased: builtins.bool) -> Tensor:
        """The standard deviation over the axes `dim`, by default all: the square root of `var`.
        Equal elements give exactly zero, with a gradient of zero.

        - `correction`: The divisor is the count less this, which is 1 by default.
        - `keepdim`: Keep each reduced axis, with size 1.
        """
    @overload
    def std(self, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> Tensor: ...
    @overload
    def std(self, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> Tensor: ...
    @overload
    def std_mean(self, unbiased: builtins.bool) -> tuple[Tensor, Tensor]:
        """The standard deviation and the mean over the axes `dim`, as `std` and `mean` give them.

        - `correction`: The divisor is the count less this, which is 1 by default.
        - `keepdim`: Keep each reduced axis, with size 1.
        """
    @overload
    def std_mean(self, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
    @overload
    def std_mean(self, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
    def stft(self, n_fft: builtins.int, hop_length: builtins.int | None = None, win_length: builtins.int | None = None, window: Tensor | None = None, center: builtins.bool = True, pad_mode: str = 'reflect', normalized: builtins.bool = False, onesided: builtins.bool | None = None, return_complex: builtins.bool | None = None) -> Tensor:
        """The short-time Fourier transform: the complex spectra (..., frequencies, frames) of the
        windowed frames of a signal (L) or a batch (B, L).

        - `hop_length`: From frame to frame: by default n_fft / 4.
        - `win_length`: By default n_fft. The window is centred in a frame.
        - `window`: (win_length), by default ones.
        - `center`: Pad the signal by n_fft / 2 at both ends.
        - `normalized`: Divide by the root of n_fft.
        - `onesided`: Keep n_fft / 2 + 1 terms: the default for real signals.
        """
    def storage_offset(self) -> builtins.int:
        """The position of the first element in the storage, counted in elements."""
    @overload
    def stride(self) -> tuple[builtins.int, ...]:
        """The step between neighbours along the axis `dim`, in elements.

        Without `dim`, it gives a tuple for all axes.
        """
    @overload
    def stride(self, dim: builtins.int) -> builtins.int: ...
    def sub(self, other: Tensor | _Number, *, alpha: _Number = 1) -> Tensor:
        """Computes `self - alpha * other` for each element. The operands broadcast, and their
        dtypes promote.

        - `alpha`: Multiplies the second operand.
        """
    def sub_(self, other: Tensor | _Number, *, alpha: _Number = 1) -> Tensor:
        """The in-place form of `sub`: changes this tensor to the result, and returns it.

        Computes `self - alpha * other` for each element. The operands broadcast, and their
        dtypes promote.

        - `alpha`: Multiplies the second operand.
        """
    def sum(self, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
        """The sum over the axes `dim`, by default all. Integers and bool give int64. Summation is
        pairwise, so it stays accurate along every axis.

        - `keepdim`: Keep each reduced axis, with size 1.
        - `dtype`: Convert to this dtype first.
        """
    def sum_to_size(self, *size: builtins.int | Sequence[builtins.int]) -> Tensor:
        """Undoes a broadcast: sums this tensor down to the given shape, as `collapse_sum_to` does."""
    def t(self) -> Tensor:
        """The transpose of a matrix. Vectors and scalars stay as they are."""
    def t_(self) -> Tensor:
        """The in-place form of `t`: changes this tensor to the result, and returns it.

        The transpose of a matrix. Vectors and scalars stay as they are.
        """
    def take(self, index: Tensor) -> Tensor:
        """The elements of the flattened `self` at the positions `index`, in the shape of `index`."""
    def take_along_dim(self, indices: Tensor, dim: builtins.int | None = None) -> Tensor:
        """A `gather` in which the other axes broadcast. Without `dim`, both tensors are flattened."""
    def tan(self) -> Tensor:
        """The tangent of each element, which is an angle in radians."""
    def tan_(self) -> Tensor:
        """The in-place form of `tan`: changes this tensor to the result, and returns it.

        The tangent of each element, which is an angle in radians.
        """
    def tanh(self) -> Tensor:
        """The hyperbolic tangent of each element, from -1 to 1."""
    def tanh_(self) -> Tensor:
        """The in-place form of `tanh`: changes this tensor to the result, and returns it.

        The hyperbolic tangent of each element, from -1 to 1.
        """
    @overload
    def tensor_split(self, indices_or_sections: Tensor, dim: builtins.int = 0) -> tuple[Tensor, ...]:
        """Splits the axis `dim` into exactly that many views, whose lengths differ by at most 1.

        With a list of indices, it gives the slices before, between and after them.
        """
    @overload
    def tensor_split(self, sections: builtins.int, dim: builtins.int = 0) -> tuple[Tensor, ...]: ...
    @overload
    def tensor_split(self, indices: Sequence[builtins.int], dim: builtins.int = 0) -> tuple[Tensor, ...]: ...
    def tile(self, *dims: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A copy that repeats the whole tensor along its last axes, as often as `dims` says for
        each.
        """
    @overload
    def to(self, device: _types.device | str | None = None, dtype: _types.dtype | None = None, non_blocking: Any = False, copy: builtins.bool = False, *, memory_format: _types.memory_format | None = None) -> Tensor:
        """Converts to another dtype, device or memory format. If nothing has to change, the result
        is this tensor itself. Gradients flow through the conversion.
        """
    @overload
    def to(self, dtype: _types.dtype, non_blocking: Any = False, copy: builtins.bool = False, *, memory_format: _types.memory_format | None = None) -> Tensor: ...
    @overload
    def to(self, other: Tensor, non_blocking: Any = False, copy: builtins.bool = False, *, memory_format: _types.memory_format | None = None) -> Tensor: ...
    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers, or as one number for a scalar."""
    def topk(self, k: builtins.int, dim: builtins.int = -1, largest: builtins.bool = True, sorted: builtins.bool = True) -> return_types.ValuesAndIndices:
        """The `k` largest values along `dim`, in descending order, and their int64 indices.

        - `largest`: If false, take the smallest values, in ascending order.
        """
    def trace(self) -> Tensor:
        """The sum of a matrix's main diagonal."""
    def transpose(self, dim0: builtins.int, dim1: builtins.int) -> Tensor:
        """A view with the axes `dim0` and `dim1` swapped."""
    def transpose_(self, dim0: builtins.int, dim1: builtins.int) -> Tensor:
        """The in-place form of `transpose`: changes this tensor to the result, and returns it.

        A view with the axes `dim0` and `dim1` swapped.
        """
    def tril(self, diagonal: builtins.int = 0) -> Tensor:
        """The lower triangle of the last two axes, with zeros above it. A positive `diagonal`
        keeps that many more diagonals, and a negative value fewer.
        """
    def tril_(self, diagonal: builtins.int = 0) -> Tensor:
        """The in-place form of `tril`: changes this tensor to the result, and returns it.

        The lower triangle of the last two axes, with zeros above it. A positive `diagonal`
        keeps that many more diagonals, and a negative value fewer.
        """
    def triu(self, diagonal: builtins.int = 0) -> Tensor:
        """The upper triangle of the last two axes, with zeros below it. A positive `diagonal`
        keeps that many fewer diagonals, and a negative value more.
        """
    def triu_(self, diagonal: builtins.int = 0) -> Tensor:
        """The in-place form of `triu`: changes this tensor to the result, and returns it.

        The upper triangle of the last two axes, with zeros below it. A positive `diagonal`
        keeps that many fewer diagonals, and a negative value more.
        """
    def trunc(self) -> Tensor:
        """Rounds each element toward zero, to a whole number."""
    def trunc_(self) -> Tensor:
        """The in-place form of `trunc`: changes this tensor to the result, and returns it.

        Rounds each element toward zero, to a whole number.
        """
    def type_as(self, other: Tensor) -> Tensor:
        """This tensor in the dtype and on the device of `other`."""
    def unbind(self, dim: builtins.int = 0) -> tuple[Tensor, ...]:
        """A view of each slice along `dim`, without that axis."""
    def unflatten(self, dim: builtins.int, sizes: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A view that splits the axis `dim` into several, of which one size may be -1."""
    def unfold(self, dimension: builtins.int, size: builtins.int, step: builtins.int) -> Tensor:
        """A view of the windows of `size` that begin every `step` along `dimension`, with their
        elements on a new last axis.
        """
    def uniform_(self, from_: builtins.float = 0, to: builtins.float = 1, *, generator: Generator | None = None) -> Tensor:
        """Fills this tensor with uniform draws, from the lower bound up to but without `to`."""
    def unique(self, sorted: builtins.bool = True, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, dim: builtins.int | None = None) -> Any:
        """The distinct elements in ascending order, or the distinct slices along `dim`.

        The inverse indices and the counts follow in a tuple, if they are asked for.
        """
    def unique_consecutive(self, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, dim: builtins.int | None = None) -> Any:
        """One element or slice from each run of equal neighbours.

        The inverse indices and the counts follow in a tuple, if they are asked for.
        """
    def unsqueeze(self, dim: builtins.int) -> Tensor:
        """A view with a new axis of size 1 at the position `dim`."""
    def unsqueeze_(self, dim: builtins.int) -> Tensor:
        """The in-place form of `unsqueeze`: changes this tensor to the result, and returns it.

        A view with a new axis of size 1 at the position `dim`.
        """
    @overload
    def var(self, unbiased: builtins.bool) -> Tensor:
        """The variance over the axes `dim`, by default all, with the divisor n - 1 unless
        `correction` says otherwise. It is accurate however large the mean. Equal elements give
        exactly zero.

        - `correction`: The divisor is the count less this, which is 1 by default.
        - `keepdim`: Keep each reduced axis, with size 1.
        """
    @overload
    def var(self, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> Tensor: ...
    @overload
    def var(self, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> Tensor: ...
    @overload
    def var_mean(self, unbiased: builtins.bool) -> tuple[Tensor, Tensor]:
        """The variance and the mean over the axes `dim`, as `var` and `mean` give them.

        - `correction`: The divisor is the count less this, which is 1 by default.
        - `keepdim`: Keep each reduced axis, with size 1.
        """
    @overload
    def var_mean(self, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
    @overload
    def var_mean(self, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
    def view(self, *size: builtins.int | Sequence[builtins.int]) -> Tensor:
        """A `reshape` that never copies. It is an error if the strides don't allow a view."""
    def view_as(self, other: Tensor) -> Tensor:
        """A view in the shape of `other`, as `view` gives it."""
    def where(self, condition: Tensor, other: Tensor | _Number) -> Tensor:
        """Takes this tensor where the bool `condition` is true, and `other` elsewhere."""
    def xlogy(self, other: Tensor | _Number) -> Tensor:
        """Computes `self * log(other)`, and zero where `self` is zero and `other` is not NaN."""
    def xlogy_(self, other: Tensor | _Number) -> Tensor:
        """The in-place form of `xlogy`: changes this tensor to the result, and returns it.

        Computes `self * log(other)`, and zero where `self` is zero and `other` is not NaN.
        """
    def zero_(self) -> Tensor:
        """Sets every element to zero, in place."""
    absolute = abs
    absolute_ = abs_
    arccos = acos
    arccos_ = acos_
    arccosh = acosh
    arccosh_ = acosh_
    arcsin = asin
    arcsin_ = asin_
    arcsinh = asinh
    arcsinh_ = asinh_
    arctan = atan
    arctan2 = atan2
    arctan2_ = atan2_
    arctan_ = atan_
    arctanh = atanh
    arctanh_ = atanh_
    divide = div
    divide_ = div_
    fix = trunc
    fix_ = trunc_
    ger = outer
    greater = gt
    greater_ = gt_
    greater_equal = ge
    greater_equal_ = ge_
    less = lt
    less_ = lt_
    less_equal = le
    less_equal_ = le_
    moveaxis = movedim
    multiply = mul
    multiply_ = mul_
    ndimension = dim
    negative = neg
    negative_ = neg_
    not_equal = ne
    not_equal_ = ne_
    subtract = sub
    subtract_ = sub_
    swapaxes = transpose
    swapaxes_ = transpose_
    swapdims = transpose
    swapdims_ = transpose_
    true_divide = div
    true_divide_ = div_

class GeneratorMethods:
    def get_state(self) -> Tensor:
        """A copy of the seed and the position in the stream, as an int64 tensor of two elements."""
    def initial_seed(self) -> builtins.int:
        """The seed from which the stream was last started."""
    def manual_seed(self, seed: Any) -> Generator:
        """Restarts the stream from `seed`, and returns this generator."""
    def set_state(self, new_state: Tensor) -> None:
        """Returns the stream to a state that `get_state` gave."""
