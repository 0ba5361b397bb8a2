"""How kernels are called.

A kernel is `kernel(arguments, arrays, begin, end, scratch)` and runs the tasks `begin` to `end`.
`arguments` is a table of words, written once when the call is planned. `arrays` is a Python tuple
of NumPy arrays, and the kernel reads their addresses itself, so that a call has nothing to set up.
"""

import ctypes
import sys
from collections.abc import Iterable

import numpy as np

from ..backend import Locator, Region
from ..errors import precondition_not_met
from ..tile.expr import Expr
from .llvm import WORD, Function, Pointer

_TUPLE_ITEMS = tuple.__basicsize__  # the items follow the fixed part of a tuple
_ARRAY_DATA = object.__basicsize__  # `data` is the first field of NumPy's PyArrayObject


def _word_at(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def check_layouts() -> None:
    """Raise unless tuples and arrays hold their addresses where kernels read them."""
    arrays: tuple[np.ndarray, ...] = (np.empty(3), np.empty((2, 4))[1, 1:], np.empty(()))
    has_addresses = sys.implementation.name == "cpython" and sys.maxsize > 1 << 32  # from `id`
    if not has_addresses or not all(
        _word_at(id(arrays) + _TUPLE_ITEMS + n * WORD.itemsize) == id(x)
        and _word_at(id(x) + _ARRAY_DATA) == x.ctypes.data
        for n, x in enumerate(arrays)
    ):
        raise precondition_not_met(
            "CPU kernels read tuples and arrays as 64-bit CPython and NumPy 2 lay them out, but "
            f"{sys.implementation.name} {sys.version} with NumPy {np.__version__} differs"
        )


def data_address(fn: Function, array: Expr) -> Expr:
    return fn.pointer(array + _ARRAY_DATA).load()


def encode(arguments: Iterable[int | Region], locate: Locator) -> list[int]:
    """The words that `KernelFunction` reads."""
    words = []
    for argument in arguments:
        if isinstance(argument, Region):
            position, offset = locate(argument.buffer)
            words += [position, offset + argument.layout.offset * argument.dtype.itemsize]
        else:
            words.append(argument)
    return words


class KernelFunction(Function):
    """A kernel being printed. It reads its arguments in the order of `Launch.arguments`."""

    def __init__(self) -> None:
        super().__init__(5)
        arguments, arrays, self.begin, self.end, self.scratch = self.parameters
        self._next = self.pointer(arguments)
        self._arrays = self.pointer(arrays + _TUPLE_ITEMS)

    def next_scalar(self, dtype: np.dtype = WORD) -> Expr:
        value = Pointer(self, dtype, self._next.ref).load()
        self._next += 1
        return value

    def next_words(self, count: int) -> list[Expr]:
        return [self.next_scalar() for _ in range(count)]

    def next_address(self) -> Expr:
        position, offset = self.next_words(2)
        return data_address(self, self._arrays[position]) + offset

    def unravel(self, index: Expr, sizes: list[Expr]) -> list[Expr]:
        """The coordinates of a flat index."""
        coordinates = []
        for size in reversed(sizes[1:]):
            index, coordinate = self.divmod(index, size)
            coordinates.append(coordinate)
        return [index, *reversed(coordinates)]


def dot(coordinates: list[Expr], strides: list[Expr]) -> Expr:
    first, *rest = (index * stride for index, stride in zip(coordinates, strides, strict=True))
    return sum(rest, first)
