"""DLPack capsules of arrays. NumPy has no bfloat16 there, so its bits travel and are relabelled."""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from .device import Array
from .dtypes import bfloat16
from .errors import invalid_type
from .numpy_versions import HAS_DLPACK_FLAGS, to_capsule

_UNSIGNED, _BFLOAT = 1, 4  # DLDataTypeCode


class _Header(ctypes.Structure):
    """The start of dlpack.h's DLTensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


#: Where each kind of capsule has its DLTensor: a version, two pointers and flags may come first.
_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 16 + 2 * ctypes.sizeof(ctypes.c_void_p)}
_pointer, _is_named = (
    ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))
    for name, result in (
        ("PyCapsule_GetPointer", ctypes.c_void_p),
        ("PyCapsule_IsValid", ctypes.c_int),
    )
)


def _header(capsule: Any) -> _Header:
    for name, offset in _OFFSETS.items():
        if _is_named(capsule, name):
            return _Header.from_address(_pointer(capsule, name) + offset)
    raise invalid_type(
        f"from_dlpack: got a {type(capsule).__name__}, expected an array that has __dlpack__, or a "
        "DLPack capsule that has not been used"
    )


def export(array: Array, **options: Any) -> Any:
    """`array.__dlpack__`, of a copy if it runs backwards in memory, which PyTorch cannot take."""
    if min(array.strides, default=0) < 0 and options.get("copy") is not False:
        array = array.copy()
    if not isinstance(array, np.ndarray):
        return array.__dlpack__(**options)
    if array.dtype.name.startswith("float8"):
        raise BufferError(f"got {array.dtype}, which NumPy cannot export; view it as int8 first")
    if array.dtype.name != "bfloat16":
        return to_capsule(array, **options)
    capsule = to_capsule(array.view(np.uint16), **options)
    _header(capsule).code = _BFLOAT
    return capsule


def _writable(array: np.ndarray) -> np.ndarray:
    """NumPy takes a capsule with no version as read-only, but `to_dlpack` means it to be shared."""
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


class Source:
    """Another library's array, or a bare capsule, in the form that array libraries take."""

    def __init__(self, source: Any) -> None:
        self._source, self._is_bare = source, not hasattr(source, "__dlpack__")
        self.device = tuple(_header(source).device if self._is_bare else source.__dlpack_device__())
        #: As elsewhere in Paddle, NumPy's uint16 means the bits of a bfloat16.
        self._has_bfloat_bits = isinstance(source, np.ndarray)
        self._is_for_numpy = False

    def __dlpack_device__(self) -> tuple[int, ...]:
        return self.device

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._source if self._is_bare else self._source.__dlpack__(**options)
        if self._is_for_numpy and (header := _header(capsule)).code == _BFLOAT:
            header.code, self._has_bfloat_bits = _UNSIGNED, True
        return capsule

    def read(self, xp: Any, may_copy: bool) -> Array:
        """An array of this module on the same memory, unless that is read-only or misaligned."""
        self._is_for_numpy = xp is np
        is_plain_capsule = self._is_bare and _is_named(self._source, b"dltensor")
        if xp is np and type(self._source) is np.ndarray and not self._source.flags.writeable:
            array = self._source  # a capsule without a version could not carry it
        else:
            array = xp.from_dlpack(self)
            if xp is np and (is_plain_capsule or not HAS_DLPACK_FLAGS):
                array = _writable(array)
        if xp is np and not array.flags.behaved:
            if not may_copy:
                raise BufferError("from_dlpack: got copy=False, but the memory cannot be shared")
            array = array.copy()
        if array.dtype != np.uint16:
            return array
        if not self._has_bfloat_bits:
            raise invalid_type("from_dlpack: got uint16, which Paddle lacks; convert it first")
        return array.view(bfloat16.numpy)
