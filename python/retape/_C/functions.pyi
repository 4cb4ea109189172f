# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def abs(input: Tensor) -> Tensor:
    """The absolute value of each element. Complex numbers give their real magnitude."""
def acos(input: Tensor) -> Tensor:
    """The inverse of `cos`, from 0 to pi. It is NaN outside [-1, 1]."""
def acosh(input: Tensor) -> Tensor:
    """The inverse of `cosh`, which is NaN below 1."""
def add(input: Tensor | _Number, other: Tensor | _Number, *, alpha: _Number = 1) -> Tensor:
    """Computes `input + alpha * other` for each element. The operands broadcast, and their
    dtypes promote.

    - `alpha`: Multiplies the second operand.
    """
def addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
    """Computes `beta * input + alpha * bmm(batch1, batch2).sum(0)`, where `input` broadcasts."""
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _Number = 1) -> Tensor:
    """Computes `input + value * tensor1 / tensor2` for each element. The tensors broadcast."""
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: _Number = 1) -> Tensor:
    """Computes `input + value * tensor1 * tensor2` for each element. The tensors broadcast."""
def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
    """Computes `beta * input + alpha * mm(mat1, mat2)`, where `input` broadcasts. If `beta` is
    0, even a NaN in `input` is ignored.
    """
def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
    """Computes `beta * input + alpha * mv(mat, vec)`, where `input` broadcasts."""
def addr(input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
    """Computes `beta * input + alpha * outer(vec1, vec2)`, where `input` broadcasts."""
def all(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """Whether all elements are nonzero, over the axes `dim`. The result is bool, or uint8 from
    uint8.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def allclose(input: Tensor, other: Tensor, rtol: builtins.float = 1e-05, atol: builtins.float = 1e-08, equal_nan: builtins.bool = False) -> builtins.bool:
    """Whether `isclose` holds for all elements. This reads values, which prevents replay.

    - `equal_nan`: Count NaN as close to NaN.
    """
def amax(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = (), keepdim: builtins.bool = False) -> Tensor:
    """The largest element over the axes `dim`, or NaN if any is. Tied elements share the
    gradient.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def amin(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = (), keepdim: builtins.bool = False) -> Tensor:
    """The smallest element over the axes `dim`, or NaN if any is. Tied elements share the
    gradient.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def aminmax(input: Tensor, *, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> return_types.MinAndMax:
    """The smallest and the largest element over the axes `dim`, as `amin` and `amax` give
    them.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def angle(input: Tensor) -> Tensor:
    """The angle from the positive real axis, from -π to π."""
def any(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False) -> Tensor:
    """Whether any element is nonzero, over the axes `dim`. The result is bool, or uint8 from
    uint8.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def arange(end: _Number, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """The vector `start`, `start + step` and so on, up to but without `end`. By default it
    counts from 0 in steps of 1. The dtype is int64 if all three are integers.
    """
@overload
def arange(start: _Number, end: _Number, step: _Number = 1, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor: ...
@overload
def arange(end: builtins.int, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor: ...
@overload
def arange(start: builtins.int, end: builtins.int, step: builtins.int = 1, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor: ...
def argmax(input: Tensor, dim: builtins.int | None = None, keepdim: builtins.bool = False) -> Tensor:
    """The int64 index of the first largest element along `dim`, or of the first NaN. Without
    `dim`, it indexes the flattened tensor.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def argmin(input: Tensor, dim: builtins.int | None = None, keepdim: builtins.bool = False) -> Tensor:
    """The int64 index of the first smallest element along `dim`, or of the first NaN. Without
    `dim`, it indexes the flattened tensor.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def argsort(input: Tensor, dim: builtins.int = -1, descending: builtins.bool = False, *, stable: builtins.bool = False) -> Tensor:
    """The int64 indices that sort `input` along `dim`. Equal elements keep their order, and
    NaN is the largest.

    - `descending`: Put the largest element first.
    """
def argwhere(input: Tensor) -> Tensor:
    """Another name for `nonzero`: the int64 coordinates (count, axes) of the nonzero elements."""
def as_strided(input: Tensor, size: builtins.int | Sequence[builtins.int], stride: builtins.int | Sequence[builtins.int], storage_offset: builtins.int | None = None) -> Tensor:
    """A view of the storage of `input` with any shape and strides. Strides count elements and
    may be zero or negative, but must stay inside the storage.
    """
def as_tensor(data: Any, dtype: _types.dtype | None = None, device: _types.device | str | None = None) -> Tensor:
    """Converts `data` to a tensor, and shares its memory where the dtype and device allow. A
    tensor stays on the tape.
    """
def asin(input: Tensor) -> Tensor:
    """The inverse of `sin`, from -pi/2 to pi/2. It is NaN outside [-1, 1]."""
def asinh(input: Tensor) -> Tensor:
    """The inverse of `sinh`: `log(input + sqrt(input * input + 1))`."""
def atan(input: Tensor) -> Tensor:
    """The inverse of `tan`, from -pi/2 to pi/2."""
def atan2(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """The angle of the point `(other, input)`, from -pi to pi."""
def atanh(input: Tensor) -> Tensor:
    """The inverse of `tanh`, which is NaN outside [-1, 1]."""
@overload
def atleast_1d(input: Tensor) -> Tensor:
    """A scalar as a vector of one element, and any other tensor unchanged."""
@overload
def atleast_1d(*tensors: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
@overload
def atleast_2d(input: Tensor) -> Tensor:
    """A scalar or a vector as a matrix with one row, and any other tensor unchanged."""
@overload
def atleast_2d(*tensors: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
@overload
def atleast_3d(input: Tensor) -> Tensor:
    """A view with at least three axes: (n) gives (1, n, 1), and (m, n) gives (m, n, 1)."""
@overload
def atleast_3d(*tensors: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: _Number = 1, alpha: _Number = 1) -> Tensor:
    """Computes `beta * input + alpha * bmm(batch1, batch2)`, where `input` broadcasts."""
def batch_matmul(a: Tensor, b: Tensor, bias: Tensor | None = None, *, transpose_a: builtins.bool | None = None, transpose_b: builtins.bool | None = None, layout_a: str | None = None, layout_b: str | None = None, layout_out: str | None = None, out_dtype: _types.dtype | None = None) -> Tensor:
    """A batch of matrix products, in which `b` is transposed by default: (..., m, k) by (...,
    n, k) gives (..., m, n). The batch axes broadcast. The bias broadcasts against the
    result before `layout_out` applies.

    A layout names a tensor's axes in order, as a permutation of "NHDT". N and H are batch
    axes. In an operand, D is the free axis and T the contracted axis; in the result, D
    comes from `a` and T from `b`. Rank 3 has no N, and rank 2 no H either.

    - `transpose_a`: Whether `a` is (..., k, m). None, the default, means false.
    - `transpose_b`: Whether `b` is (..., n, k). None, the default, means true.
    - `layout_a`: The order of the axes of `a`, in place of its flag.
    - `layout_b`: The order of the axes of `b`, in place of its flag.
    - `layout_out`: The order of the result's axes, by default "NHDT".
    - `out_dtype`: Widens the result: float16 or bfloat16 to float32, or float32 to float64.

    Unlike in `matmul`, `transpose_b=None` means true:

    >>> a, b = retape.ones(8, 2, 3), retape.ones(8, 5, 3)
    >>> tuple(retape.batch_matmul(a, b).shape)
    (8, 2, 5)
    >>> tuple(retape.batch_matmul(a, b.mT, transpose_b=False).shape)
    (8, 2, 5)
    >>> tuple(retape.batch_matmul(a, b, layout_out="DHT").shape)
    (2, 8, 5)
    """
@overload
def bernoulli(input: Tensor, *, generator: Generator | None = None) -> Tensor:
    """Draws 1 with the probability in each element, and otherwise 0, in the input's dtype. The
    gradient is zero.
    """
@overload
def bernoulli(input: Tensor, p: builtins.float, *, generator: Generator | None = None) -> Tensor: ...
def bincount(input: Tensor, weights: Tensor | None = None, minlength: builtins.int = 0) -> Tensor:
    """How often each of 0, 1, 2 and so on occurs in a vector, or the sum of its weights. The
    result's length depends on values.
    """
def bitwise_and(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """Computes `input & other` on each bit of integers, or on bools."""
def bitwise_not(input: Tensor) -> Tensor:
    """Inverts each bit of integers, or negates bools."""
def bitwise_or(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """Computes `input | other` on each bit of integers, or on bools."""
def bitwise_xor(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """Computes `input ^ other`, the exclusive or, on each bit of integers, or on bools."""
def block_diag(*tensors: Sequence[Tensor]) -> Tensor:
    """A matrix with these matrices along its diagonal, and zeros elsewhere."""
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """A batch of products: (batch, m, k) by (batch, k, n) gives (batch, m, n). Nothing
    broadcasts.
    """
def broadcast_tensors(*tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """A view of each tensor in the shape that they all broadcast to."""
def broadcast_to(input: Tensor, *size: builtins.int | Sequence[builtins.int]) -> Tensor:
    """A view in the given shape, which repeats axes of size 1 and adds leading axes, as
    `expand` does.
    """
def bucketize(input: Tensor | _Number, boundaries: Tensor, *, out_int32: builtins.bool = False, right: builtins.bool = False) -> Tensor:
    """The index of the bucket that each value falls in, between the ascending `boundaries`.

    - `right`: A value goes after its equals, and not before them.
    """
def cartesian_prod(*tensors: Sequence[Tensor]) -> Tensor:
    """A row for each way to take one element from each vector. A single vector stays as it is."""
def cat(tensors: Sequence[Tensor], dim: builtins.int = 0) -> Tensor:
    """Joins tensors along their existing axis `dim`. Their other sizes must match, and their
    dtypes promote.
    """
def cdist(x1: Tensor, x2: Tensor, p: builtins.float = 2.0, compute_mode: Any = 'use_mm_for_euclid_dist_if_necessary') -> Tensor:
    """The distances (..., p, r) in the p-norm from the rows of `x1` (..., p, m) to those of
    `x2`.
    """
def ceil(input: Tensor) -> Tensor:
    """Rounds each element up to a whole number."""
def cholesky_solve(input: Tensor, input2: Tensor, upper: builtins.bool = False) -> Tensor:
    """Solves A X = B for X, given the `input2` of A from `cholesky`. Only one triangle of it
    is read.

    - `upper`: The factor is the upper triangle L', and only upper triangles are read.
    """
def chunk(input: Tensor, chunks: builtins.int, dim: builtins.int = 0) -> tuple[Tensor, ...]:
    """Splits the axis `dim` into at most `chunks` views of equal length. The last may be
    shorter.
    """
def clamp(input: Tensor, min: Tensor | _Number | None = None, max: Tensor | _Number | None = None) -> Tensor:
    """Limits each element to the range from `min` to `max`. At least one bound must be given.
    On a bound, the whole gradient goes to `input`.
    """
def clamp_max(input: Tensor, max: Tensor | _Number) -> Tensor:
    """Lowers each element that is above `max` to `max`."""
def clamp_min(input: Tensor, min: Tensor | _Number) -> Tensor:
    """Raises each element that is below `min` to `min`."""
def clip(input: Tensor, min: Tensor | _Number | None = None, max: Tensor | _Number | None = None) -> Tensor:
    """Another name for `clamp`: limits each element to the range from `min` to `max`."""
def clone(input: Tensor, *, memory_format: _types.memory_format | None = None) -> Tensor:
    """A contiguous copy of the elements, through which gradients flow."""
def collapse_sum_like(input: Tensor, like: Tensor) -> Tensor:
    """Undoes a broadcast: sums `input` down to the shape of `like`, as `collapse_sum_to` does.

    For example, the gradient of a bias:

    >>> retape.collapse_sum_like(retape.ones(4, 3), like=retape.zeros(3))
    tensor([4., 4., 4.])
    """
def collapse_sum_to(input: Tensor, shape: builtins.int | Sequence[builtins.int]) -> Tensor:
    """Undoes a broadcast from `shape`: sums `input` over its extra leading axes, and over the
    axes where `shape` has size 1. This is the gradient of broadcasting.

    For example:

    >>> retape.collapse_sum_to(retape.ones(4, 2, 3), (2, 1))
    tensor([[12.],
            [12.]])
    """
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins along axis 1, with each vector as a column."""
def complex(real: Tensor, imag: Tensor) -> Tensor:
    """The complex tensor with these parts, from two float32 or two float64 tensors that
    broadcast.
    """
def concat(tensors: Sequence[Tensor], dim: builtins.int = 0) -> Tensor:
    """Another name for `cat`, which joins tensors along their existing axis `dim`."""
def concatenate(tensors: Sequence[Tensor], dim: builtins.int = 0) -> Tensor:
    """Another name for `cat`, which joins tensors along their existing axis `dim`."""
def conj(input: Tensor) -> Tensor:
    """A copy with the imaginary parts negated. A real tensor is returned as it is."""
def conj_physical(input: Tensor) -> Tensor:
    """Another name for `conj`: a copy with the imaginary parts negated."""
def conv1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | str = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, groups: builtins.int = 1, *, padding_mode: str = 'zeros', algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """Convolves (N, C, L) with a weight (F, C / groups, k), and adds the optional bias (F).
    The result has F channels. N may be left out, and as in PyTorch the filter isn't
    flipped.

    - `dilation`: The distance between the filter's taps.
    - `groups`: The channels form this many groups that don't mix.
    - `tile`: Winograd's outputs along a tile: 2, or for 3 taps also 4.
    """
def conv2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | str = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, groups: builtins.int = 1, *, padding_mode: str = 'zeros', algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """Convolves (N, C, H, W) with a weight (F, C / groups, kH, kW), and adds the optional bias
    (F). The result has F channels. N may be left out, and as in PyTorch the filter isn't
    flipped.

    - `dilation`: The distance between the filter's taps.
    - `groups`: The channels form this many groups that don't mix.
    - `tile`: Winograd's outputs along a tile: 2, or for 3 taps also 4.
    """
def conv3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | str = 0, dilation: builtins.int | Sequence[builtins.int] | None = 1, groups: builtins.int = 1, *, padding_mode: str = 'zeros', algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """Convolves (N, C, D, H, W) with a weight (F, C / groups, kD, kH, kW), and adds the
    optional bias (F). The result has F channels. N may be left out, and as in PyTorch the
    filter isn't flipped.

    - `dilation`: The distance between the filter's taps.
    - `groups`: The channels form this many groups that don't mix.
    - `tile`: Winograd's outputs along a tile: 2, or for 3 taps also 4.
    """
def conv_transpose1d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, output_padding: builtins.int | Sequence[builtins.int] | None = 0, groups: builtins.int = 1, dilation: builtins.int | Sequence[builtins.int] | None = 1, *, algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """The transpose of `conv1d`, which is its gradient by the input: (N, C, L) with a weight
    (C, F / groups, k) and an optional bias (F) gives F channels.

    - `output_padding`: Added to the result's size, which a stride above 1 leaves ambiguous.
    """
def conv_transpose2d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, output_padding: builtins.int | Sequence[builtins.int] | None = 0, groups: builtins.int = 1, dilation: builtins.int | Sequence[builtins.int] | None = 1, *, algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """The transpose of `conv2d`, which is its gradient by the input: (N, C, H, W) with a
    weight (C, F / groups, kH, kW) and an optional bias (F) gives F channels.

    - `output_padding`: Added to the result's size, which a stride above 1 leaves ambiguous.
    """
def conv_transpose3d(input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: builtins.int | Sequence[builtins.int] | None = 1, padding: builtins.int | Sequence[builtins.int] | None = 0, output_padding: builtins.int | Sequence[builtins.int] | None = 0, groups: builtins.int = 1, dilation: builtins.int | Sequence[builtins.int] | None = 1, *, algorithm: str = 'auto', tile: builtins.int | None = None) -> Tensor:
    """The transpose of `conv3d`, which is its gradient by the input: (N, C, D, H, W) with a
    weight (C, F / groups, kD, kH, kW) and an optional bias (F) gives F channels.

    - `output_padding`: Added to the result's size, which a stride above 1 leaves ambiguous.
    """
def copysign(input: Tensor, other: Tensor | _Number) -> Tensor:
    """The magnitude of `input` with the sign of `other`, in which the sign of a zero counts."""
def corrcoef(input: Tensor) -> Tensor:
    """The matrix of Pearson's correlation coefficients of `input` (variables, observations)."""
def cos(input: Tensor) -> Tensor:
    """The cosine of each element, which is an angle in radians."""
def cosh(input: Tensor) -> Tensor:
    """The hyperbolic cosine of each element: `(exp(input) + exp(-input)) / 2`."""
def cosine_similarity(x1: Tensor, x2: Tensor, dim: builtins.int = 1, eps: builtins.float = 1e-08) -> Tensor:
    """The dot product along `dim`, divided by both norms, each at least `eps`. The operands
    broadcast.
    """
def count_nonzero(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None) -> Tensor:
    """The int64 number of nonzero elements over the axes `dim`, by default all."""
def cov(input: Tensor, *, correction: builtins.int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None) -> Tensor:
    """The covariance matrix of `input` (variables, observations). One variable gives a scalar.

    - `fweights`: How often each observation was made, as integers.
    - `aweights`: How much each observation counts, as reals.
    """
def cross(input: Tensor, other: Tensor, dim: builtins.int | None = None) -> Tensor:
    """The cross product along an axis of size 3. The other axes broadcast.

    Without `dim`, it takes the first axis of size 3.
    """
def cummax(input: Tensor, dim: builtins.int) -> return_types.ValuesAndIndices:
    """The largest value so far along `dim`, and the latest index that has it. NaN propagates."""
def cummin(input: Tensor, dim: builtins.int) -> return_types.ValuesAndIndices:
    """The smallest value so far along `dim`, and the latest index that has it. NaN propagates."""
def cumprod(input: Tensor, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
    """The running products along `dim`, accumulated in double precision. Integers and bool
    give int64, unless `dtype` names a type to convert to first. The gradient is exact at
    zeros.
    """
def cumsum(input: Tensor, dim: builtins.int, *, dtype: _types.dtype | None = None) -> Tensor:
    """The running sums along `dim`, accumulated in double precision. Integers and bool give
    int64, unless `dtype` names a type to convert to first.
    """
@overload
def cumulative_trapezoid(y: Tensor, x: Tensor | _Number, *, dim: builtins.int = -1) -> Tensor:
    """The running integral by the trapezoid rule, up to each sample but the first. `x` is the
    spacing or the coordinates, as in `trapezoid`.
    """
@overload
def cumulative_trapezoid(y: Tensor, *, dx: Tensor | _Number = 1, dim: builtins.int = -1) -> Tensor: ...
def deg2rad(input: Tensor) -> Tensor:
    """Converts each angle from degrees to radians."""
def dense(x: Tensor, weight: Tensor, bias: Tensor | None = None, *, units: builtins.int | None = None, out_dtype: _types.dtype | None = None) -> Tensor:
    """A fully connected layer, `x @ weight.T + bias`: (..., inputs) by a weight (units,
    inputs) gives (..., units). The bias is optional.

    - `units`: The size that the result's last axis must have.
    - `out_dtype`: Widens the result: float16 or bfloat16 to float32, or float32 to float64.

    For example, from 3 inputs to 2 units:

    >>> x = retape.tensor([[1.0, 2.0, 3.0]])
    >>> weight = retape.tensor([[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]])
    >>> retape.dense(x, weight, bias=retape.tensor([10.0, 20.0]))
    tensor([[14., 22.]])
    """
def detach(input: Tensor) -> Tensor:
    """A tensor that shares the same data, but is off the tape and requires no gradient."""
def diag(input: Tensor, diagonal: builtins.int = 0) -> Tensor:
    """From a vector, the matrix that has it on a diagonal. From a matrix, that diagonal as a
    vector.
    """
def diag_embed(input: Tensor, offset: builtins.int = 0, dim1: builtins.int = -2, dim2: builtins.int = -1) -> Tensor:
    """Square matrices of zeros with the last axis of `input` on a diagonal: the inverse of
    `diagonal`.
    """
def diagonal(input: Tensor, offset: builtins.int = 0, dim1: builtins.int = 0, dim2: builtins.int = 1) -> Tensor:
    """A view of the elements (i, i + offset) of the axes `dim1` and `dim2`. A last axis
    replaces those two.
    """
def diff(input: Tensor, n: builtins.int = 1, dim: builtins.int = -1, prepend: Tensor | None = None, append: Tensor | None = None) -> Tensor:
    """Subtracts from each element the one before it along `dim`, `n` times over. Bools give
    whether they differ.

    - `prepend`: Joined to the input first.
    """
def digamma(input: Tensor) -> Tensor:
    """The derivative of `lgamma`. Near a root, its error is small only in absolute terms."""
def dist(input: Tensor, other: Tensor, p: builtins.float = 2) -> Tensor:
    """The p-norm of `input - other` over all elements. The operands broadcast."""
def div(input: Tensor | _Number, other: Tensor | _Number, *, rounding_mode: str | None = None) -> Tensor:
    """Computes `input / other` for each element. Without a rounding mode, integers give the
    default dtype. With a rounding mode they stay integers, and an integer divisor of zero
    is a ValueError.

    - `rounding_mode`: Round the quotient: trunc toward zero, or floor downward.
    """
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """The dot product of two vectors of the same length, as a tensor without axes."""
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins along axis 2, after `atleast_3d`."""
def einsum(equation: str, *operands: Sequence[Tensor]) -> Tensor:
    """A sum of products in Einstein's notation, such as "bij,bjk->bik". A letter that repeats
    within an operand takes a diagonal, and "..." stands for the unnamed axes. Sizes of 1
    broadcast, and dtypes promote. Without "->", the result has "..." and then the letters
    that appear once, in alphabetical order. If it only rearranges one operand, the result
    is a view.
    """
def empty(*size: builtins.int | Sequence[builtins.int], dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A new tensor whose values are unset, in the default dtype unless `dtype` is given."""
def empty_like(input: Tensor, *, memory_format: _types.memory_format | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A contiguous tensor of unset values, with the shape, dtype and device of `input`."""
def eq(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where `input == other`. NaN equals nothing."""
def equal(input: Tensor, other: Tensor) -> builtins.bool:
    """Whether the shapes and all elements are equal. NaN equals nothing. This reads values,
    which prevents replay.
    """
def erf(input: Tensor) -> Tensor:
    """Gauss's error function of each element, from -1 to 1."""
def erfc(input: Tensor) -> Tensor:
    """Computes `1 - erf(input)`, and stays accurate for a large `input`."""
def erfinv(input: Tensor) -> Tensor:
    """The inverse of `erf`, which is NaN outside [-1, 1]."""
def exp(input: Tensor) -> Tensor:
    """Raises e to the power of each element."""
def exp2(input: Tensor) -> Tensor:
    """Raises 2 to the power of each element."""
def expm1(input: Tensor) -> Tensor:
    """Computes `exp(input) - 1`, and stays accurate near zero."""
def eye(n: builtins.int, m: builtins.int | None = None, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """An (n, m) matrix with ones on its diagonal and zeros elsewhere. Without `m`, it is
    square.
    """
def flatten(input: Tensor, start_dim: builtins.int = 0, end_dim: builtins.int = -1) -> Tensor:
    """A reshape that merges the axes from `start_dim` to `end_dim`."""
def flip(input: Tensor, *dims: builtins.int | Sequence[builtins.int]) -> Tensor:
    """A copy with the order of the elements reversed along the axes `dims`."""
def fliplr(input: Tensor) -> Tensor:
    """A copy with the columns, axis 1, in reverse order."""
def flipud(input: Tensor) -> Tensor:
    """A copy with the rows, axis 0, in reverse order."""
def floor(input: Tensor) -> Tensor:
    """Rounds each element down to a whole number."""
def floor_divide(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """Computes `input / other`, rounded down. An integer divisor of zero is a ValueError."""
def fmax(input: Tensor, other: Tensor) -> Tensor:
    """The larger of each pair of elements. Unlike `maximum`, it prefers a number to NaN."""
def fmin(input: Tensor, other: Tensor) -> Tensor:
    """The smaller of each pair of elements. Unlike `minimum`, it prefers a number to NaN."""
def fmod(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """The remainder of `input / other`, with the sign of `input`. An integer divisor of zero
    is a ValueError.
    """
def frac(input: Tensor) -> Tensor:
    """The fractional part `input - trunc(input)` of each floating element."""
def from_numpy(ndarray: Any) -> Tensor:
    """A tensor that shares the memory, shape and dtype of a NumPy array."""
def full(size: builtins.int | Sequence[builtins.int], fill_value: _Number, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A new tensor filled with `fill_value`, whose kind sets the dtype: bool, int64, the
    default dtype, or its complex form.
    """
def full_like(input: Tensor, fill_value: _Number, *, memory_format: _types.memory_format | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A contiguous tensor filled with `fill_value`, with the shape, dtype and device of
    `input`.
    """
def gather(input: Tensor, dim: builtins.int, index: Tensor) -> Tensor:
    """Picks elements along `dim`. For dim = 1, `result[i][j] = input[i][index[i][j]]`. The
    result has the shape of `index`.
    """
def ge(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where `input >= other`. The operands broadcast."""
def get_default_dtype() -> _types.dtype:
    """The dtype of new floating tensors: float32, unless it was set to float64."""
def get_gemm_backend() -> str:
    """The strategy for matrix products that `set_gemm_backend` has forced, or "auto"."""
def get_num_threads() -> builtins.int:
    """The most threads that one op uses. It starts as `RETAPE_NUM_THREADS` or
    `OMP_NUM_THREADS`, or else as the number of cores that the process's affinity and CPU
    quota allow. Results repeat bit for bit for a given count.
    """
def get_rng_state() -> Tensor:
    """The state of the default generator, as a tensor that `set_rng_state` takes."""
@overload
def gradient(input: Tensor, *, spacing: Tensor | _Number | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, edge_order: builtins.int = 1) -> tuple[Tensor, ...]:
    """Estimates the slopes of sampled values along each axis, by central differences. This is
    numerical, and unrelated to autograd.

    - `spacing`: For each axis, or once for all: the step as a scalar, or the coordinates.
      By default it is 1.
    - `edge_order`: The order of the one-sided differences at the ends: 1 or 2.
    """
@overload
def gradient(input: Tensor, *, spacing: Sequence[Tensor | _Number], dim: builtins.int | Sequence[builtins.int] | None = None, edge_order: builtins.int = 1) -> tuple[Tensor, ...]: ...
def gt(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where `input > other`. The operands broadcast."""
def hamming_window(window_length: builtins.int, periodic: builtins.bool = True, alpha: builtins.float = 0.54, beta: builtins.float = 0.46, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """The window `alpha - beta * cos(2π j / n)`, where n is the length if `periodic`, and
    otherwise the length less 1.
    """
def hann_window(window_length: builtins.int, periodic: builtins.bool = True, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """The window `0.5 - 0.5 * cos(2π j / n)`, where n is the length if `periodic`, and
    otherwise the length less 1.
    """
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    """The step function: 1 above zero, `values` at zero, and 0 elsewhere. The dtypes must be
    equal.
    """
def histc(input: Tensor, bins: builtins.int = 100, min: builtins.float = 0, max: builtins.float = 0) -> Tensor:
    """The counts in `bins` equal parts of [min, max], or of the data's range if the bounds are
    equal.
    """
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins vectors end to end, and other tensors along axis 1."""
def hypot(input: Tensor, other: Tensor) -> Tensor:
    """Computes `sqrt(input^2 + other^2)`, without overflow or underflow."""
def i0(input: Tensor) -> Tensor:
    """The modified Bessel function of the first kind and of order zero."""
def imag(input: Tensor) -> Tensor:
    """A view of the imaginary parts of a complex tensor."""
def index_add(input: Tensor, dim: builtins.int, index: Tensor, source: Tensor, *, alpha: _Number = 1) -> Tensor:
    """A copy of `input` with `alpha` times the slices of `source` added to the slices along
    `dim` that `index` names.

    - `alpha`: Multiplies the second operand.
    """
def index_copy(input: Tensor, dim: builtins.int, index: Tensor, source: Tensor) -> Tensor:
    """A copy of `input` with the slices of `source` in place of the slices along `dim` that
    `index` names.
    """
def index_fill(input: Tensor, dim: builtins.int, index: Tensor, value: Tensor | _Number) -> Tensor:
    """A copy of `input` in which the slices along `dim` that `index` names are filled with
    `value`.
    """
def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: builtins.bool = False) -> Tensor:
    """A copy of `input` after the assignment `input[indices] = values`.

    - `accumulate`: Add the values, as often as an index repeats.
    """
def index_select(input: Tensor, dim: builtins.int, index: Tensor) -> Tensor:
    """The slices of `input` along `dim` that the vector `index` names."""
def initial_seed() -> builtins.int:
    """The seed from which the default generator was last started."""
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Contracts the last axes of both operands. An operand without axes just multiplies."""
def is_anomaly_enabled() -> builtins.bool:
    """Whether anomaly detection is on for this thread, so that the first op that gives a NaN
    is an error.
    """
def is_complex(input: Tensor) -> builtins.bool:
    """Whether the dtype is complex64 or complex128, whose elements are a real part followed by
    an imaginary part.
    """
def is_floating_point(input: Tensor) -> builtins.bool:
    """Whether the dtype is float16, bfloat16, float32 or float64."""
def is_grad_enabled() -> builtins.bool:
    """Whether ops on this thread are recorded on the tape. Each thread starts with recording
    on.
    """
def isclose(input: Tensor, other: Tensor, rtol: builtins.float = 1e-05, atol: builtins.float = 1e-08, equal_nan: builtins.bool = False) -> Tensor:
    """A bool tensor that is true where `input == other` or `abs(input - other) <= atol + rtol
    * abs(other)`. The operands must have the same dtype.

    - `equal_nan`: Count NaN as close to NaN.
    """
def isfinite(input: Tensor) -> Tensor:
    """A bool tensor that is true where an element is neither infinite nor NaN."""
def isin(elements: Tensor | _Number, test_elements: Tensor | _Number, *, assume_unique: builtins.bool = False, invert: builtins.bool = False) -> Tensor:
    """A bool tensor that is true where an element of `elements` occurs in `test_elements`."""
def isinf(input: Tensor) -> Tensor:
    """A bool tensor that is true where an element is infinite, of either sign."""
def isnan(input: Tensor) -> Tensor:
    """A bool tensor that is true where an element is NaN."""
def istft(input: Tensor, n_fft: builtins.int, hop_length: builtins.int | None = None, win_length: builtins.int | None = None, window: Tensor | None = None, center: builtins.bool = True, normalized: builtins.bool = False, onesided: builtins.bool | None = None, length: builtins.int | None = None, return_complex: builtins.bool = False) -> Tensor:
    """The inverse of `stft`, given the same settings. It is an error if the windows leave a
    sample uncovered.

    - `length`: The signal is cut or padded to this.
    """
def kron(input: Tensor, other: Tensor) -> Tensor:
    """Kronecker's product: each element of `input` becomes a block, which is `other` times
    that element.
    """
def kthvalue(input: Tensor, k: builtins.int, dim: builtins.int = -1, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices:
    """The k-th smallest value along `dim`, counted from 1, and its index.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def layer_norm(input: Tensor, normalized_shape: builtins.int | Sequence[builtins.int], weight: Tensor | None = None, bias: Tensor | None = None, eps: builtins.float = 1e-05) -> Tensor:
    """Normalises the last axes, whose sizes are `normalized_shape`, as `(input - mean) /
    sqrt(variance + eps) * weight + bias`. It is accurate however large the mean.

    - `weight`: Has the normalized shape and the input's dtype, as has the bias.
    """
def le(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where `input <= other`. The operands broadcast."""
def lerp(input: Tensor, end: Tensor, weight: Tensor | _Number) -> Tensor:
    """Interpolates as `input + weight * (end - input)`, which is exact at a weight of 0 and of
    1.
    """
def lgamma(input: Tensor) -> Tensor:
    """The logarithm of the gamma function's absolute value, for each element."""
def linspace(start: builtins.float, end: builtins.float, steps: builtins.int, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A vector of `steps` evenly spaced values from `start` to `end`, both included."""
def log(input: Tensor) -> Tensor:
    """The natural logarithm of each element: -inf at zero, and NaN for a negative real."""
def log10(input: Tensor) -> Tensor:
    """The logarithm to base 10 of each element."""
def log1p(input: Tensor) -> Tensor:
    """Computes `log(1 + input)`, and stays accurate near zero."""
def log2(input: Tensor) -> Tensor:
    """The logarithm to base 2 of each element."""
def log_softmax(input: Tensor, dim: builtins.int, dtype: _types.dtype | None = None) -> Tensor:
    """Computes `input - logsumexp(input)` along `dim`, which is more accurate than
    `log(softmax(input))`.
    """
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """Computes `log(exp(input) + exp(other))`, without overflow."""
def logcumsumexp(input: Tensor, dim: builtins.int) -> Tensor:
    """Computes `log(cumsum(exp(input)))` along `dim`, without overflow or underflow."""
def logdet(input: Tensor) -> Tensor:
    """The logarithm of the determinant, which is NaN for a negative determinant."""
def logical_and(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where both operands are nonzero."""
def logical_not(input: Tensor) -> Tensor:
    """A bool tensor that is true where an element is zero."""
def logical_or(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where either operand is nonzero."""
def logical_xor(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where exactly one operand is nonzero."""
def logit(input: Tensor, eps: builtins.float | None = None) -> Tensor:
    """The inverse of `sigmoid`: `log(input / (1 - input))`. With `eps`, the input is first
    clamped to [eps, 1 - eps].
    """
def logspace(start: builtins.float, end: builtins.float, steps: builtins.int, base: builtins.float = 10.0, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A vector of `steps` powers of `base`, with evenly spaced exponents from `start` to
    `end`.
    """
def logsumexp(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None, keepdim: builtins.bool = False) -> Tensor:
    """Computes `log(sum(exp(input)))` over the axes `dim`, without overflow. Integers give the
    default dtype.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
def lt(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where `input < other`. The operands broadcast."""
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: builtins.bool = True, unpack_pivots: builtins.bool = True) -> return_types.LuDecomposition:
    """The matrices P, L and U, from the compact form that `lu_factor` gives."""
def manual_seed(seed: Any) -> Generator:
    """Restarts the default generator from `seed`, and returns that generator. The numbers are
    not those that PyTorch draws for the same seed.
    """
def masked_fill(input: Tensor, mask: Tensor, value: Tensor | _Number) -> Tensor:
    """A copy of `input` with `value` where the bool `mask` is true. The value is a number or a
    tensor without axes, and takes the dtype of `input`.
    """
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements of `input` where the bool `mask` holds. The two broadcast."""
@overload
def matmul(input: Tensor, other: Tensor, *, transpose_a: builtins.bool = False, transpose_b: builtins.bool = False, units: builtins.int | None = None, out_dtype: _types.dtype | None = None) -> Tensor:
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
@overload
def matmul(input: sparse.SparseTensor, other: Tensor) -> Tensor: ...
def matrix_exp(input: Tensor) -> Tensor:
    """The exponential of each square matrix: the sum of A^k / k! over all k."""
def matrix_power(input: Tensor, n: builtins.int) -> Tensor:
    """The product of `n` copies of a square matrix, or for a negative `n` of its inverse. The
    matrix may hold integers.
    """
@overload
def max(input: Tensor) -> Tensor:
    """The largest of all elements, or NaN if any is. Tied elements share the gradient.

    With `dim`, the largest values along that axis, and their indices. Of tied elements, the
    first takes the whole gradient.

    With a second tensor, it is `maximum`.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def max(input: Tensor, other: Tensor) -> Tensor: ...
@overload
def max(input: Tensor, dim: builtins.int, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices: ...
def maximum(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """The larger of each pair of elements, or NaN if either is. Equal operands share the
    gradient.
    """
def mean(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The arithmetic mean over the axes `dim`, by default all.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
@overload
def median(input: Tensor) -> Tensor:
    """The middle element, or the lower of the two, or NaN if any is. Tied elements share the
    gradient.

    With `dim`, the medians along that axis, and their indices, which take the whole
    gradient.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def median(input: Tensor, dim: builtins.int, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices: ...
def meshgrid(*tensors: Sequence[Tensor], indexing: str | None = None) -> tuple[Tensor, ...]:
    """For n vectors, n grids with n axes: grid i varies along axis i as vector i does. The
    indexing "xy" swaps the first two axes.
    """
@overload
def min(input: Tensor) -> Tensor:
    """The smallest of all elements, or NaN if any is. Tied elements share the gradient.

    With `dim`, the smallest values along that axis, and their indices. Of tied elements,
    the first takes the whole gradient.

    With a second tensor, it is `minimum`.

    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def min(input: Tensor, other: Tensor) -> Tensor: ...
@overload
def min(input: Tensor, dim: builtins.int, keepdim: builtins.bool = False) -> return_types.ValuesAndIndices: ...
def minimum(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """The smaller of each pair of elements, or NaN if either is. Equal operands share the
    gradient.
    """
@overload
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices: (m, k) by (k, n) gives (m, n). Nothing broadcasts."""
@overload
def mm(input: sparse.SparseTensor, mat2: Tensor) -> Tensor: ...
def movedim(input: Tensor, source: builtins.int | Sequence[builtins.int], destination: builtins.int | Sequence[builtins.int]) -> Tensor:
    """A view with the axes `source` moved to the places `destination`. The others keep their
    order.
    """
def mul(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """Computes `input * other` for each element. The operands broadcast, and their dtypes
    promote.
    """
def multinomial(input: Tensor, num_samples: builtins.int, replacement: builtins.bool = False, *, generator: Generator | None = None) -> Tensor:
    """Draws `num_samples` int64 categories in proportion to `input` (n), or for each row of
    (rows, n). A row needs a positive weight, and without replacement a positive weight for
    each sample.

    - `replacement`: Whether a row may draw a category again.
    """
@overload
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector: (m, k) by (k) gives (m)."""
@overload
def mv(input: sparse.SparseTensor, vec: Tensor) -> Tensor: ...
def nan_to_num(input: Tensor, nan: builtins.float | None = 0.0, posinf: builtins.float | None = None, neginf: builtins.float | None = None) -> Tensor:
    """Replaces NaN by `nan`, and the infinities by `posinf` and `neginf`, which by default are
    the dtype's largest and lowest values.
    """
def nanmean(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The mean of the elements that aren't NaN, over the axes `dim`, by default all.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
def nansum(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The sum over the axes `dim`, by default all, in which NaN counts as zero.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
def narrow(input: Tensor, dim: builtins.int, start: builtins.int, length: builtins.int) -> Tensor:
    """A view of `length` consecutive indices along `dim`, from `start` on."""
def ne(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """A bool tensor that is true where `input != other`, and where either is NaN."""
def neg(input: Tensor) -> Tensor:
    """Computes `-input` for each element."""
def nextafter(input: Tensor, other: Tensor) -> Tensor:
    """The next float32 or float64 after `input`, in the direction of `other`."""
def nonzero(input: Tensor, *, as_tuple: builtins.bool = False) -> Any:
    """The int64 coordinates (count, axes) of the nonzero elements, in row-major order.

    With `as_tuple`, it gives an index tensor for each axis.
    """
@overload
def norm(input: Tensor, p: builtins.float | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The p-norm `sum(abs(input)^p)^(1/p)` over the axes `dim`, by default all. For p = 0 it
    counts the nonzero elements, and for an infinite p it is the extreme of `abs(input)`.
    Where the norm is zero, so is its gradient.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
@overload
def norm(input: Tensor, p: str, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor: ...
@overload
def normal(mean: Tensor | _Number, std: Tensor | _Number = 1.0, *, generator: Generator | None = None) -> Tensor:
    """Normal draws, in the shape that `mean` and `std` broadcast to, or in the given shape.
    The gradient is zero: to differentiate a draw, write `mean + std * randn_like(mean)`.
    """
@overload
def normal(mean: builtins.float, std: builtins.float, size: builtins.int | Sequence[builtins.int], *, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor: ...
def numel(input: Tensor) -> builtins.int:
    """The number of elements: the product of the sizes."""
def ones(*size: builtins.int | Sequence[builtins.int], dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A new tensor of ones, in the default dtype unless `dtype` is given."""
def ones_like(input: Tensor, *, memory_format: _types.memory_format | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A contiguous tensor of ones, with the shape, dtype and device of `input`."""
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The outer product of two vectors: (m) by (n) gives (m, n). The dtypes promote."""
def pairwise_distance(x1: Tensor, x2: Tensor, p: builtins.float = 2.0, eps: builtins.float = 1e-06, keepdim: builtins.bool = False) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last axis. The operands broadcast."""
def pdist(input: Tensor, p: builtins.float = 2.0) -> Tensor:
    """The p-norm distance between each pair of rows i < j of a matrix, in row-major order of
    (i, j).
    """
def permute(input: Tensor, *dims: builtins.int | Sequence[builtins.int]) -> Tensor:
    """A view with the axes reordered: axis i of the result is axis `dims[i]` of `input`."""
def pinverse(input: Tensor, rcond: builtins.float = 1e-15) -> Tensor:
    """The Moore-Penrose pseudoinverse. Singular values up to `rcond` times the largest count
    as zero.
    """
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """The complex tensor with the magnitudes `abs` and the angles `angle`, in radians."""
def polygamma(n: builtins.int, input: Tensor) -> Tensor:
    """The derivative of order `n` of `digamma`. Near a root, its error is small only in
    absolute terms.
    """
def pow(input: Tensor | _Number, exponent: Tensor | _Number) -> Tensor:
    """Raises each element of `input` to the power `exponent`. The operands broadcast."""
def prod(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The product over the axes `dim`, by default all. Integers and bool give int64. The
    gradient is exact at zeros.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
def promote_types(type1: _types.dtype, type2: _types.dtype) -> _types.dtype:
    """The smallest dtype that both dtypes convert to, by PyTorch's rules."""
def quantile(input: Tensor, q: Tensor | _Number, dim: builtins.int | None = None, keepdim: builtins.bool = False, *, interpolation: str = 'linear') -> Tensor:
    """The value below which the share `q` of the elements lies. A vector `q` adds a first
    axis.
    """
def rad2deg(input: Tensor) -> Tensor:
    """Converts each angle from radians to degrees."""
def rand(*size: builtins.int | Sequence[builtins.int], generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A tensor of uniform draws from [0, 1), in the default dtype unless `dtype` is given."""
def rand_like(input: Tensor, *, memory_format: _types.memory_format | None = None, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """Uniform draws from [0, 1), with the shape, dtype and device of `input`."""
@overload
def randint(high: builtins.int, size: Sequence[builtins.int], *, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A tensor of uniform integers from [low, high), by default from 0 and as int64."""
@overload
def randint(low: builtins.int, high: builtins.int, size: builtins.int | Sequence[builtins.int], *, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor: ...
@overload
def randint_like(input: Tensor, high: builtins.int, *, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """Uniform integers from [low, high), by default from 0, with the shape, dtype and device
    of `input`.
    """
@overload
def randint_like(input: Tensor, low: builtins.int, high: builtins.int, *, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor: ...
def randn(*size: builtins.int | Sequence[builtins.int], generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A tensor of normal draws with mean 0 and variance 1, in the default dtype unless `dtype`
    is given.
    """
def randn_like(input: Tensor, *, memory_format: _types.memory_format | None = None, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """Normal draws with mean 0 and variance 1, with the shape, dtype and device of `input`."""
def randperm(n: builtins.int, *, generator: Generator | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """The integers from 0 to n - 1 in random order, by default as int64."""
def ravel(input: Tensor) -> Tensor:
    """All elements as a contiguous vector, which is a copy unless `input` is contiguous."""
def real(input: Tensor) -> Tensor:
    """A view of the real parts. A real tensor is returned as it is."""
def reciprocal(input: Tensor) -> Tensor:
    """Computes `1 / input` for each element."""
def relu(input: Tensor) -> Tensor:
    """Computes `max(input, 0)` for each element. The gradient at zero is zero."""
def remainder(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """The remainder of `input / other`, with the sign of `other`. An integer divisor of zero
    is a ValueError.
    """
def renorm(input: Tensor, p: builtins.float, dim: builtins.int, maxnorm: builtins.float) -> Tensor:
    """Scales down each slice along `dim` whose p-norm is above `maxnorm`, to that norm."""
@overload
def repeat_interleave(input: Tensor, repeats: Tensor, dim: builtins.int | None = None) -> Tensor:
    """Repeats each slice along `dim` `repeats` times in a row. Without `dim`, `input` is
    flattened first.

    A tensor `repeats` has a count for each slice, so the result's shape depends on values.
    """
@overload
def repeat_interleave(input: Tensor, repeats: builtins.int, dim: builtins.int | None = None) -> Tensor: ...
def reset_peak_memory_stats() -> None:
    """Lowers the peak that `memory_stats` reports to the bytes that are live now."""
def reshape(input: Tensor, *shape: builtins.int | Sequence[builtins.int]) -> Tensor:
    """The same elements in row-major order under a new shape, in which one size may be -1. The
    result is a view where the strides allow it, and otherwise a copy.
    """
def resolve_conj(input: Tensor) -> Tensor:
    """Returns the tensor itself, since `conj` makes a copy and leaves nothing to resolve."""
def result_type(tensor1: Tensor | _Number, tensor2: Tensor | _Number) -> _types.dtype:
    """The dtype that `tensor1 + tensor2` would have, by PyTorch's rules of promotion."""
def rms_norm(input: Tensor, normalized_shape: builtins.int | Sequence[builtins.int], weight: Tensor | None = None, eps: builtins.float | None = None) -> Tensor:
    """Computes `input / sqrt(mean(input^2) + eps) * weight` over the last axes, whose sizes
    are `normalized_shape`.

    - `eps`: By default the epsilon of the dtype.
    """
def roll(input: Tensor, shifts: builtins.int | Sequence[builtins.int] | None, dims: builtins.int | Sequence[builtins.int] | None = None) -> Tensor:
    """Shifts the elements by `shifts[i]` along `dims[i]`, and wraps those that leave around to
    the start. Without `dims`, they shift in row-major order.
    """
def rot90(input: Tensor, k: builtins.int = 1, dims: builtins.int | Sequence[builtins.int] | None = (0,1)) -> Tensor:
    """Makes `k` quarter turns, from the first of two axes towards the second."""
def round(input: Tensor, *, decimals: builtins.int = 0) -> Tensor:
    """Rounds each element to `decimals` places, which may be negative. Ties round to even."""
def rsqrt(input: Tensor) -> Tensor:
    """Computes `1 / sqrt(input)` for each element."""
@overload
def scatter(input: Tensor, dim: builtins.int, index: Tensor, src: Tensor | _Number) -> Tensor:
    """A copy of `input` with values written along `dim`: for dim = 1, element (i, j) of the
    source goes to `result[i][index[i][j]]`. The source may be a number. Where an index
    repeats, the last value wins.
    """
@overload
def scatter(input: Tensor, dim: builtins.int, index: Tensor, *, value: Tensor | _Number) -> Tensor: ...
@overload
def scatter(input: Tensor, dim: builtins.int, index: Tensor, src: Tensor | _Number, *, reduce: Any) -> Tensor: ...
@overload
def scatter(input: Tensor, dim: builtins.int, index: Tensor, *, value: Tensor | _Number, reduce: Any) -> Tensor: ...
def scatter_add(input: Tensor, dim: builtins.int, index: Tensor, src: Tensor) -> Tensor:
    """A copy of `input` with values added along `dim`. For dim = 1, `result[i][index[i][j]] +=
    src[i][j]`.
    """
def scatter_reduce(input: Tensor, dim: builtins.int, index: Tensor, src: Tensor | _Number, reduce: str, *, include_self: builtins.bool = True) -> Tensor:
    """A `scatter` that combines the values that reach each place by their sum, prod, mean,
    amax or amin. Tied extremes share the gradient.

    - `include_self`: An element of `input` counts among the values that reach its place.
    """
def searchsorted(sorted_sequence: Tensor, input: Tensor | _Number, *, out_int32: builtins.bool = False, right: builtins.bool = False, side: Any = None, sorter: Tensor | None = None) -> Tensor:
    """The int64 positions at which inserting `input` would keep `sorted_sequence` in order.
    `sorted_sequence` is a single vector, or has a row for each row of values. NaN goes to
    the end.

    - `right`: A value goes after its equals, and not before them.
    - `sorter`: The `argsort` of a sequence that isn't sorted itself.
    """
def select(input: Tensor, dim: builtins.int, index: builtins.int) -> Tensor:
    """A view of the slice at `index` along `dim`, without that axis."""
def set_default_dtype(d: _types.dtype) -> None:
    """Sets the dtype of new floating tensors, to float32 or float64."""
def set_gemm_backend(name: str) -> None:
    """Forces a strategy for matrix products, one of `gemm_backends()`, or restores "auto". It
    starts as `RETAPE_GEMM`, or else "auto". If the forced strategy can't compute a product,
    another does, with one warning that says why.
    """
def set_num_threads(count: builtins.int) -> None:
    """Sets the most threads that one op may use, for the whole process."""
def set_rng_state(new_state: Tensor) -> None:
    """Returns the default generator to a state that `get_rng_state` gave."""
def show_config() -> str:
    """A report of what runs on this machine: version, SIMD target, threads, BLAS and GEMM
    strategy.
    """
def sigmoid(input: Tensor) -> Tensor:
    """The logistic function of each element: `1 / (1 + exp(-input))`."""
def sign(input: Tensor) -> Tensor:
    """Gives -1 for each negative element, 0 for zero, and 1 for each positive element."""
def sin(input: Tensor) -> Tensor:
    """The sine of each element, which is an angle in radians."""
def sinc(input: Tensor) -> Tensor:
    """Computes `sin(pi * input) / (pi * input)`, and 1 at zero."""
def sinh(input: Tensor) -> Tensor:
    """The hyperbolic sine of each element: `(exp(input) - exp(-input)) / 2`."""
def softmax(input: Tensor, dim: builtins.int, dtype: _types.dtype | None = None) -> Tensor:
    """Computes `exp(input) / sum(exp(input))` along `dim`, without overflow."""
def sort(input: Tensor, dim: builtins.int = -1, descending: builtins.bool = False, *, stable: builtins.bool = False) -> return_types.ValuesAndIndices:
    """The values in ascending order along `dim`, and their int64 indices in `input`. Equal
    elements keep their order, and NaN is the largest.

    - `descending`: Put the largest element first.
    """
@overload
def split(tensor: Tensor, split_size_or_sections: builtins.int, dim: builtins.int = 0) -> tuple[Tensor, ...]:
    """Views of consecutive pieces of the given size along `dim`. The last may be shorter.

    A list gives the size of each piece.
    """
@overload
def split(tensor: Tensor, split_size_or_sections: Sequence[builtins.int], dim: builtins.int = 0) -> tuple[Tensor, ...]: ...
def split_with_sizes(input: Tensor, split_sizes: Sequence[builtins.int], dim: builtins.int = 0) -> tuple[Tensor, ...]:
    """Views of consecutive pieces along `dim`, whose `split_sizes` must add up to the length
    of that axis.
    """
def spmm(input: sparse.SparseTensor, mat2: Tensor) -> Tensor:
    """The product of a sparse matrix (m, k) and a dense (k, n) or (k), as a dense (m, n) or
    (m).
    """
def sqrt(input: Tensor) -> Tensor:
    """The square root of each element, which is NaN for a negative real."""
def square(input: Tensor) -> Tensor:
    """Computes `input * input` for each element."""
@overload
def squeeze(input: Tensor) -> Tensor:
    """A view without the axes of size 1: all of them, or those among `dim`."""
@overload
def squeeze(input: Tensor, *dim: builtins.int | Sequence[builtins.int]) -> Tensor: ...
def stack(tensors: Sequence[Tensor], dim: builtins.int = 0) -> Tensor:
    """Joins tensors of the same shape along a new axis at the position `dim`."""
@overload
def std(input: Tensor, unbiased: builtins.bool) -> Tensor:
    """The standard deviation over the axes `dim`, by default all: the square root of `var`.
    Equal elements give exactly zero, with a gradient of zero.

    - `correction`: The divisor is the count less this, which is 1 by default.
    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def std(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> Tensor: ...
@overload
def std(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> Tensor: ...
@overload
def std_mean(input: Tensor, unbiased: builtins.bool) -> tuple[Tensor, Tensor]:
    """The standard deviation and the mean over the axes `dim`, as `std` and `mean` give them.

    - `correction`: The divisor is the count less this, which is 1 by default.
    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def std_mean(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
@overload
def std_mean(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
def stft(input: Tensor, n_fft: builtins.int, hop_length: builtins.int | None = None, win_length: builtins.int | None = None, window: Tensor | None = None, center: builtins.bool = True, pad_mode: str = 'reflect', normalized: builtins.bool = False, onesided: builtins.bool | None = None, return_complex: builtins.bool | None = None) -> Tensor:
    """The short-time Fourier transform: the complex spectra (..., frequencies, frames) of the
    windowed frames of a signal (L) or a batch (B, L).

    - `hop_length`: From frame to frame: by default n_fft / 4.
    - `win_length`: By default n_fft. The window is centred in a frame.
    - `window`: (win_length), by default ones.
    - `center`: Pad the signal by n_fft / 2 at both ends.
    - `normalized`: Divide by the root of n_fft.
    - `onesided`: Keep n_fft / 2 + 1 terms: the default for real signals.
    """
def sub(input: Tensor | _Number, other: Tensor | _Number, *, alpha: _Number = 1) -> Tensor:
    """Computes `input - alpha * other` for each element. The operands broadcast, and their
    dtypes promote.

    - `alpha`: Multiplies the second operand.
    """
def sum(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, keepdim: builtins.bool = False, *, dtype: _types.dtype | None = None) -> Tensor:
    """The sum over the axes `dim`, by default all. Integers and bool give int64. Summation is
    pairwise, so it stays accurate along every axis.

    - `keepdim`: Keep each reduced axis, with size 1.
    - `dtype`: Convert to this dtype first.
    """
def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. Vectors and scalars stay as they are."""
def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements of the flattened `input` at the positions `index`, in the shape of `index`."""
def take_along_dim(input: Tensor, indices: Tensor, dim: builtins.int | None = None) -> Tensor:
    """A `gather` in which the other axes broadcast. Without `dim`, both tensors are flattened."""
def tan(input: Tensor) -> Tensor:
    """The tangent of each element, which is an angle in radians."""
def tanh(input: Tensor) -> Tensor:
    """The hyperbolic tangent of each element, from -1 to 1."""
def tensor(data: Any, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A new tensor with a copy of the given values. Their kind sets the dtype: bool, int64,
    the default dtype, or its complex form.

    `data` is a number, nested sequences, a NumPy array or a tensor. An array or a tensor
    keeps its dtype.
    """
@overload
def tensor_split(input: Tensor, indices_or_sections: Tensor, dim: builtins.int = 0) -> tuple[Tensor, ...]:
    """Splits the axis `dim` into exactly that many views, whose lengths differ by at most 1.

    With a list of indices, it gives the slices before, between and after them.
    """
@overload
def tensor_split(input: Tensor, sections: builtins.int, dim: builtins.int = 0) -> tuple[Tensor, ...]: ...
@overload
def tensor_split(input: Tensor, indices: Sequence[builtins.int], dim: builtins.int = 0) -> tuple[Tensor, ...]: ...
@overload
def tensordot(a: Tensor, b: Tensor, dims: builtins.int = 2) -> Tensor:
    """Contracts each listed axis of `a` with the axis of `b` at the same place in the second
    list. The other axes of `a` come first in the result, and then those of `b`.

    With a number, it contracts the last `dims` axes of `a` with the first `dims` axes of
    `b`.
    """
@overload
def tensordot(a: Tensor, b: Tensor, dims: Sequence[builtins.int | Sequence[builtins.int]]) -> Tensor: ...
def tile(input: Tensor, *dims: builtins.int | Sequence[builtins.int]) -> Tensor:
    """A copy that repeats the whole tensor along its last axes, as often as `dims` says for
    each.
    """
def topk(input: Tensor, k: builtins.int, dim: builtins.int = -1, largest: builtins.bool = True, sorted: builtins.bool = True) -> return_types.ValuesAndIndices:
    """The `k` largest values along `dim`, in descending order, and their int64 indices.

    - `largest`: If false, take the smallest values, in ascending order.
    """
def trace(input: Tensor) -> Tensor:
    """The sum of a matrix's main diagonal."""
def transpose(input: Tensor, dim0: builtins.int, dim1: builtins.int) -> Tensor:
    """A view with the axes `dim0` and `dim1` swapped."""
@overload
def trapezoid(y: Tensor, x: Tensor | _Number, *, dim: builtins.int = -1) -> Tensor:
    """The integral of samples by the trapezoid rule. `x` is their spacing as a number or a
    scalar, or their coordinates: a vector along `dim`, or a tensor that broadcasts with
    `y`.
    """
@overload
def trapezoid(y: Tensor, *, dx: Tensor | _Number = 1, dim: builtins.int = -1) -> Tensor: ...
@overload
def trapz(y: Tensor, x: Tensor | _Number, *, dim: builtins.int = -1) -> Tensor:
    """Another name for `trapezoid`, the trapezoid rule."""
@overload
def trapz(y: Tensor, *, dx: Tensor | _Number = 1, dim: builtins.int = -1) -> Tensor: ...
def tril(input: Tensor, diagonal: builtins.int = 0) -> Tensor:
    """The lower triangle of the last two axes, with zeros above it. A positive `diagonal`
    keeps that many more diagonals, and a negative value fewer.
    """
def tril_indices(row: builtins.int, col: builtins.int, offset: builtins.int = 0, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """The int64 rows and columns (2, count) of the elements that `tril` keeps, in row-major
    order.
    """
def triu(input: Tensor, diagonal: builtins.int = 0) -> Tensor:
    """The upper triangle of the last two axes, with zeros below it. A positive `diagonal`
    keeps that many fewer diagonals, and a negative value more.
    """
def triu_indices(row: builtins.int, col: builtins.int, offset: builtins.int = 0, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """The int64 rows and columns (2, count) of the elements that `triu` keeps, in row-major
    order.
    """
def trunc(input: Tensor) -> Tensor:
    """Rounds each element toward zero, to a whole number."""
def unbind(input: Tensor, dim: builtins.int = 0) -> tuple[Tensor, ...]:
    """A view of each slice along `dim`, without that axis."""
def unflatten(input: Tensor, dim: builtins.int, sizes: builtins.int | Sequence[builtins.int]) -> Tensor:
    """A view that splits the axis `dim` into several, of which one size may be -1."""
def unique(input: Tensor, sorted: builtins.bool = True, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, dim: builtins.int | None = None) -> Any:
    """The distinct elements in ascending order, or the distinct slices along `dim`.

    The inverse indices and the counts follow in a tuple, if they are asked for.
    """
def unique_consecutive(input: Tensor, return_inverse: builtins.bool = False, return_counts: builtins.bool = False, dim: builtins.int | None = None) -> Any:
    """One element or slice from each run of equal neighbours.

    The inverse indices and the counts follow in a tuple, if they are asked for.
    """
def unsqueeze(input: Tensor, dim: builtins.int) -> Tensor:
    """A view with a new axis of size 1 at the position `dim`."""
@overload
def var(input: Tensor, unbiased: builtins.bool) -> Tensor:
    """The variance over the axes `dim`, by default all, with the divisor n - 1 unless
    `correction` says otherwise. It is accurate however large the mean. Equal elements give
    exactly zero.

    - `correction`: The divisor is the count less this, which is 1 by default.
    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def var(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> Tensor: ...
@overload
def var(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> Tensor: ...
@overload
def var_mean(input: Tensor, unbiased: builtins.bool) -> tuple[Tensor, Tensor]:
    """The variance and the mean over the axes `dim`, as `var` and `mean` give them.

    - `correction`: The divisor is the count less this, which is 1 by default.
    - `keepdim`: Keep each reduced axis, with size 1.
    """
@overload
def var_mean(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None, *, correction: builtins.float | None = None, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
@overload
def var_mean(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None, unbiased: builtins.bool = True, keepdim: builtins.bool = False) -> tuple[Tensor, Tensor]: ...
def view_as_complex(input: Tensor) -> Tensor:
    """A complex view of float32 or float64 pairs (..., 2), each of which lies at an even
    offset.
    """
def view_as_real(input: Tensor) -> Tensor:
    """A view (..., 2) of the real and imaginary parts of a complex tensor."""
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins along axis 0, after `atleast_2d`."""
@overload
def where(condition: Tensor) -> tuple[Tensor, ...]:
    """Takes `input` where the bool `condition` is true, and `other` elsewhere. All three
    broadcast.

    With the condition alone, it gives an index tensor for each axis of the true elements.
    """
@overload
def where(condition: Tensor, input: Tensor | _Number, other: Tensor | _Number) -> Tensor: ...
def xlogy(input: Tensor | _Number, other: Tensor | _Number) -> Tensor:
    """Computes `input * log(other)`, and zero where `input` is zero and `other` is not NaN."""
def zeros(*size: builtins.int | Sequence[builtins.int], dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A new tensor of zeros, in the default dtype unless `dtype` is given."""
def zeros_like(input: Tensor, *, memory_format: _types.memory_format | None = None, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False, pin_memory: Any = False) -> Tensor:
    """A contiguous tensor of zeros, with the shape, dtype and device of `input`."""
