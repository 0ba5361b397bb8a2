"""Users' data as NumPy arrays."""

from typing import Any

import numpy as np

from paddle.devices import DType, as_dtype, dtypes
from paddle.devices.device import QUIET
from paddle.devices.errors import invalid_argument
from paddle.ops.core.promotion import default_float, default_of

_ONLY_FLOAT = frozenset({float})


def typed_array(array: np.ndarray) -> np.ndarray:
    """Return the array in this machine's byte order, with uint16 read as the bits of bfloat16."""
    dtype = as_dtype(array.dtype)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return array if array.dtype is dtype.numpy else array.view(dtype.numpy)


def _has_dtype(data: Any) -> bool:
    """Return whether data, or the first item of nested lists, is more than a Python number."""
    while isinstance(data, list | tuple | range) and len(data):
        data = data[0]
    return hasattr(data, "dtype")


def _is_plain_floats(data: Any) -> bool:
    if type(data) is list:
        return bool(data) and type(data[0]) is float and _ONLY_FLOAT.issuperset(map(type, data))
    return type(data) is float


def host_array(data: Any, dtype: DType | None = None) -> np.ndarray:
    """Return a new dense array. Python floats get the default dtype, and arrays keep their own."""
    if (dtype is None or dtype in dtypes.FLOAT) and _is_plain_floats(data):
        return QUIET.copy().run(np.array, data, (dtype or default_float()).numpy)
    try:
        array = np.array(data, order="C")
    except ValueError as error:
        raise invalid_argument(f"got data that is no rectangular array: {error}") from None
    if array.dtype.kind in "OSUMm":
        raise invalid_argument(
            f"got data of NumPy type {array.dtype}, expected numbers that fit a dtype"
        )
    array = typed_array(array)
    found = as_dtype(array.dtype)
    dtype = dtype or (found if _has_dtype(data) else default_of(found))
    if found.kind == "c" and dtype not in dtypes.COMPLEX + dtypes.BOOL:
        array = array.real
    if dtype.is_float8 and found is not dtype:
        return QUIET.copy().run(dtypes.saturated, array, dtype)
    return QUIET.copy().run(array.astype, dtype.numpy, "C", copy=False)
