"""What the framework asks of a device."""

import contextvars
import importlib
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from .backend import Backend
from .dtypes import DType

Array = Any  # an array of a device's module: NumPy's, CuPy's, or an element of the kernel IR

# `QUIET.copy().run(f, ...)` calls f without NumPy's floating-point warnings, at a twentieth of
# the cost of np.errstate. A Context cannot be entered twice, hence the copy.
QUIET = contextvars.Context()
QUIET.run(np.seterr, all="ignore")


class Device:
    """One processor and its memory. A plug-in subclasses this and changes what differs."""

    #: The NumPy-like module that op kernels run against.
    xp: Any = np
    #: Faster kernels by op name, each `kernel(xp, *arrays, **attributes)`.
    overrides: Mapping[str, Callable[..., Array]] = MappingProxyType({})

    def __init__(self, index: int) -> None:
        self.index = index

    @classmethod
    def count(cls) -> int:
        """How many devices of this kind are usable."""
        return 1

    def backend(self) -> Backend | None:
        """The code generator. Without one, every op runs as its own array-module call."""
        return None

    def small_kernel(
        self, op: str, shapes: Sequence[tuple[int, ...]], dtype: DType, attrs: dict[str, Any]
    ) -> Callable[..., Array] | None:
        """A function of dense arrays of these shapes and one dtype, called with no checks."""
        return None

    def from_host(self, array: np.ndarray) -> Array:
        """The values of a NumPy array on this device. The result may share its memory."""
        return self.xp.asarray(array)

    def to_host(self, array: Array) -> np.ndarray:
        """The values of an array of this device in NumPy. The result may share its memory."""
        return np.asarray(array)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        return self.xp.empty(shape, dtype)

    def synchronize(self) -> None:
        """Wait for the work queued on this device."""

    def empty_cache(self) -> None:
        """Give back the memory kept for reuse."""


def special(xp: Any) -> Any:
    """The counterpart of `scipy.special` for an array module."""
    return importlib.import_module("scipy.special") if xp is np else xp.special
