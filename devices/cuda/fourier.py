"""CuPy's Fourier transforms, used in the ways that its cache of cuFFT plans allows."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import cupy

from ..device import Array

#: For each device, the event that follows its latest transform.
_latest: dict[int, Any] = {}


def _transform(routine: Callable[..., Array], x: Array, *arguments: Any, **options: Any) -> Array:
    stream, device = cupy.cuda.get_current_stream(), cupy.cuda.runtime.getDevice()
    if stream.is_capturing():  # a graph would use its plan for good, but CuPy keeps only 16 alive
        raise NotImplementedError("a Fourier transform cannot be captured in a graph")
    # Before 14.3, CuPy lets streams share a plan's work area, and passes on real arrays that are
    # not aligned as complex ones, which cuFFT refuses.
    if device in _latest:
        stream.wait_event(_latest[device])
    is_aligned = x.dtype.kind == "c" or not x.data.ptr % (2 * x.dtype.itemsize)
    result = routine(x if is_aligned else x.copy(), *arguments, **options)
    _latest[device] = stream.record()
    return result


class Fourier(ModuleType):
    def __getattr__(self, name: str) -> Any:
        routine = getattr(cupy.fft, name)
        is_transform = name.endswith(("fft", "fft2", "fftn"))
        return functools.partial(_transform, routine) if is_transform else routine
