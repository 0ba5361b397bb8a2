"""What is known about a tensor besides its values."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

from ...devices import DType, DTypeLike, Place, as_dtype, dtypes
from ...devices.symbolic import SymInt
from .sizes import Shape, Size

_interned: WeakValueDictionary[tuple[Any, ...], Spec] = WeakValueDictionary()


class Spec:
    """A shape and a dtype. Equal specs are one object, which makes them cheap keys for caches.

    A recorded value has no place. A *weak* spec describes a Python number: it takes the dtype of
    the tensors that it meets, and has no place either.
    """

    __slots__ = ("__weakref__", "dtype", "place", "shape", "weak")
    shape: Shape
    dtype: DType
    place: Place | None
    weak: bool

    def __new__(
        cls, shape: Iterable[Any], dtype: DTypeLike, place: Place | None = None, weak: bool = False
    ) -> Spec:
        key = tuple(shape), as_dtype(dtype), place, weak
        spec = _interned.get(key)
        if spec is None:
            spec = object.__new__(cls)
            spec.shape = tuple(n if type(n) in (Size, SymInt) else n.__index__() for n in key[0])
            spec.dtype, spec.place, spec.weak = key[1:]
            spec = _interned.setdefault(key, spec)
        return spec

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self.shape, self.dtype, self.place, self.weak)

    def __repr__(self) -> str:
        return f"{self.dtype.label}{list(self.shape)}"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    def like(self, shape: Iterable[Any] | None = None, dtype: DTypeLike | None = None) -> Spec:
        """The spec of a tensor that differs from this one in shape or dtype."""
        return Spec(self.shape if shape is None else shape, self.dtype if dtype is None else dtype)

    def on(self, place: Place | None) -> Spec:
        return self if self.weak or place is self.place else Spec(self.shape, self.dtype, place)


SCALARS: dict[type, Spec] = {
    bool: Spec((), dtypes.bool_, weak=True),
    int: Spec((), dtypes.int64, weak=True),
    Size: Spec((), dtypes.int64, weak=True),
    SymInt: Spec((), dtypes.int64, weak=True),
    float: Spec((), dtypes.float64, weak=True),
    complex: Spec((), dtypes.complex128, weak=True),
}
