"""Layers that normalise each sample by itself."""

from collections.abc import Sequence

from retape import _types
from retape._C import Tensor, init
from retape._C.functional import cosine_similarity, layer_norm, pairwise_distance, rms_norm
from retape._C.functions import ones, zeros_like
from retape.nn._module import Module
from retape.nn.parameter import Parameter

__all__ = ["CosineSimilarity", "LayerNorm", "PairwiseDistance", "RMSNorm"]


class _Norm(Module):
    weight: Parameter | None
    eps: float | None

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__()
        sizes = normalized_shape if isinstance(normalized_shape, Sequence) else [normalized_shape]
        self.normalized_shape = tuple(sizes)
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self.register_parameter("weight", None)
        if elementwise_affine:
            self.weight = Parameter(ones(self.normalized_shape, dtype=dtype, device=device))

    def reset_parameters(self) -> None:
        """Sets the weight to ones, if there is a weight."""
        if self.weight is not None:
            init.ones_(self.weight)

    def extra_repr(self) -> str:
        affine = f"elementwise_affine={self.elementwise_affine}"
        return f"{self.normalized_shape}, eps={self.eps}, {affine}"


class RMSNorm(_Norm):
    """Applies `input / sqrt(mean(input^2) + eps) * weight` over the last axes."""

    def forward(self, x: Tensor) -> Tensor:
        return rms_norm(x, self.normalized_shape, self.weight, self.eps)


class LayerNorm(_Norm):
    """Applies `(input - mean) / sqrt(variance + eps) * weight + bias` over the last axes."""

    bias: Parameter | None
    eps: float

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, device, dtype)
        self.register_parameter("bias", None)
        if bias and self.weight is not None:
            self.bias = Parameter(zeros_like(self.weight))

    def reset_parameters(self) -> None:
        """Sets the weight to ones and the bias to zeros."""
        super().reset_parameters()
        if self.bias is not None:
            init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class CosineSimilarity(Module):
    """The dot product along `dim`, divided by both norms, each at least `eps`."""

    def __init__(self, dim: int = 1, eps: float = 1e-8) -> None:
        super().__init__()
        self.dim = dim
        self.eps = eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return cosine_similarity(x1, x2, self.dim, self.eps)


class PairwiseDistance(Module):
    """The p-norm of x1 - x2 + eps along the last axis."""

    def __init__(self, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> None:
        super().__init__()
        self.norm = p
        self.eps = eps
        self.keepdim = keepdim

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return pairwise_distance(x1, x2, self.norm, self.eps, self.keepdim)
