"""Batching for readers: functions that give an iterator of samples."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from paddle.devices.errors import invalid_argument


def chunks(items: Iterable[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        if len(chunk) == size or not drop_last:
            yield chunk


def batch(
    reader: Callable[[], Iterable[Any]], batch_size: int, drop_last: bool = False
) -> Callable[[], Iterator[list[Any]]]:
    """A reader of lists of `batch_size` samples."""
    if operator.index(batch_size) < 1:
        raise invalid_argument(f"batch: got batch_size {batch_size}, expected 1 or more")
    return lambda: chunks(reader(), batch_size, drop_last)
