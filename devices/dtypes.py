"""Element types."""

from __future__ import annotations

from typing import Any

import numpy as np

from .errors import invalid_type
from .threadsafe import cached_property

_BY_LABEL: dict[str, DType] = {}
_KIND_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


class DType:
    """An element type. There is one object for each, so `is` compares them."""

    def __init__(self, label: str, kind: str, itemsize: int, code: int) -> None:
        self.label = label
        self.code = code  # its number in Paddle's `VarDesc.VarType`
        self.name = label.upper()
        self.kind = kind  # NumPy's letter: b, u, i, f or c
        self.kind_rank = _KIND_RANKS[kind]  # a kind holds the values of those below it
        self.itemsize = itemsize
        self.is_half = kind == "f" and itemsize == 2
        self.is_float8 = kind == "f" and itemsize == 1
        self.is_inexact = kind in "fc"
        _BY_LABEL[label] = self
        setattr(DType, self.name, self)

    @cached_property
    def numpy(self) -> np.dtype:
        if self is bfloat16 or self.is_float8:
            import ml_dtypes  # takes most of a second

            return np.dtype(getattr(ml_dtypes, self.label))
        return np.dtype(self.label)

    @cached_property
    def finfo(self) -> Any:
        """NumPy's facts about a float type, or about the parts of a complex one."""
        if self is bfloat16 or self.is_float8:
            import ml_dtypes

            return ml_dtypes.finfo(self.numpy)
        return np.finfo(self.numpy)

    @property
    def widened(self) -> DType:
        """The type that arithmetic runs in: narrower floats are storage only."""
        return float32 if self.is_half or self.is_float8 else self

    def __int__(self) -> int:
        return self.code

    def __repr__(self) -> str:
        return f"paddle.{self.label}"

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.label,)


bool_ = DType("bool", "b", 1, 0)
uint8 = DType("uint8", "u", 1, 20)
uint32 = DType("uint32", "u", 4, 37)
uint64 = DType("uint64", "u", 8, 38)
int8 = DType("int8", "i", 1, 21)
int16 = DType("int16", "i", 2, 1)
int32 = DType("int32", "i", 4, 2)
int64 = DType("int64", "i", 8, 3)
float16 = DType("float16", "f", 2, 4)
bfloat16 = DType("bfloat16", "f", 2, 22)
float8_e4m3fn = DType("float8_e4m3fn", "f", 1, 32)
float8_e5m2 = DType("float8_e5m2", "f", 1, 33)
float32 = DType("float32", "f", 4, 5)
float64 = DType("float64", "f", 8, 6)
complex64 = DType("complex64", "c", 8, 23)
complex128 = DType("complex128", "c", 16, 24)

BOOL = (bool_,)
INTEGER = (uint8, uint32, uint64, int8, int16, int32, int64)
FLOAT = (float16, bfloat16, float32, float64)
COMPLEX = (complex64, complex128)
INEXACT = FLOAT + COMPLEX
REAL = INTEGER + FLOAT
ORDERED = BOOL + REAL
NUMBER = REAL + COMPLEX
ALL = BOOL + NUMBER
#: These can be cast, moved and stored. They have no arithmetic, and so are in no other group.
FLOAT8 = (float8_e4m3fn, float8_e5m2)

DTypeLike = DType | str | np.dtype | type

# Paddle has no 16-bit unsigned type: the name stands for the bits of a bfloat16.
_KNOWN: dict[Any, DType] = {**_BY_LABEL, "uint16": bfloat16, **{x: x for x in ALL + FLOAT8}}


def as_dtype(dtype: DTypeLike) -> DType:
    """The element type that a name, a NumPy dtype or a Python type stands for."""
    try:
        if dtype not in _KNOWN and dtype is not None:
            _KNOWN[dtype] = _KNOWN[np.dtype(dtype).name]  # type: ignore[arg-type]
        return _KNOWN[dtype]
    except (KeyError, TypeError):
        raise invalid_type(f"got dtype {dtype!r}, expected one of {labels(ALL)}") from None


def labels(dtypes: tuple[DType, ...]) -> str:
    return ", ".join(dtype.label for dtype in dtypes)


def saturated(array: Any, dtype: DType) -> Any:
    """Convert an array to a float8 type. What is out of range becomes the nearest finite value."""
    top = float(dtype.finfo.max)
    return np.asarray(array.astype(np.float32).clip(-top, top)).astype(dtype.numpy)
