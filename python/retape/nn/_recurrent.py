"""Recurrent layers, which run through a sequence, and their cells, which take one step."""

import math
from typing import Any, TypeVar, cast

from retape import _types, errors
from retape._C import Tensor, init, internal
from retape._C.functions import empty
from retape.nn._module import Module
from retape.nn.parameter import Parameter
from retape.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_Sequences = TypeVar("_Sequences", Tensor, PackedSequence)

_GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}
_NAMES = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class _Recurrent(Module):
    def __init__(self, mode: str, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias

    def _add_weights(self, suffix: str, inputs: int, **placement: Any) -> None:
        rows = _GATES[self.mode] * self.hidden_size
        shapes = ((rows, inputs), (rows, self.hidden_size), (rows,), (rows,))
        for name, shape in zip(_NAMES, shapes, strict=True):
            exists = self.bias or name.startswith("weight")
            parameter = Parameter(empty(shape, **placement)) if exists else None
            self.register_parameter(name + suffix, parameter)

    def reset_parameters(self) -> None:
        """Draws everything uniformly within 1 / sqrt(hidden_size)."""
        bound = 1 / math.sqrt(max(self.hidden_size, 1))
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _describe(self, **defaults: object) -> str:
        settings = {name: getattr(self, name) for name in defaults}
        changed = [f"{name}={value}" for name, value in settings.items() if value != defaults[name]]
        return ", ".join([str(self.input_size), str(self.hidden_size), *changed])


def _elman_mode(layer: Module, nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise errors.ValueError(
            f"{type(layer).__name__}: nonlinearity must be 'tanh' or 'relu', not {nonlinearity!r}"
        )
    return f"RNN_{nonlinearity.upper()}"


def _pair(layer: Module, state: object) -> tuple[Tensor | None, Tensor | None]:
    if state is None:
        return None, None
    if not isinstance(state, tuple | list) or len(state) != 2:
        raise TypeError(f"{type(layer).__name__}: the state must be a pair (h, c)")
    return state[0], state[1]


class RNNBase(_Recurrent):
    """What RNN, GRU and LSTM share.

    A layer takes (steps, batch, input_size), or with `batch_first` (batch, steps, input_size), or
    one sequence (steps, input_size), or a PackedSequence. It returns the last layer's h at each
    step, and the last state. States are (num_layers * directions, batch, hidden_size), and start as
    zeros unless given. `dropout` goes between the layers.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        internal.check_recurrent_layers(mode, input_size, hidden_size, num_layers, dropout)
        if proj_size != 0:
            raise errors.ValueError(f"{type(self).__name__}: proj_size is not supported")
        super().__init__(mode, input_size, hidden_size, bias)
        self.num_layers = num_layers
        self.batch_first = batch_first
        self.dropout = float(dropout)
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        directions = ("", "_reverse") if bidirectional else ("",)
        self._suffixes = [f"_l{layer}{way}" for layer in range(num_layers) for way in directions]
        for index, suffix in enumerate(self._suffixes):
            inputs = input_size if index < len(directions) else len(directions) * hidden_size
            self._add_weights(suffix, inputs, dtype=dtype, device=device)
        self.reset_parameters()

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The parameters of each direction of each layer."""
        names = _NAMES if self.bias else _NAMES[:2]
        return [[getattr(self, name + suffix) for name in names] for suffix in self._suffixes]

    def flatten_parameters(self) -> None:
        """Does nothing: the kernels take the weights where they lie."""

    def _run(self, input: _Sequences, h: Tensor | None, c: Tensor | None) -> tuple[Any, ...]:
        weights = [getattr(self, name + suffix) for suffix in self._suffixes for name in _NAMES]
        dropout = self.dropout if self.training else 0.0
        rest = h, c, weights, dropout, self.bidirectional, self.batch_first
        if not isinstance(input, PackedSequence):
            return internal.recurrent_layers(self.mode, input, *rest)
        data, *last = internal.packed_layers(self.mode, input, *rest)
        return input._replace(data=cast(Tensor, data)), *last

    def extra_repr(self) -> str:
        return self._describe(
            num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False
        )


class RNN(RNNBase):
    """Elman's recurrent layers: `h = nonlinearity(x W_ih^T + b_ih + h' W_hh^T + b_hh)`.

    h' is the state of the step before. See `RNNBase` for the shapes.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        settings = (num_layers, bias, batch_first, dropout, bidirectional, 0, device, dtype)
        super().__init__(_elman_mode(self, nonlinearity), input_size, hidden_size, *settings)
        self.nonlinearity = nonlinearity

    def forward(self, input: _Sequences, hx: Tensor | None = None) -> tuple[_Sequences, Tensor]:
        """Returns the last layer's h at each step, and each layer's last h. `hx` is the first."""
        output, h, _ = self._run(input, hx, None)
        return output, h


class GRU(RNNBase):
    """Layers of gated recurrent units: `h = (1 - z) n + z h'`, where h' is the state before.

    The weights hold the gates in the order r, z, n. See `RNNBase` for the shapes.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        settings = (num_layers, bias, batch_first, dropout, bidirectional, 0, device, dtype)
        super().__init__("GRU", input_size, hidden_size, *settings)

    def forward(self, input: _Sequences, hx: Tensor | None = None) -> tuple[_Sequences, Tensor]:
        """Returns the last layer's h at each step, and each layer's last h. `hx` is the first."""
        output, h, _ = self._run(input, hx, None)
        return output, h


class LSTM(RNNBase):
    """Layers of long short-term memory: `c = f c' + i g` and `h = o tanh(c)`.

    The weights hold the gates in the order i, f, g, o. The state is the pair (h, c), and c' is the
    c of the step before. See `RNNBase` for the shapes. `proj_size` isn't supported, and must be 0.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        settings = (num_layers, bias, batch_first, dropout, bidirectional, proj_size, device, dtype)
        super().__init__("LSTM", input_size, hidden_size, *settings)

    def forward(
        self, input: _Sequences, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[_Sequences, tuple[Tensor, Tensor]]:
        """Returns the last layer's h at each step, and the last (h, c). `hx` is the first pair."""
        output, h, c = self._run(input, *_pair(self, hx))
        return output, (h, c)


class RNNCellBase(_Recurrent):
    """What the cells share. Each takes (batch, input_size), or (input_size), to the next state."""

    weight_ih: Parameter
    weight_hh: Parameter
    bias_ih: Parameter | None
    bias_hh: Parameter | None

    def _build(self, **placement: Any) -> None:
        self._add_weights("", self.input_size, **placement)
        self.reset_parameters()

    def _run(self, input: Tensor, h: Tensor | None, c: Tensor | None) -> tuple[Any, ...]:
        return internal.recurrent_cell(
            self.mode, input, h, c, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        )

    def extra_repr(self) -> str:
        return self._describe(bias=True)


class RNNCell(RNNCellBase):
    """One step of an `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__(_elman_mode(self, nonlinearity), input_size, hidden_size, bias)
        self.nonlinearity = nonlinearity
        self._build(dtype=dtype, device=device)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        """The next state, from the input and the state `hx`, which by default is zeros."""
        h: Tensor = self._run(input, hx, None)[0]
        return h

    def extra_repr(self) -> str:
        return self._describe(bias=True, nonlinearity="tanh")


class GRUCell(RNNCellBase):
    """One step of a `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__("GRU", input_size, hidden_size, bias)
        self._build(dtype=dtype, device=device)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        """The next state, from the input and the state `hx`, which by default is zeros."""
        h: Tensor = self._run(input, hx, None)[0]
        return h


class LSTMCell(RNNCellBase):
    """One step of an `LSTM`, from one pair (h, c) to the next."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: _types.device | str | None = None,
        dtype: _types.dtype | None = None,
    ) -> None:
        super().__init__("LSTM", input_size, hidden_size, bias)
        self._build(dtype=dtype, device=device)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The next pair (h, c), from the input and the pair `hx`, which by default is zeros."""
        h, c = self._run(input, *_pair(self, hx))
        return h, c
