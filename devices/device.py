"""What the framework asks of a device."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from .backend import Backend
from .numpy_versions import QUIET
from .target import Tuning

Array = Any  # an array of a device's module: NumPy's, CuPy's, or an element of the kernel IR


class Device:
    """One processor and its memory. A plug-in subclasses this and changes what differs."""

    #: The NumPy-like module that op kernels run against.
    xp: Any = np
    #: Faster kernels by op name, each `kernel(xp, *arrays, **attributes)`.
    overrides: Mapping[str, Callable[..., Array]] = MappingProxyType({})

    #: Makes streams and events, as `cuda/streams.py` does. None if work is not queued.
    streams: Any = None
    tuning = Tuning()
    #: By op name, `find(shapes, dtype, **attributes)` may give a function of dense arrays of those
    #: shapes and that one dtype, which is called with no checks.
    small_kernels: Mapping[str, Callable[..., Any]] = MappingProxyType({})
    #: For a device that raises errors late: gives a 0-D bool array, which is true while one waits.
    fault_flag: Callable[[], Array] | None = None

    def __init__(self, index: int) -> None:
        self.index = index

    @classmethod
    def count(cls) -> int:
        """How many devices of this kind are usable."""
        return 1

    def backend(self) -> Backend | None:
        """The code generator. Without one, every op runs as its own array-module call."""
        return None

    def override(
        self, op: str, specs: Sequence[Any], attrs: Mapping[str, Any]
    ) -> Callable[..., Array] | None:
        """The faster kernel for one call, or None to leave that call to the op's definition."""
        return self.overrides.get(op)

    #: Gives an object whose `run(function, *arguments)` makes a call with this device current.
    context: Callable[..., Any] = QUIET.copy

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.context().run(function, *arguments)

    def scalar(self, value: Any, dtype: np.dtype) -> Array:
        """A Python number as a 0-D array. An integer that is out of range wraps."""
        if dtype.kind in "fc":
            return self.xp.asarray(value, dtype)
        return self.xp.asarray(value, np.int64 if type(value) is int else None).astype(dtype)

    def from_host(self, array: np.ndarray) -> Array:
        """The values of a NumPy array on this device. The result may share its memory."""
        return self.xp.asarray(array)

    def to_host(self, array: Array) -> np.ndarray:
        """The values of an array of this device in NumPy. The result may share its memory."""
        return np.asarray(array)

    def receive(self, array: Array, source: "Device", blocking: bool) -> Array:
        """A dense copy of another device's array. Unless `blocking`, it may still be under way."""
        return self.from_host(np.array(source.to_host(array), order="C"))

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        return self.xp.empty(shape, dtype)

    def synchronize(self) -> None:
        """Wait for the work queued on this device."""

    def raise_pending(self, array: Array) -> None:
        """Raise any error that is late, before an array that it may have affected is relied on."""

    def empty_cache(self) -> None:
        """Give back the memory kept for reuse."""
