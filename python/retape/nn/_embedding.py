"""The layers that turn integers into vectors."""

from retape import _types, errors
from retape._C import Tensor, init
from retape._C.functional import embedding, embedding_bag
from retape._C.functions import empty
from retape.nn._module import Module
from retape.nn.parameter import Parameter

__all__ = ["Embedding", "EmbeddingBag"]


def _shape_of(embeddings: Tensor) -> tuple[int, int]:
    if embeddings.ndim != 2:
        raise errors.ShapeError(f"from_pretrained: {tuple(embeddings.shape)} is not a matrix")
    return embeddings.size(0), embeddings.size(1)


class _Table(Module):
    weight: Parameter

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise errors.IndexError(
                f"{name}: padding_idx {padding_idx} is out of range for {num_embeddings} rows"
            )
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse
        shape = (num_embeddings, embedding_dim)
        if _weight is None:
            self.weight = Parameter(empty(shape, dtype=dtype, device=device), not _freeze)
            self.reset_parameters()
        elif _weight.shape == shape:
            self.weight = Parameter(_weight, not _freeze)
        else:
            raise errors.ShapeError(f"{name}: the weight is {tuple(_weight.shape)}, not {shape}")

    def reset_parameters(self) -> None:
        """Draws the weight from the standard normal distribution, and zeroes the padding row."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight.detach()[self.padding_idx])

    def extra_repr(self) -> str:
        defaults = {
            "padding_idx": None,
            "max_norm": None,
            "norm_type": 2,
            "scale_grad_by_freq": False,
            "sparse": False,
        }
        changed = [f"{k}={getattr(self, k)}" for k, v in defaults.items() if getattr(self, k) != v]
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *changed])


class Embedding(_Table):
    """The rows of `weight` that the input names. The row `padding_idx` gets no gradient.

    With `max_norm`, a row that is looked up is first scaled, in place, to at most that norm. With
    `sparse`, its gradient is never all zero, so that SparseAdam knows it was looked up.
    """

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> "Embedding":
        """A layer whose weight shares the data of the matrix `embeddings`."""
        settings = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        rows, width = _shape_of(embeddings)
        return cls(rows, width, *settings, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Tensor:
        settings = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        return embedding(input, self.weight, self.padding_idx, *settings)


class EmbeddingBag(_Table):
    """The "sum", "mean" or "max" of the embeddings in each bag.

    The bags are the rows of a matrix of indices, or the stretches of a vector from each offset on.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        settings = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
        super().__init__(num_embeddings, embedding_dim, *settings, _weight, False, device, dtype)
        self.mode = mode
        self.include_last_offset = include_last_offset

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> "EmbeddingBag":
        """A layer whose weight shares the data of the matrix `embeddings`."""
        settings = max_norm, norm_type, scale_grad_by_freq, mode, sparse
        rows, width = _shape_of(embeddings)
        layer = cls(rows, width, *settings, embeddings, include_last_offset, padding_idx)
        layer.weight.requires_grad_(not freeze)
        return layer

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        """Reduces each row of a matrix of indices, or each part of a vector from an offset on."""
        settings = self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse
        bags = per_sample_weights, self.include_last_offset, self.padding_idx
        return embedding_bag(input, self.weight, offsets, *settings, *bags)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, mode={self.mode!r}"
