"""Writes the tile IR from Python: operators give arithmetic, and `with` gives control flow."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from .expr import BOOL, Expr, fma, unify, where
from .ir import BYTE, PLACE, WORD, Statement, listing


class Function:
    """A function of 64-bit words, which hold integers or addresses.

    A back end's subclass writes what its printer lacks in other statements.
    """

    def __init__(self) -> None:
        self.parameters: list[Expr] = []
        self.body: list[Statement] = []
        self._block = self.body
        self._serial = itertools.count()
        #: For each mask that `first_lanes` has made, its count.
        self.counts: dict[int, Expr] = {}

    def __str__(self) -> str:
        return "\n".join(listing(self.body))

    def parameter(self) -> Expr:
        self.parameters.append(Expr(self, WORD, next(self._serial)))
        return self.parameters[-1]

    def value(
        self, opcode: str, dtype: np.dtype, lanes: int, *operands: Expr, parameter: Any = None
    ) -> Expr:
        """Add a statement that has a result."""
        result = Expr(self, dtype, next(self._serial), lanes)
        self._block.append(Statement(opcode, result, operands, parameter))
        return result

    def do(self, opcode: str, *operands: Expr, parameter: Any = None) -> None:
        self._block.append(Statement(opcode, None, operands, parameter))

    # Arithmetic

    def constant(self, value: Any, dtype: np.dtype = WORD) -> Expr:
        array = np.array(value, dtype)
        return Expr(self, dtype, array, array.size)

    def word(self, value: Expr | int) -> Expr:
        return value if isinstance(value, Expr) else self.constant(value)

    def emit(self, opcode: str, dtype: np.dtype, *operands: Expr) -> Expr:
        lanes = max([x.lanes for x in operands])
        return self.value(opcode, dtype, lanes, *[self.splat(x, lanes) for x in operands])

    def divmod(self, x: Expr, y: Expr | int) -> tuple[Expr, Expr]:
        """The quotient and the remainder, for a count x and a positive y."""
        x, y = unify(x, y)
        quotient = self.emit("udiv", x.dtype, x, y)
        return quotient, x - quotient * y

    def ceildiv(self, x: Expr, y: Expr | int) -> Expr:
        return self.divmod(x + y - 1, y)[0]

    def unravel(self, index: Expr, sizes: Sequence[Expr]) -> list[Expr]:
        """The coordinates of a flat index."""
        coordinates = []
        for size in reversed(sizes[1:]):
            index, coordinate = self.divmod(index, size)
            coordinates.append(coordinate)
        return [index, *reversed(coordinates)]

    def dot(self, x: Expr, y: Expr, total: Expr, dtype: np.dtype) -> Expr:
        """Add products of elements of a dtype. If it is narrower than the total, several of them
        lie in each lane of x and y."""
        if dtype == total.dtype:
            return fma(x, y, total)
        x, y = (self.splat(z, total.lanes) for z in (x, y))
        return self.value("dot", total.dtype, total.lanes, x, y, total, parameter=dtype)

    # Lanes

    def splat(self, x: Expr, lanes: int) -> Expr:
        return x if x.lanes == lanes else self.value("splat", x.dtype, lanes, x)

    def full(self, value: Any, dtype: np.dtype, lanes: int) -> Expr:
        return self.splat(self.constant(value, dtype), lanes)

    def shuffle(self, x: Expr, y: Expr, picks: Iterable[int]) -> Expr:
        """Pick lanes from those of x followed by those of y."""
        picks = tuple(picks)
        return self.value("shuffle", x.dtype, len(picks), x, y, parameter=picks)

    def lane(self, x: Expr, n: int) -> Expr:
        return x if x.lanes == 1 else self.shuffle(x, x, [n])

    def lane_numbers(self, lanes: int, dtype: np.dtype = WORD) -> Expr:
        return self.constant(range(lanes) if lanes > 1 else 0, dtype)

    def first_lanes(self, count: Expr, lanes: int) -> Expr:
        """A mask of the first `count` lanes, for a count within the range of int32."""
        mask = self.lane_numbers(lanes, np.dtype(np.int32)) < count.astype(np.int32)
        self.counts[mask.ref] = count
        return mask

    def any(self, mask: Expr) -> Expr:
        return mask if mask.lanes == 1 else self.value("any", BOOL, 1, mask)

    def across(self, combine: Callable[[Expr, Expr], Expr], x: Expr) -> Expr:
        """Combine a vector's lanes, in a fixed order."""
        while half := x.lanes // 2:
            x = combine(self.shuffle(x, x, range(half)), self.shuffle(x, x, range(half, 2 * half)))
        return x

    # Memory

    def pointer(self, address: Expr, dtype: np.dtype = WORD) -> Pointer:
        return Pointer(self.value("pointer", PLACE, 1, address), dtype)

    def local(self, dtype: np.dtype, count: int) -> Pointer:
        """Memory that stays in registers, if it is reached only at constant offsets."""
        return Pointer(self.value("local", PLACE, 1, parameter=(_stored(dtype), count)), dtype)

    def load(self, at: Pointer, lanes: int, mask: Expr | None, step: Expr | int) -> Expr:
        if isinstance(step, Expr) or step != 1:
            return at.gather(self.lane_numbers(lanes) * step, mask)
        if mask is None:
            return self.value("load", at.dtype, lanes, at.place)
        count = self.counts.get(mask.ref)
        return self.value("load", at.dtype, lanes, at.place, mask, parameter=count)

    def store(self, at: Pointer, x: Expr, mask: Expr | None, step: Expr | int) -> None:
        if isinstance(step, Expr) or step != 1:
            offsets = self.lane_numbers(x.lanes) * step
            self.do("scatter", at.place, offsets, x, self.or_all(mask, x.lanes))
        elif mask is None:
            self.do("store", at.place, x)
        else:
            self.do("store", at.place, x, mask, parameter=self.counts.get(mask.ref))

    def or_all(self, mask: Expr | None, lanes: int) -> Expr:
        return self.full(True, BOOL, lanes) if mask is None else mask

    # Control flow

    def variable(self, initial: Expr) -> Variable:
        return Variable(self.value("variable", PLACE, 1, initial), initial.dtype, initial.lanes)

    @contextmanager
    def _inside(self, opcode: str, result: Any, *operands: Expr) -> Iterator[Any]:
        outer, self._block = self._block, []
        outer.append(Statement(opcode, result, operands, None, self._block))
        yield result
        self._block = outer

    def when(self, condition: Expr) -> AbstractContextManager[None]:
        return self._inside("when", None, condition)

    def loop(
        self, start: Expr | int, stop: Expr | int, step: Expr | int = 1
    ) -> AbstractContextManager[Expr]:
        index = Expr(self, WORD, next(self._serial))
        return self._inside("for", index, *map(self.word, (start, stop, step)))

    @contextmanager
    def repeat(self) -> Iterator[Callable[[Expr], None]]:
        """An endless loop. Calling what it gives leaves the loop unless a condition holds."""
        with self._inside("repeat", None):
            yield lambda condition: self.do("while", condition)

    def vectors(self, count: Expr, lanes: int) -> Iterator[tuple[Expr, Expr | None]]:
        """Iterating writes a loop over a row's whole vectors, then code for a last, masked one."""
        whole = count & -lanes
        with self.loop(0, whole, lanes) as column:
            yield column, None
        with self.when(whole < count):
            yield whole, self.first_lanes(count - whole, lanes)


def _stored(dtype: np.dtype) -> np.dtype:
    return BYTE if dtype == BOOL else dtype


class Variable:
    """A value that a loop carries, or that a branch changes. It stays in a register."""

    def __init__(self, name: Expr, dtype: np.dtype, lanes: int) -> None:
        self._name, self.dtype, self.lanes = name, dtype, lanes

    def get(self) -> Expr:
        return self._name.builder.value("get", self.dtype, self.lanes, self._name)

    def set(self, value: Expr) -> None:
        self._name.builder.do("set", self._name, value)


class Accumulator:
    """A tile of sums in registers: so many rows, each of so many vectors."""

    def __init__(self, zero: Expr, rows: int, vectors: int) -> None:
        self._fn = fn = zero.builder
        self._sums = [[fn.variable(zero) for _ in range(vectors)] for _ in range(rows)]

    def dot(self, column: Iterable[Expr], row: Sequence[Expr], dtype: np.dtype) -> None:
        """Add the product of a column of scalars and a row of vectors."""
        for scalar, sums in zip(column, self._sums, strict=True):
            factor = self._fn.splat(scalar, row[0].lanes)
            for total, vector in zip(sums, row, strict=True):
                total.set(self._fn.dot(factor, vector, total.get(), dtype))

    def get(self) -> list[list[Expr]]:
        return [[total.get() for total in row] for row in self._sums]


class Pointer:
    """A place of elements, which need no alignment beyond their own. A bool takes a byte."""

    def __init__(self, place: Expr, dtype: np.dtype) -> None:
        self.place, self.dtype = place, dtype
        self.function: Function = place.builder

    def __add__(self, offset: Expr | int) -> Pointer:
        fn, dtype = self.function, _stored(self.dtype)
        place = fn.value("offset", PLACE, 1, self.place, fn.word(offset), parameter=dtype)
        return Pointer(place, self.dtype)

    def __getitem__(self, offset: Expr | int) -> Expr:
        return (self + offset).load()

    def __setitem__(self, offset: Expr | int, value: Expr) -> None:
        (self + offset).store(value)

    def view(self, dtype: np.dtype) -> Pointer:
        return Pointer(self.place, dtype)

    def address(self) -> Expr:
        return self.function.value("address", WORD, 1, self.place)

    def where(self, condition: Expr, other: Pointer) -> Pointer:
        """This place if a condition holds, and else another."""
        return self.function.pointer(where(condition, self.address(), other.address()), self.dtype)

    def prefetch(self, to_write: bool = False, level: int = 1) -> None:
        """Start to fetch a line into a level of the cache. Any address will do."""
        self.function.do("prefetch", self.place, parameter=(to_write, level))

    def load(self, lanes: int = 1, mask: Expr | None = None, step: Expr | int = 1) -> Expr:
        """Read elements that are `step` apart. Lanes outside the mask read as zero."""
        stored = self.view(_stored(self.dtype))
        return self.function.load(stored, lanes, mask, step).astype(self.dtype)

    def gather(self, offsets: Expr, mask: Expr | None = None) -> Expr:
        fn, lanes = self.function, offsets.lanes
        operands = self.place, offsets, fn.or_all(mask, lanes)
        return fn.value("gather", _stored(self.dtype), lanes, *operands).astype(self.dtype)

    def store(self, value: Expr, mask: Expr | None = None, step: Expr | int = 1) -> None:
        stored = _stored(self.dtype)
        self.function.store(self.view(stored), value.astype(stored), mask, step)


class Kernel(Function):
    """A function that is launched. It reads its arguments in the order of `Launch.arguments`."""

    def next_scalar(self, dtype: np.dtype = WORD) -> Expr:
        raise NotImplementedError

    def next_address(self) -> Expr:
        """Read the argument for a `Region`."""
        raise NotImplementedError

    def next_words(self, count: int) -> list[Expr]:
        return [self.next_scalar() for _ in range(count)]

    def next_pointer(self, dtype: np.dtype) -> Pointer:
        return self.pointer(self.next_address(), dtype)


class TaskKernel(Kernel):
    """A kernel that one thread calls for the tasks `begin` to `end`, with memory of its own."""

    begin: Expr
    end: Expr
    scratch: Expr

    def next_kernel(self) -> tuple[Expr, Callable[[Expr, Expr, Expr], None]]:
        """Read what `Target.nested` gave. Gives whether there is a kernel, and a function that
        calls it with `begin`, `end` and `scratch`."""
        raise NotImplementedError

    def compile(self) -> Any:
        """Gives an object with the `address` of its code, which lives as long as that does."""
        raise NotImplementedError


def offset_of(coordinates: Sequence[Expr], strides: Sequence[Expr]) -> Expr:
    first, *rest = (index * stride for index, stride in zip(coordinates, strides, strict=True))
    return sum(rest, first)
