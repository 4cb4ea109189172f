"""Attention with several heads, and the encoder that is made of it."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from retape import _types, errors
from retape._C import Tensor, functional, init, internal
from retape._C.functions import empty
from retape.nn._containers import ModuleList
from retape.nn._layers import Dropout, Linear
from retape.nn._module import Module
from retape.nn._normalization import LayerNorm
from retape.nn.parameter import Parameter

__all__ = ["MultiheadAttention", "TransformerEncoder", "TransformerEncoderLayer"]

_OWN_PARAMETERS = (
    *("in_proj_weight", "q_proj_weight", "k_proj_weight", "v_proj_weight"),
    *("in_proj_bias", "bias_k", "bias_v"),
)


class MultiheadAttention(Module):
    """Projects query, key and value, attends in each head, and projects the joined heads.

    Sequences are (length, batch, width), or with `batch_first` (batch, length, width), or a single
    one (length, width). `add_bias_kv` appends a learned key and value, and `add_zero_attn` zeros.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__()
        internal.check_heads(embed_dim, num_heads)
        self.embed_dim = embed_dim
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.num_heads = num_heads
        self.head_dim = embed_dim // num_heads
        self.dropout = dropout
        self.add_zero_attn = add_zero_attn
        self.batch_first = batch_first

        def parameter(fill: Callable[[Tensor], Tensor], *shape: int) -> Parameter:
            return Parameter(fill(empty(shape, dtype=dtype, device=device)))

        for name in _OWN_PARAMETERS:
            self.register_parameter(name, None)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        if self.kdim == self.vdim == embed_dim:
            self.in_proj_weight = parameter(init.xavier_uniform_, 3 * embed_dim, embed_dim)
        else:
            self.q_proj_weight = parameter(init.xavier_uniform_, embed_dim, embed_dim)
            self.k_proj_weight = parameter(init.xavier_uniform_, embed_dim, self.kdim)
            self.v_proj_weight = parameter(init.xavier_uniform_, embed_dim, self.vdim)
        if self.out_proj.bias is not None:
            self.in_proj_bias = parameter(init.zeros_, 3 * embed_dim)
            init.zeros_(self.out_proj.bias)
        if add_bias_kv:
            self.bias_k = parameter(init.xavier_normal_, 1, 1, embed_dim)
            self.bias_v = parameter(init.xavier_normal_, 1, 1, embed_dim)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output and the weights, for L queries and S keys. It is faster without the weights.

        `key_padding_mask` is (batch, S), and `attn_mask` (L, S) or (batch * num_heads, L, S). A
        bool mask is true where a key is hidden, and a floating mask is added to the scores.
        `is_causal` promises that `attn_mask` hides the future.
        """
        own = [getattr(self, name) for name in _OWN_PARAMETERS]
        parameters = (*own, self.out_proj.weight, self.out_proj.bias)
        dropout = self.dropout if self.training else 0.0
        heads = (parameters, self.num_heads, dropout, self.add_zero_attn, self.batch_first)
        call = (key_padding_mask, need_weights, attn_mask, average_attn_weights, is_causal)
        result: Any = internal.multi_head_attention(query, key, value, *heads, *call)
        return result  # type: ignore[no-any-return]


class _Block(Module):
    """Attentions and then a perceptron, each on a residual branch with a layer norm."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Tensor], Tensor] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__()
        if isinstance(activation, str):
            if activation not in ("relu", "gelu"):
                raise errors.ValueError(
                    f"{type(self).__name__}: the activation {activation!r} must be 'relu', "
                    "'gelu' or a function"
                )
            activation = functional.relu if activation == "relu" else functional.gelu
        for name in self._attentions:
            attention = MultiheadAttention(
                d_model, nhead, dropout, bias, batch_first=batch_first, device=device, dtype=dtype
            )
            self.add_module(name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, bias, device, dtype)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, device, dtype)
        self.norm_first = norm_first
        branches = range(1, len(self._attentions) + 2)
        for number in branches:
            norm = LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
            self.add_module(f"norm{number}", norm)
        for number in branches:
            self.add_module(f"dropout{number}", Dropout(dropout))
        self.activation = activation

    def _retape_perceptron(self, x: Tensor) -> Any:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))

    def _retape_residuals(self, x: Tensor, *branches: tuple[Callable[..., Any], Module]) -> Tensor:
        for branch, norm in branches:
            x = x + branch(norm(x)) if self.norm_first else norm(x + branch(x))
        return x


class TransformerEncoderLayer(_Block):
    """Self-attention and then a perceptron, each on a residual branch with a layer norm.

    With `norm_first` it normalises before each branch, and otherwise after the sum.
    """

    _attentions = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        """Encodes `src`, and keeps its shape. The masks are those of `MultiheadAttention`."""

        def attend(x: Tensor) -> Any:
            masks = {"attn_mask": src_mask, "key_padding_mask": src_key_padding_mask}
            mixed = self.self_attn(x, x, x, need_weights=False, is_causal=is_causal, **masks)[0]
            return self.dropout1(mixed)

        def feed(x: Tensor) -> Any:
            return self.dropout2(self._retape_perceptron(x))

        return self._retape_residuals(src, (attend, self.norm1), (feed, self.norm2))


class TransformerEncoder(Module):
    """`num_layers` copies of a layer, and then `norm` if there is one."""

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = ModuleList(deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers = num_layers
        self.norm = norm

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        """Passes `src` through each layer. The masks are those of `MultiheadAttention`."""
        masks = {"src_mask": mask, "src_key_padding_mask": src_key_padding_mask}
        for layer in self.layers:
            src = layer(src, is_causal=bool(is_causal), **masks)
        return src if self.norm is None else self.norm(src)
