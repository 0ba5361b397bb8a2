"""Functions that make a reader from others."""

import itertools
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from paddle.devices.errors import invalid_argument
from paddle.io import DataLoader, IterableDataset, get_worker_info
from paddle.io.batch import chunks

__all__ = [
    "ComposeNotAligned", "buffered", "cache", "chain", "compose", "firstn", "map_readers",
    "multiprocess_reader", "shuffle", "xmap_readers",
]  # fmt: skip

Reader = Callable[[], Iterable[Any]]

_END = object()


class ComposeNotAligned(ValueError):
    """The readers of `compose` have different lengths."""


def cache(reader: Reader) -> Reader:
    """Read all the samples now, and give them from memory on each pass."""
    samples = list(reader())
    return lambda: iter(samples)


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    """`func` of one sample from each reader."""
    return lambda: map(func, *(reader() for reader in readers))


def chain(*readers: Reader) -> Reader:
    """The samples of one reader after another."""
    return lambda: itertools.chain.from_iterable(reader() for reader in readers)


def firstn(reader: Reader, n: int) -> Reader:
    """The first `n` samples."""
    return lambda: itertools.islice(reader(), n)


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """Shuffle each run of `buf_size` samples. As in Paddle, `random.seed` fixes the order."""

    def shuffled() -> Iterator[Any]:
        for run in chunks(reader(), max(buf_size, 1), drop_last=False):
            random.shuffle(run)
            yield from run

    return shuffled


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """One tuple of the fields of a sample from each reader. Unchecked, the shortest ends them."""

    def composed() -> Iterator[tuple[Any, ...]]:
        for samples in itertools.zip_longest(*(reader() for reader in readers), fillvalue=_END):
            if any(sample is _END for sample in samples):
                if check_alignment:
                    raise ComposeNotAligned("compose: got readers of different lengths")
                return
            yield sum((x if isinstance(x, tuple) else (x,) for x in samples), ())

    return composed


def _ahead(
    function: Callable[[Any], Any], items: Iterable[Any], threads: int, count: int
) -> Iterator[Any]:
    """`map`, in order, with up to `count` calls begun in other threads."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Any]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def buffered(reader: Reader, size: int) -> Reader:
    """Read up to `size` samples ahead, in another thread."""

    def read() -> Iterator[Any]:
        samples = _ahead(lambda rest: next(rest, _END), itertools.repeat(iter(reader())), 1, size)
        yield from itertools.takewhile(lambda sample: sample is not _END, samples)

    return read


def xmap_readers(
    mapper: Callable[[Any], Any],
    reader: Reader,
    process_num: int,
    buffer_size: int,
    order: bool = False,
) -> Reader:
    """`mapper` of each sample, in `process_num` threads. The order is kept even without `order`."""
    return lambda: _ahead(mapper, reader(), process_num, max(buffer_size, process_num))


class _Parcel:
    """Holds a sample, so that a loader makes no tensors of it."""

    def __init__(self, sample: Any) -> None:
        self.sample = sample


class _OnePerWorker(IterableDataset[_Parcel]):
    def __init__(self, readers: Sequence[Reader]) -> None:
        self.readers = readers

    def __iter__(self) -> Iterator[_Parcel]:
        worker = get_worker_info()
        assert worker
        return map(_Parcel, self.readers[worker.id]())


def multiprocess_reader(
    readers: Sequence[Reader], use_pipe: bool = True, queue_size: int = 1000
) -> Reader:
    """Run each reader in a process of its own, and take a sample from each in turn.

    `use_pipe` and `queue_size` change nothing: these are a `DataLoader`'s workers.
    """
    if not readers:
        raise invalid_argument("multiprocess_reader: got no readers, expected at least one")
    loader = DataLoader(_OnePerWorker(readers), batch_size=None, num_workers=len(readers))
    return lambda: (parcel.sample for parcel in loader)
