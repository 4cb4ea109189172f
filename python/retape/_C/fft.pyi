# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def fft(input: Tensor, n: builtins.int | None = None, dim: builtins.int = -1, norm: str | None = None) -> Tensor:
    """The discrete Fourier transform along one axis: `X[k] = Σ input[j] exp(-2πi jk / n)`.

    - `n`: The length of the signal. The input is cut or padded to fit.
    - `norm`: Which direction divides by n. With ortho, both divide by its root.
    """
def fft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = (-2,-1), norm: str | None = None) -> Tensor:
    """Applies `fft` along two axes, by default the last two.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
def fftfreq(n: builtins.int, d: builtins.float = 1.0, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """The frequency of each term of `fft`, for n samples that lie `d` apart."""
def fftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, norm: str | None = None) -> Tensor:
    """Applies `fft` along several axes, by default all.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
def fftshift(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None) -> Tensor:
    """Rolls the frequency zero to the middle of the axes, which by default are all."""
def ifft(input: Tensor, n: builtins.int | None = None, dim: builtins.int = -1, norm: str | None = None) -> Tensor:
    """The inverse of `fft`: the complex signal of a spectrum, by default divided by n.

    - `n`: The length of the signal. The input is cut or padded to fit.
    - `norm`: Which direction divides by n. With ortho, both divide by its root.
    """
def ifft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = (-2,-1), norm: str | None = None) -> Tensor:
    """The inverse of `fft2`, by default along the last two axes.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
def ifftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, norm: str | None = None) -> Tensor:
    """The inverse of `fftn`: applies `ifft` along several axes, by default all.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
def ifftshift(input: Tensor, dim: builtins.int | Sequence[builtins.int] | None = None) -> Tensor:
    """The inverse of `fftshift`: rolls the frequency zero from the middle back to the start."""
def irfft(input: Tensor, n: builtins.int | None = None, dim: builtins.int = -1, norm: str | None = None) -> Tensor:
    """The inverse of `rfft`: a real signal, of even length unless `n` says otherwise.

    - `n`: The length of the signal. The input is cut or padded to fit.
    - `norm`: Which direction divides by n. With ortho, both divide by its root.
    """
def irfft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = (-2,-1), norm: str | None = None) -> Tensor:
    """The inverse of `rfft2`: a real image, whose last size is even unless `s` says otherwise.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
def irfftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, norm: str | None = None) -> Tensor:
    """The inverse of `rfftn`: a real signal, whose last size is even unless `s` says
    otherwise.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
def rfft(input: Tensor, n: builtins.int | None = None, dim: builtins.int = -1, norm: str | None = None) -> Tensor:
    """The first n / 2 + 1 terms of a real signal's `fft`. The other terms are their
    conjugates.

    - `n`: The length of the signal. The input is cut or padded to fit.
    - `norm`: Which direction divides by n. With ortho, both divide by its root.
    """
def rfft2(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = (-2,-1), norm: str | None = None) -> Tensor:
    """The `rfftn` of a real image, by default along the last two axes.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
def rfftfreq(n: builtins.int, d: builtins.float = 1.0, *, dtype: _types.dtype | None = None, device: _types.device | str | None = None, requires_grad: builtins.bool = False) -> Tensor:
    """The n / 2 + 1 frequencies of the terms of `rfft`, for n samples that lie `d` apart."""
def rfftn(input: Tensor, s: builtins.int | Sequence[builtins.int] | None = None, dim: builtins.int | Sequence[builtins.int] | None = None, norm: str | None = None) -> Tensor:
    """Applies `rfft` along the last of several axes, and `fft` along the others.

    - `s`: The length on each axis. -1 keeps that of the input.
    - `dim`: By default the last two for a 2-D transform. Otherwise the last, as many as `s`
      has, or all.
    """
