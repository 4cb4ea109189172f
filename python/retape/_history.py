"""What `fit` returns."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

__all__ = ["History"]


@dataclass(repr=False)
class History(Mapping[str, list[float]]):
    """The result of `fit`: a mapping from names to a value for each epoch.

    The names are "loss" and those of the metrics, the same with `val_` in front, and "lr": the rate
    of the first group at the epoch's start.
    """

    series: dict[str, list[float]]
    batch_losses: list[float]
    #: The position in those series of the lowest watched loss, or -1 if they are empty.
    best_epoch: int
    stopped_early: bool

    def __getitem__(self, name: str) -> list[float]:
        return self.series[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.series)

    def __len__(self) -> int:
        return len(self.series)

    def __repr__(self) -> str:
        latest = "".join(f", {name}={values[-1]:.4g}" for name, values in self.items() if values)
        return f"History(epochs={len(self['loss'])}{latest})"

    def plot(self) -> Any:
        """Draws the loss and each metric with matplotlib, and returns the figure.

        A notebook shows it. In a script, call its `savefig`, or `matplotlib.pyplot.show()`.
        """
        pyplot = importlib.import_module("matplotlib.pyplot")
        metrics = [name for name in self if name not in ("loss", "lr") and name[:4] != "val_"]
        names = ["loss", *metrics]
        figure, axes = pyplot.subplots(
            1, len(names), figsize=(4.8 * len(names), 3.4), layout="constrained", squeeze=False
        )
        self._draw_batches(axes[0, 0])
        for name, panel in zip(names, axes[0], strict=True):
            self._draw_epochs(panel, name)
        # A notebook would show an open figure once more, beside the one that is returned.
        if "inline" in pyplot.get_backend():
            pyplot.close(figure)
        return figure

    def _draw_batches(self, panel: Any) -> None:
        count, epochs = len(self.batch_losses), len(self["loss"])
        if count > epochs:
            places = [(batch + 1) * epochs / count for batch in range(count)]
            panel.plot(places, self.batch_losses, "C0", alpha=0.2, linewidth=0.7, label="batches")
        if count and 0 < 30 * min(self["loss"]) < max(self.batch_losses):
            panel.set_yscale("log")

    def _draw_epochs(self, panel: Any, name: str) -> None:
        epochs = range(1, len(self[name]) + 1)
        marker = "." if len(epochs) <= 50 else ""
        panel.plot(epochs, self[name], f"C0{marker}-", label="training")
        if f"val_{name}" in self:
            panel.plot(epochs, self[f"val_{name}"], f"C1{marker}-", label="validation")
        if self.stopped_early:
            panel.axvline(self.best_epoch + 1, color="gray", linestyle=":", label="best epoch")
        panel.set_title(name, parse_math=False)
        panel.set_xlabel("epoch")
        panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False, loc="best")
