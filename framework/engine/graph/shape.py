"""The type of a tensor's `shape`."""

import math
from typing import Any


class Size(list[Any]):
    """A list of sizes that also equals, and joins with, a tuple of them."""

    __slots__ = ()

    def numel(self) -> Any:
        """The number of elements in a tensor of this shape."""
        return math.prod(self)

    def __repr__(self) -> str:
        return f"paddle.Size({list(self)})"

    def __eq__(self, other: object) -> bool:
        return list.__eq__(self, list(other) if isinstance(other, tuple) else other)

    def __ne__(self, other: object) -> bool:
        return list.__ne__(self, list(other) if isinstance(other, tuple) else other)

    def __getitem__(self, index: Any) -> Any:
        found = list.__getitem__(self, index)
        return Size(found) if type(index) is slice else found

    def __add__(self, other: Any) -> Any:
        return Size([*self, *other]) if isinstance(other, list | tuple) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return Size([*other, *self]) if isinstance(other, list | tuple) else NotImplemented

    def __mul__(self, times: Any) -> Any:
        return Size(list.__mul__(self, times))

    __rmul__ = __mul__
