"""The dtype in which operands of different dtypes meet. The rules are PyTorch's."""

import functools
from collections.abc import Sequence
from contextvars import ContextVar
from enum import Enum

import numpy as np

from ...devices import DType, as_dtype, dtypes
from .spec import Spec


class Promotion(Enum):
    """What a kernel's operands are converted to."""

    #: Their common dtype.
    COMMON = "common"
    #: The same, but the default float dtype in place of an integer one.
    FLOAT = "float"
    #: The same, but int64 in place of a bool or a narrower integer.
    WIDE = "wide"
    #: Their common dtype, and the result is bool.
    COMPARE = "compare"


_default_float = dtypes.float32
#: Overrides the default while an op that was recorded under another default is replayed.
RECORDED_FLOAT: ContextVar[DType | None] = ContextVar("recorded_float", default=None)


def default_float() -> DType:
    return RECORDED_FLOAT.get() or _default_float


def set_default_float(dtype: DType) -> None:
    global _default_float
    _default_float = dtype


def complex_of(dtype: DType) -> DType:
    return dtypes.complex128 if dtype in (dtypes.float64, dtypes.complex128) else dtypes.complex64


def real_of(dtype: DType) -> DType:
    return {dtypes.complex64: dtypes.float32, dtypes.complex128: dtypes.float64}.get(dtype, dtype)


def promote_types(a: DType, b: DType) -> DType:
    low, high = sorted((a, b), key=lambda dtype: (dtype.kind_rank, dtype.itemsize))
    if low is high or (low.kind_rank < high.kind_rank and low.kind != "f"):
        return high
    result = as_dtype(np.promote_types(low.widened.numpy, high.widened.numpy))
    return result if result.kind_rank == high.kind_rank else dtypes.int64


def common_dtype(specs: Sequence[Spec]) -> DType:
    """Tensors with axes decide, then 0-D tensors, then numbers: each only by a higher kind."""
    result = None
    for weak, has_axes in (False, True), (False, False), (True, False):
        group = [x.dtype for x in specs if x.weak == weak and bool(x.shape) == has_axes]
        if not group:
            continue
        dtype = functools.reduce(promote_types, group)
        if result is None:
            result = dtype
        elif dtype.kind_rank > result.kind_rank:
            if result.kind == "f":
                result = complex_of(result)
            else:
                result = default_of(dtype) if weak else dtype
    assert result is not None
    return result


def default_of(dtype: DType) -> DType:
    """The dtype of a tensor made from a Python number of this kind."""
    return {"f": default_float(), "c": complex_of(default_float())}.get(dtype.kind, dtype)
