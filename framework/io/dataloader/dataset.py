"""Datasets, and ways to join and split them."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from paddle.devices.errors import invalid_argument, out_of_range

from .checks import require
from .sampler import numpy_generator

T = TypeVar("T")


class Dataset(Generic[T]):
    """Samples by index. A subclass defines `__getitem__` and `__len__`."""

    def __init__(self) -> None:
        pass

    def __getitem__(self, idx: Any) -> T:
        raise NotImplementedError(f"{type(self).__name__} defines no __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} defines no __len__")


class _UnsizedError(RuntimeError, TypeError):
    """Paddle raises a RuntimeError, and `list()` goes on without a length after a TypeError."""


class IterableDataset(Dataset[T]):
    """A stream of samples. A subclass defines `__iter__`, which every worker runs."""

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} defines no __iter__")

    def __getitem__(self, idx: Any) -> T:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, which has no indices")

    def __len__(self) -> int:
        raise _UnsizedError(f"{type(self).__name__} is an IterableDataset, which has no length")


def _indexable(owner: str, datasets: Iterable[Any]) -> list[Any]:
    parts = list(datasets)
    require(parts, f"{owner}: got no datasets, expected at least one")
    streams = any(isinstance(part, IterableDataset) for part in parts)
    require(not streams, f"{owner}: got an IterableDataset, expected datasets with indices")
    return parts


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample `i` is the tuple of row `i` of each tensor or array."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        sizes = [tensor.shape[0] for tensor in tensors]
        require(len(set(sizes)) == 1, f"TensorDataset: got first sizes {sizes}, expected one size")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return self.tensors[0].shape[0]


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Datasets of one length side by side: a sample has the fields of them all."""

    def __init__(self, datasets: Sequence[Dataset[Any]]) -> None:
        self.datasets = _indexable("ComposeDataset", datasets)
        sizes = [len(part) for part in self.datasets]
        require(len(set(sizes)) == 1, f"ComposeDataset: got lengths {sizes}, expected one length")

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        fields: list[Any] = []
        for part in self.datasets:
            sample = part[idx]
            fields += sample if isinstance(sample, list | tuple) else [sample]
        return tuple(fields)

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Sequence[IterableDataset[Any]]) -> None:
        self.datasets = list(datasets)
        streams = self.datasets and all(isinstance(x, IterableDataset) for x in self.datasets)
        require(streams, "ChainDataset: expected one or more IterableDatasets")

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class ConcatDataset(Dataset[T]):
    """Datasets with indices, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T]]) -> None:
        self.datasets = _indexable("ConcatDataset", datasets)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> T:
        size = len(self)
        if not -size <= idx < size:
            error = invalid_argument if idx < 0 else out_of_range
            raise error(f"ConcatDataset: got index {idx}, expected {-size} to {size - 1}")
        position = idx % size
        part = bisect.bisect_right(self.cumulative_sizes, position)
        return self.datasets[part][position - (self.cumulative_sizes[part - 1] if part else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[T]):
    """The samples of a dataset at some indices."""

    def __init__(self, dataset: Dataset[T], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> T:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Dataset[T], lengths: Sequence[float], generator: Any = None
) -> list[Subset[T]]:
    """Disjoint random subsets, of these lengths or of these fractions that sum to 1."""
    size, counts = len(dataset), [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(size * fraction) for fraction in lengths]
        takers = itertools.cycle([n for n, fraction in enumerate(lengths) if fraction])
        for n in itertools.islice(takers, max(size - sum(counts), 0)):
            counts[n] += 1
    if sum(counts) != size or min(lengths, default=0) < 0:
        raise invalid_argument(
            f"random_split: got lengths {list(lengths)}, expected counts that sum to {size} or "
            "fractions that sum to 1"
        )
    order = numpy_generator(generator).permutation(size).tolist()
    bounds = itertools.pairwise(itertools.accumulate(counts, initial=0))
    return [Subset(dataset, order[start:stop]) for start, stop in bounds]
