"""Making one batch, in a worker or in the caller's process."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from paddle.engine import Tensor
from paddle.framework.arrays import fits_tensor

from ..batch import chunks
from .collate import default_collate_fn, default_convert_fn
from .dataset import IterableDataset, TensorDataset


class End:
    """Stands in for a batch once a stream has no more."""


def _is_table(dataset: Any) -> bool:
    """Whether indexing the dataset with an array gives what collating its samples would."""
    return type(dataset) is TensorDataset and all(
        isinstance(x, Tensor) or (type(x) is np.ndarray and fits_tensor(x)) for x in dataset.tensors
    )


class Fetcher:
    """Gives the batch for a task: a list of indices, a single index, or for a stream None."""

    def __init__(self, loader: Any) -> None:
        self.dataset, self.batched = loader.dataset, loader.auto_collate_batch
        self.batch_size, self.drop_last = loader.batch_size, loader.drop_last
        default: Callable[..., Any] = default_collate_fn if self.batched else default_convert_fn
        self.collate = loader.collate_fn or default
        #: Whether nothing else refers to the arrays of a batch.
        self.owns_arrays = self.collate is default_collate_fn
        self._gathers = self.owns_arrays and _is_table(self.dataset)
        self.restart()

    def restart(self) -> None:
        self._stream: Iterator[Any] | None = None

    def __call__(self, task: Any) -> Any:
        try:
            return self._next() if isinstance(self.dataset, IterableDataset) else self._at(task)
        except StopIteration as error:  # it would end the epoch early, unnoticed
            raise RuntimeError("the dataset or collate_fn raised StopIteration") from error

    def _at(self, task: Any) -> Any:
        if not self.batched:
            return self.collate(self.dataset[task])
        if self._gathers:
            return self.dataset[np.array(task)]
        return self.collate([self.dataset[index] for index in task])

    def _next(self) -> Any:
        if self._stream is None:
            self._stream = iter(self.dataset)
            if self.batched:
                self._stream = chunks(self._stream, self.batch_size, self.drop_last)
        samples = next(self._stream, End)
        return End if samples is End else self.collate(samples)
