"""From a sampler's indices to a batch."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from retape import _types
from retape._C import Tensor, functions
from retape.utils.data.dataset import Subset, TensorDataset, examples_of


@dataclass
class _Groups(Iterator[list[Any]]):
    """Groups a stream's examples. It survives an error, and doesn't read on after the end."""

    examples: Iterator[Any]
    size: int
    drop_last: bool

    def __next__(self) -> list[Any]:
        group = list(itertools.islice(self.examples, self.size))
        if len(group) < self.size:
            self.examples = iter(())
            if self.drop_last or not group:
                raise StopIteration
        return group


@dataclass
class Fetcher:
    """Makes a batch from its indices. This is all that a worker needs of its loader."""

    dataset: Any
    collate: Callable[[Any], Any]
    #: For a map-style dataset, only whether it is None matters.
    batch_size: int | None
    drop_last: bool

    def __call__(self, key: Any) -> Any:
        """`key` is a batch's indices, or without batching one index."""
        try:
            is_single = self.batch_size is None
            return self.collate(self.dataset[key] if is_single else examples_of(self.dataset, key))
        except StopIteration as error:
            raise RuntimeError("DataLoader: the dataset raised StopIteration") from error

    def groups_of_stream(self) -> Iterator[Any]:
        """What is still to be collated."""
        examples: Iterator[Any] = iter(self.dataset)
        if self.batch_size is None:
            return examples
        return _Groups(examples, self.batch_size, self.drop_last)


@dataclass
class Table:
    """A dataset whose examples are rows of tensors, so that a batch takes one op for each."""

    source: TensorDataset
    #: The row of each example.
    rows: Tensor

    @staticmethod
    def of(dataset: Any) -> "Table | None":
        """None unless the dataset is that simple, and overrides nothing."""
        getter, batch_getter = (
            getattr(getattr(dataset, name, None), "__func__", None)
            for name in ("__getitem__", "__getitems__")
        )
        if getter is TensorDataset.__getitem__ and not hasattr(dataset, "__getitems__"):
            return Table(dataset, functions.arange(TensorDataset.__len__(dataset)))
        is_subset = getter is Subset.__getitem__ and batch_getter is Subset.__getitems__
        if is_subset and (whole := Table.of(dataset.dataset)):
            return Table(whole.source, whole.rows_of(dataset.indices))
        return None

    def rows_of(self, indices: Any) -> Tensor:
        """The rows of the tensors that these indices of the data set stand for."""
        return self.rows[functions.as_tensor(indices, dtype=_types.int64)]

    def gather(self, rows: Tensor) -> list[Tensor]:
        """Those rows of each tensor."""
        return [tensor.index_select(0, rows.to(tensor.device)) for tensor in self.source.tensors]
