"""Sharing memory with other array libraries."""

from typing import Any

from paddle.devices import PlaceLike, as_place
from paddle.devices.dlpack import Source, export
from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.places import CPUPlace, CUDAPlace, current_gpu
from paddle.engine import Tensor, wrap
from paddle.ops import Spec

__all__ = ["from_dlpack", "to_dlpack"]

_CPU, _CUDA, _CUDA_HOST = 1, 2, 3  # DLDeviceType, from dlpack.h


def to_dlpack(x: Tensor) -> Any:
    """A capsule that shares a tensor's memory. A view with a negative step is copied."""
    if not isinstance(x, Tensor):
        raise invalid_type(f"to_dlpack: got a {type(x).__name__}, expected an eager Tensor")
    return x.place.device.run(export, x._exposed()._array)


def _shared(dlpack: Any, may_copy: bool) -> Tensor:
    source = Source(dlpack)
    kind, index = source.device
    if kind not in (_CPU, _CUDA, _CUDA_HOST):
        raise invalid_argument(f"from_dlpack: got device type {kind}, expected the CPU or CUDA")
    place = CUDAPlace(index) if kind == _CUDA else CPUPlace()
    array = place.device.run(source.read, place.device.xp, may_copy)
    return wrap(array, Spec(array.shape, array.dtype, place))._alias()._exposed()


def from_dlpack(
    dlpack: Any, *, device: PlaceLike | None = None, copy: bool | None = None
) -> Tensor:
    """A tensor on the memory of an array or a capsule, or with `copy` a tensor of its own.

    Memory that is read-only or on another `device` is copied, or refused if `copy` is False.
    """
    x = dlpack.detach() if isinstance(dlpack, Tensor) else _shared(dlpack, copy is not False)
    place = x.place if device is None else as_place(device)
    if copy is False and place != x.place:
        raise BufferError(f"from_dlpack: got copy=False, but the memory is not on {place}")
    if not copy and place == x.place:
        return x
    array = place.device.receive(x._array, x.place.device, True)
    return wrap(array, Spec(x.dims, x.dtype, place))


def from_cuda_array(array: Any) -> Tensor:
    """A tensor on the current GPU, which shares an array's memory if that is there too."""
    device = current_gpu().device
    return from_dlpack(device.run(device.xp.asarray, array))
