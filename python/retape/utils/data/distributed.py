"""Dividing the examples of a dataset among the ranks."""

from collections.abc import Iterator, Sized

from retape import distributed
from retape._C import Tensor
from retape._C import distributed as _native
from retape.utils.data.sampler import Sampler, batch_count, integers_in

__all__ = ["DistributedSampler"]


class DistributedSampler(Sampler[int]):
    """One rank's share of a dataset. The order changes only with `set_epoch`, which `fit` calls.

    All ranks get equally many examples: the first are repeated for that, or with `drop_last` the
    last are left out. `seed` must be the same on all ranks.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        self.num_replicas = distributed.get_world_size() if num_replicas is None else num_replicas
        self.rank = distributed.get_rank() if rank is None else rank
        self.dataset, self.shuffle, self.seed, self.drop_last = dataset, shuffle, seed, drop_last
        self.epoch = 0
        self._share(0)  # Wrong arguments raise now.

    def _share(self, examples: int) -> Tensor:
        seed = self.seed + self.epoch
        return _native.share(
            examples, self.num_replicas, self.rank, self.shuffle, seed, self.drop_last
        )

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch, from which the next pass's order follows. Call it before each pass."""
        self.epoch = epoch

    def _whole_order(self) -> Tensor:
        return self._share(len(self.dataset))

    def __iter__(self) -> Iterator[int]:
        return integers_in(self._whole_order())

    def __len__(self) -> int:
        return batch_count(len(self.dataset), self.num_replicas, self.drop_last)
