"""How kernels are called.

A kernel is `kernel(arguments, arrays, begin, end, scratch)` and runs the tasks `begin` to `end`.
`arguments` is a table of words, written once when the call is planned. `arrays` is a Python tuple
of NumPy arrays, and the kernel reads their addresses itself, so that a call has nothing to set up.
"""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterable

import numpy as np

from ..backend import Launch, Locator, Region
from ..errors import precondition_not_met
from ..tile.builder import TaskKernel
from ..tile.expr import Expr
from ..tile.ir import WORD
from .builder import CPUFunction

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
            "CPU kernels read tuples and arrays as 64-bit CPython and NumPy lay them out, but "
            f"{sys.implementation.name} {sys.version} with NumPy {np.__version__} differs"
        )


def data_address(array: Expr) -> Expr:
    return array.builder.pointer(array + _ARRAY_DATA).load()


def encode(arguments: Iterable[int | Region], locate: Locator) -> list[int]:
    """The words that `CPUKernel` reads."""
    words = []
    for argument in arguments:
        if isinstance(argument, Region):
            position, offset = locate(argument.buffer)
            words += [position, offset + argument.layout.offset * argument.dtype.itemsize]
        else:
            words.append(argument)
    return words


def nested(launch: Launch | None) -> list[int | Region]:
    """The arguments that `next_kernel` reads: a launch's kernel, its length in words, its own."""
    if not launch:
        return [0, 0]
    length = len(launch.arguments) + sum(type(x) is Region for x in launch.arguments)
    return [launch.kernel.address, length, *launch.arguments]


class CPUKernel(CPUFunction, TaskKernel):
    def __init__(self) -> None:
        super().__init__()
        words = [self.parameter() for _ in range(5)]
        arguments, self._arrays, self.begin, self.end, self.scratch = words
        #: The place of the next argument.
        self.cursor = self.pointer(arguments)

    def next_scalar(self, dtype: np.dtype = WORD) -> Expr:
        value = self.cursor.view(dtype).load()
        self.cursor += 1
        return value

    def next_address(self) -> Expr:
        position, offset = self.next_words(2)
        return data_address(self.pointer(self._arrays + _TUPLE_ITEMS)[position]) + offset

    def next_kernel(self) -> tuple[Expr, Callable[[Expr, Expr, Expr], None]]:
        address, length = self.next_words(2)
        call = functools.partial(self.call, address, self.cursor.address(), self._arrays)
        self.cursor += length
        return address != 0, call
