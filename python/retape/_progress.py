"""Where `fit` shows how far it is."""

import importlib
import importlib.util
import sys
from typing import Any


class Progress:
    """Lines of text, and below them a bar if someone is watching and tqdm is installed."""

    def __init__(self) -> None:
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        # A notebook shows standard error in red.
        self._stream = sys.stdout if in_notebook else sys.stderr
        is_watched = in_notebook or self._stream.isatty()
        self._has_bar = is_watched and importlib.util.find_spec("tqdm") is not None
        self._bar: Any = None

    def show(self, label: str, done: int, total: int, status: str) -> None:
        if not self._has_bar:
            return
        if self._bar is None:
            self._bar = importlib.import_module("tqdm").tqdm(
                desc=label,
                total=total if total >= 0 else None,
                initial=done,
                unit="batch",
                file=self._stream,
                leave=False,
                dynamic_ncols=self._stream.isatty(),
            )
        self._bar.n = done
        self._bar.set_postfix_str(status)

    def log(self, line: str) -> None:
        self.close()
        print(line, file=self._stream, flush=True)

    def close(self) -> None:
        """Erases the bar."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
