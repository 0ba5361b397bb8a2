"""The DataLoader."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle.devices import PlaceLike, as_place
from paddle.engine import eagerly

from .dataloader.batch_sampler import BatchSampler
from .dataloader.checks import count, require
from .dataloader.collate import default_collate_fn as default_collate_fn
from .dataloader.dataloader_iter import Pass, WorkerPass
from .dataloader.dataset import IterableDataset


class _UnsizedError(ValueError, TypeError):
    """Paddle raises a ValueError, and `list()` goes on without a length after a TypeError."""


class DataLoader:
    """Batches of tensors from a dataset, made here or by `num_workers` processes.

    Each worker keeps `prefetch_factor` batches ready. With a `feed_list` and no `return_list`, a
    batch is a list of one dict to feed. `use_buffer_reader` and `reader_buffer_size` are hints.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Any] | None = None,
        places: PlaceLike | Sequence[PlaceLike] | None = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        self.dataset, self.feed_list, self.return_list = dataset, feed_list, return_list
        self.collate_fn, self.worker_init_fn = collate_fn, worker_init_fn
        self.use_buffer_reader, self.reader_buffer_size = use_buffer_reader, reader_buffer_size
        self.use_shared_memory, self.timeout = use_shared_memory, timeout
        self.num_workers = count("DataLoader", "num_workers", num_workers, least=0)
        self.prefetch_factor = count("DataLoader", "prefetch_factor", prefetch_factor)
        require(timeout >= 0, f"DataLoader: got timeout {timeout}, expected 0 or more")
        given: Any = places if isinstance(places, list | tuple) else [places] if places else []
        self.places = [as_place(place) for place in given]
        require(len(set(self.places)) < 2, f"DataLoader: got places {given}, expected one")
        self._persistent_workers = persistent_workers
        self._idle_pools: list[Any] = []

        is_stream = isinstance(dataset, IterableDataset)
        if is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("DataLoader: an IterableDataset takes no shuffle or batch_sampler")
        if batch_sampler is not None:
            is_alone = batch_size == 1 and not shuffle and not drop_last
            require(is_alone, "DataLoader: a batch_sampler sets batch_size, shuffle and drop_last")
            batch_size = None
        elif batch_size is None:
            require(not shuffle, "DataLoader: shuffle needs a batch_size")
        else:
            batch_size = count("DataLoader", "batch_size", batch_size)
            if not is_stream:
                batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        self.batch_sampler, self.batch_size, self.drop_last = batch_sampler, batch_size, drop_last
        self.auto_collate_batch = batch_sampler is not None or batch_size is not None

    def __len__(self) -> int:
        if self.batch_sampler is not None:
            return len(self.batch_sampler)
        if isinstance(self.dataset, IterableDataset):
            raise _UnsizedError("DataLoader: the length of an IterableDataset is not known")
        return len(self.dataset)

    def __iter__(self) -> Pass:
        with eagerly():
            return WorkerPass(self) if self.num_workers else Pass(self)

    def __call__(self) -> Pass:
        return iter(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle_pools": []}
