# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types
from retape._C import Generator, Tensor, _Number

def Adam(engine: Any, params: Sequence[Tensor], lr: builtins.float, betas: tuple[builtins.float, builtins.float], eps: builtins.float, weight_decay: builtins.float, amsgrad: builtins.bool, maximize: builtins.bool, decoupled_weight_decay: builtins.bool) -> Any: ...
def SGD(engine: Any, params: Sequence[Tensor], lr: builtins.float, momentum: builtins.float, dampening: builtins.float, weight_decay: builtins.float, nesterov: builtins.bool, maximize: builtins.bool) -> Any: ...
