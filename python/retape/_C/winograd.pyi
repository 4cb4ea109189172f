# Written by python/tools/write_stubs.py.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"

import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import NDArray

from retape import _types, return_types, sparse
from retape._C import Generator, Tensor, _Number

def filter_transform(w: Tensor, m: builtins.int) -> Tensor:
    """Computes G g Gᵀ of each filter g, for tiles of `m` outputs: (F, r, r, C) gives (α, α, C,
    F), where α = m + r - 1.
    """
def input_transform(x: Tensor, m: builtins.int, r: builtins.int | Sequence[builtins.int] | None) -> Tensor:
    """Computes Bᵀ d B of each tile d: a padded input (N, H, W, C) gives (α, α, tiles down,
    tiles across, N, C), where α = m + r - 1. Zeros complete the last tiles.
    """
def output_transform(y: Tensor, m: builtins.int, r: builtins.int | Sequence[builtins.int] | None, size: builtins.int | Sequence[builtins.int] | None) -> Tensor:
    """Computes Aᵀ y A of each tile y, and joins the tiles: (α, α, tiles down, tiles across, N,
    F) gives (N, size..., F), where α = m + r - 1.
    """
