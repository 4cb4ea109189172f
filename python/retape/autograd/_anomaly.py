"""Finding the op that makes the first NaN."""

from retape._C import internal
from retape._C.functions import is_anomaly_enabled

__all__ = ["detect_anomaly", "set_detect_anomaly"]


class set_detect_anomaly:
    """Turns `detect_anomaly` on or off for this thread: at once, or for a `with` block."""

    def __init__(self, mode: bool) -> None:
        self._before = is_anomaly_enabled()
        internal.set_detect_anomaly(mode)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        internal.set_detect_anomaly(self._before)


class detect_anomaly:
    """In its block, the first op that gives a NaN, forward or backward, raises an AutogradError.

    The message names the op and the line that called it. Compiled functions run eagerly.
    """

    def __enter__(self) -> None:
        self._mode = set_detect_anomaly(True)

    def __exit__(self, *exception: object) -> None:
        self._mode.__exit__()
