"""From samples to batches, and from batches to tensors."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from paddle import ops
from paddle.devices import Place
from paddle.devices.cpu import memory
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.engine import Tensor
from paddle.framework.arrays import adopt, fits_tensor
from paddle.tensor.arguments import moved


def _stacked(samples: Sequence[Any]) -> np.ndarray:
    arrays = [np.asarray(sample) for sample in samples]
    shapes = {array.shape for array in arrays}
    if len(shapes) > 1:
        raise invalid_argument(
            f"got samples of shapes {sorted(shapes)} in one batch, expected one shape; resize "
            "them, or pad them in a collate_fn"
        )
    dtype = np.result_type(*{array.dtype for array in arrays})
    if dtype.hasobject:
        return np.stack(arrays)
    return np.stack(arrays, out=memory.empty((len(arrays), *arrays[0].shape), dtype))


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack each field of the samples along a new first axis. Strings stay in lists."""
    first = batch[0]
    if isinstance(first, np.ndarray):
        return _stacked(batch)
    if isinstance(first, Tensor):
        return ops.stack(*batch)
    if isinstance(first, str | bytes):
        return list(batch)
    if isinstance(first, numbers.Number | np.generic):
        return np.array(batch)
    if isinstance(first, Mapping):
        if any(sample.keys() != first.keys() for sample in batch):
            raise invalid_argument(f"got samples whose keys differ from {list(first)} in one batch")
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(f"got samples of {sorted(lengths)} fields in one batch")
        return [default_collate_fn(field) for field in zip(*batch, strict=True)]
    if hasattr(first, "__array_interface__"):  # such as an image
        return _stacked(batch)
    raise invalid_type(
        f"got a {type(first).__name__} in a sample, expected tensors, arrays, numbers, strings, or "
        "lists and dicts of those; pass a collate_fn for anything else"
    )


def default_convert_fn(batch: Any) -> Any:
    """What a loader with `batch_size=None` does to a sample: nothing."""
    return batch


def as_tensors(batch: Any, place: Place, owned: bool) -> Any:
    """A batch with tensors for its arrays. If it is `owned`, they take the arrays' memory."""
    taken: set[int] = set()

    def convert(item: Any) -> Any:
        if isinstance(item, np.ndarray) and fits_tensor(item):
            is_free = owned and id(item) not in taken
            taken.add(id(item))
            return adopt(item if is_free else np.array(item, order="C"), place)
        if isinstance(item, Tensor):
            return moved(item, place)
        if isinstance(item, Mapping):
            return {key: convert(value) for key, value in item.items()}
        return [convert(value) for value in item] if isinstance(item, list | tuple) else item

    return convert(batch)
