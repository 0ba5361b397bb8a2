"""What `x.shape` and `x.size` give."""

import math
from typing import Any

import numpy as np


class Size(list):
    """The sizes of a tensor's axes. It is a list that tuples equal and can be joined to."""

    __slots__ = ()

    def numel(self) -> int:
        """Return the number of elements."""
        return math.prod(self)

    def __getitem__(self, index: Any) -> Any:
        found = _item(self, index)
        return Size(found) if type(found) is list else found

    def __eq__(self, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __add__(self, other: Any) -> Any:
        return Size([*self, *other]) if isinstance(other, list | tuple) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return Size([*other, *self]) if isinstance(other, list | tuple) else NotImplemented

    def __mul__(self, times: Any) -> Any:
        # An array multiplies each size, as it would each item of a plain list.
        return NotImplemented if isinstance(times, np.ndarray) else Size(list.__mul__(self, times))

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"paddle.Size({self})"

    def __format__(self, format_spec: str) -> str:
        return format(list.__repr__(self), format_spec)


_item = list.__getitem__


class Count(int):
    """The number of elements. Calling it gives the shape or one size, as PyTorch's `size` does."""

    shape: Size

    def __call__(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)
