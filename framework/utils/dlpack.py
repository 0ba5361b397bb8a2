"""Sharing memory with other array libraries."""

import ctypes
from typing import Any

import numpy as np

from paddle.devices.errors import invalid_argument, invalid_type
from paddle.devices.places import CPUPlace, CUDAPlace
from paddle.engine.eager.tensor import DETACHED, Tensor, wrap
from paddle.ops import Spec

__all__ = ["from_dlpack", "to_dlpack"]

_CPU, _CUDA, _CUDA_HOST = 1, 2, 3  # DLDeviceType, from dlpack.h


class _Capsule:
    """A bare capsule, in the form that array libraries take."""

    def __init__(self, capsule: Any) -> None:
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        try:
            address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        except ValueError:
            raise invalid_type(
                f"from_dlpack: got a {type(capsule).__name__}, expected an array that has "
                "__dlpack__, or a DLPack capsule that has not been used"
            ) from None
        # A DLTensor starts with its data's address, then its device's type and number.
        self._device = tuple(
            (ctypes.c_int32 * 2).from_address(address + ctypes.sizeof(ctypes.c_void_p))
        )
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, ...]:
        return self._device


def to_dlpack(x: Tensor) -> Any:
    """A capsule that shares a tensor's memory."""
    if not isinstance(x, Tensor):
        raise invalid_type(f"to_dlpack: got a {type(x).__name__}, expected an eager Tensor")
    return x.detach().__dlpack__()


def from_dlpack(dlpack: Any) -> Tensor:
    """A tensor on the memory of an array or a capsule. Read-only memory is copied."""
    source = dlpack if hasattr(dlpack, "__dlpack__") else _Capsule(dlpack)
    kind, index = source.__dlpack_device__()
    if kind not in (_CPU, _CUDA, _CUDA_HOST):
        raise invalid_argument(f"from_dlpack: got device type {kind}, expected the CPU or CUDA")
    place = CUDAPlace(index) if kind == _CUDA else CPUPlace()
    array = place.device.run(place.device.xp.from_dlpack, source)
    if isinstance(array, np.ndarray):
        array = np.require(array, requirements=["A", "W"])
    spec = Spec(array.shape, array.dtype, place)
    tensor = wrap(array.view(spec.dtype.numpy) if array.dtype != spec.dtype.numpy else array, spec)
    tensor._view = DETACHED
    return tensor


def from_cuda_array(array: Any) -> Tensor:
    """A tensor on the memory of an object that has `__cuda_array_interface__`."""
    return from_dlpack(CUDAPlace(0).device.xp.asarray(array))
