"""Orders in which to visit a dataset."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.ops.random.generator import GENERATOR, Generator
from paddle.ops.random.seeding import SEEDS

from .checks import count, require

T = TypeVar("T")


def numpy_generator(source: Any = None) -> np.random.Generator:
    """NumPy's generator, started from the next key of one of ours."""
    if isinstance(source, np.random.Generator):
        return source
    if not isinstance(source, Generator | None):
        raise invalid_type(f"got a {type(source).__name__}, expected a Paddle or NumPy Generator")
    return np.random.default_rng((source or GENERATOR).next_key())


def _choose(source: Any, *arguments: Any) -> Iterator[int]:
    """`choice`. After `np.random.seed`, it gives the indices that Paddle gives."""
    is_global = source is None and SEEDS.numpy_is_last()
    return map(int, (np.random if is_global else numpy_generator(source)).choice(*arguments))


class Sampler(Generic[T]):
    """An iterable of indices. A subclass defines `__iter__`, and `__len__` if it can."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} defines no __iter__")


class SequenceSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Any) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Random indices. `generator` is a random generator, or an iterator of the indices to give."""

    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Any = None,
    ) -> None:
        self.data_source, self.replacement = data_source, replacement
        self._num_samples, self.generator = num_samples, generator
        if not isinstance(replacement, bool):
            raise invalid_type(f"RandomSampler: got replacement {replacement!r}, expected a bool")
        size = len(data_source)
        if num_samples is not None and (
            num_samples < 1 or (num_samples > size and not replacement)
        ):
            raise invalid_argument(
                f"RandomSampler: got num_samples {num_samples}, expected at least 1, and at most "
                f"{size} without replacement"
            )

    @property
    def num_samples(self) -> int:
        return self._num_samples or len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        if hasattr(self.generator, "__iter__"):
            return itertools.islice(self.generator, self.num_samples)
        return _choose(self.generator, len(self.data_source), self.num_samples, self.replacement)

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """Indices drawn with chances in proportion to `weights`."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        if not isinstance(num_samples, int | np.integer) or num_samples < 1:
            raise invalid_argument(
                f"WeightedRandomSampler: got num_samples {num_samples!r}, expected 1 or more"
            )
        if not isinstance(replacement, bool):
            raise invalid_argument(
                f"WeightedRandomSampler: got replacement {replacement!r}, expected a bool"
            )
        self.weights, self.num_samples, self.replacement = weights, num_samples, replacement

    def __iter__(self) -> Iterator[int]:
        weights, owner = np.asarray(self.weights, np.float64), "WeightedRandomSampler"
        require(weights.ndim == 1, f"{owner}: got weights of shape {weights.shape}, expected 1-D")
        is_valid = np.isfinite(weights).all() and (weights >= 0).all()
        require(is_valid, f"{owner}: got a weight that is negative or not finite")
        needed = 1 if self.replacement else self.num_samples
        count(owner, "a number of positive weights of", np.count_nonzero(weights), needed)
        weights = weights / weights.max()
        chances = weights / weights.sum()
        return _choose(None, len(chances), self.num_samples, self.replacement, chances)

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in random order."""

    def __init__(self, indices: Sequence[int]) -> None:
        if not len(indices):
            raise invalid_argument("SubsetRandomSampler: got no indices, expected at least one")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[n] for n in numpy_generator().permutation(len(self)).tolist())

    def __len__(self) -> int:
        return len(self.indices)
