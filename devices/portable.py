"""What kernels need that differs between array modules."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .device import Array
from .errors import out_of_range


def special(xp: Any) -> Any:
    """The counterpart of `scipy.special` for an array module."""
    return importlib.import_module("scipy.special") if xp is np else xp.special


def on_host(xp: Any, function: Callable[..., Any], *arrays: Array) -> Any:
    """Call a function of NumPy arrays that a device's own library lacks. This stalls the device."""
    if xp is np:
        return function(*arrays)
    if hasattr(xp, "raise_pending"):
        xp.raise_pending()
    # CuPy forgets which stream is current when it fetches an array that is not dense.
    results = function(*(array.copy().get() for array in arrays))
    return tuple(map(xp.asarray, results)) if isinstance(results, tuple) else xp.asarray(results)


def refuse(
    xp: Any, op: str, bad: Array, values: Array, error: Callable[[str], Exception], message: str
) -> None:
    """Raise if any of `bad` holds, with such an element of the integers `values` in the message.

    A device that would have to stall to find out raises later instead.
    """
    if xp is not np and hasattr(xp, "refuse"):
        xp.refuse(bad, values, (error, f"{op}: {message}"))
    elif bad.any():
        raise error(message.format(values[bad].item(0)))


def is_within(index: np.ndarray, low: int, size: int) -> bool:
    if index.size > 4096:
        return low <= index.min() and index.max() < size
    at = index.item  # finding the extremes is quicker than setting up two reductions
    return not index.size or (low <= at(index.argmin()) and at(index.argmax()) < size)


def require_range(xp: Any, op: str, index: Array, low: int, size: int, what: str = "index") -> None:
    if not size and index.size:
        raise out_of_range(f"got an {what} for an axis that has no elements")
    if xp is np and is_within(index, low, size):
        return
    index = index.astype(xp.int64, copy=False)
    message = f"got {what} {{}}, expected {low} to {size - 1}"
    if hasattr(xp, "refuse_outside"):  # one kernel instead of four
        xp.refuse_outside(index, low, size, (out_of_range, f"{op}: {message}"))
    else:
        refuse(xp, op, (index < low) | (index >= size), index, out_of_range, message)


def require_indices(xp: Any, op: str, x: Array, indices: Sequence[Array], axis: int = 0) -> None:
    for index, size in zip(indices, x.shape[axis:], strict=False):
        require_range(xp, op, index, -size, size)
