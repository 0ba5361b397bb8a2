"""Samplers of lists of indices."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle.devices import ranks
from paddle.devices.symbolic import ceildiv

from ..batch import chunks
from .checks import count, require
from .dataset import IterableDataset
from .sampler import RandomSampler, Sampler, SequenceSampler


def batch_count(samples: int, batch_size: int, drop_last: bool) -> int:
    return samples // batch_size if drop_last else ceildiv(samples, batch_size)


class BatchSampler(Sampler[list[int]]):
    """The indices of a dataset, or those of a sampler, in lists of `batch_size`."""

    #: Trainers set this to have that many batches joined into one.
    _acc_steps = 1

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        has_one = (dataset is None) != (sampler is None)
        require(has_one, "BatchSampler: expected either a dataset or a sampler")
        require(sampler is None or not shuffle, "BatchSampler: a sampler cannot be shuffled")
        require(not isinstance(dataset, IterableDataset), "BatchSampler: got an IterableDataset")
        if sampler is None:
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        self.sampler, self.shuffle, self.drop_last = sampler, shuffle, drop_last
        self.batch_size = count("BatchSampler", "batch_size", batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        return chunks(self.sampler, self.batch_size * self._acc_steps, self.drop_last)

    def __len__(self) -> int:
        return batch_count(len(self.sampler), self.batch_size * self._acc_steps, self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """One rank's share of the batches. Samples repeat so that all ranks get as many.

    The shuffle depends on the epoch alone, so that ranks agree whatever their seeds.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        owner = "DistributedBatchSampler"
        if num_replicas is None:
            num_replicas = ranks.size()
        if rank is None:
            rank = ranks.rank()
        self.dataset, self.shuffle, self.drop_last, self.epoch = dataset, shuffle, drop_last, 0
        self.batch_size = count(owner, "batch_size", batch_size)
        self.nranks = count(owner, "num_replicas", num_replicas)
        self.local_rank = count(owner, "rank", rank, least=0)
        require(rank < num_replicas, f"{owner}: got rank {rank}, expected less than {num_replicas}")
        self.num_samples = ceildiv(len(dataset), self.nranks)
        self.total_size = self.num_samples * self.nranks

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        # Whole batches are dealt in turn, and what is left is cut into equal parts.
        rounds = self.num_samples // self.batch_size
        whole, rest = np.split(order, [rounds * self.nranks * self.batch_size])
        dealt = whole.reshape(rounds, self.nranks, self.batch_size)[:, self.local_rank]
        own = np.append(dealt, np.split(rest, self.nranks)[self.local_rank])
        yield from chunks(map(int, own), self.batch_size * self._acc_steps, self.drop_last)

    def __len__(self) -> int:
        return batch_count(self.num_samples, self.batch_size * self._acc_steps, self.drop_last)

    def set_epoch(self, epoch: int) -> None:
        """Choose the next shuffle."""
        self.epoch = epoch
