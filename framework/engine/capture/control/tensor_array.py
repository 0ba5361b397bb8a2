"""A list whose length only a run of the Program decides."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_type, out_of_range
from paddle.ops.core.signature import freeze
from paddle.ops.core.sizes import apply

from ...graph.blocks import BlockRecorder
from ...tensor.modes import current_mode
from ...tensor.operand import Operand, size_is
from ...tensor.pytree import leaves
from ...tensor.settings import GRAD_ENABLED, setting
from . import aliases
from .columns import Column, Table

#: A list only holds tensors, so they keep their histories under `no_grad` too.
_keeping_history = setting(GRAD_ENABLED, True)


def _simplest(table: Table | None) -> Any:
    if table is None or table.pattern is not ...:
        return table
    (column,) = table.columns
    return table if column.lengths or column.is_numbers else column.padded


class TensorArray:
    """Its items are tensors of one dtype and number of axes, numbers, or tuples of those."""

    #: What it stands for in eager mode.
    kind: type = list

    def __init__(self, stacked: Any = None) -> None:
        #: A tensor if the items have one shape, or else a Table. None says that there are none.
        self.stacked = _simplest(stacked) if type(stacked) is Table else stacked
        self._home = current_mode()

    @staticmethod
    def of(items: Iterable[Any]) -> TensorArray:
        """Return a new array with the items of a list or of another array."""
        array = TensorArray()
        array.extend(items)
        return array

    @property
    def table(self) -> Any:
        is_tensor = isinstance(self.stacked, Operand)
        return Table(..., (Column(self.stacked, {}),)) if is_tensor else self.stacked

    @property
    def count(self) -> Any:
        """The length, as a size."""
        return 0 if self.stacked is None else self.table.count

    def hold(self, stacked: Any) -> None:
        if isinstance(recorder := current_mode(), BlockRecorder) and recorder is not self._home:
            recorder.arrays.setdefault(self, self.stacked)
        self.stacked = stacked

    def append(self, x: Any) -> None:
        self.extend([x])

    @_keeping_history
    def extend(self, items: Iterable[Any]) -> None:
        if isinstance(items, TensorArray):
            added = source = items.table
        else:
            added = Table.of(source) if (source := list(items)) else None
        if added is not None:
            table = added if self.stacked is None else Table.joined([self.table, added])
            self.hold(aliases.derived(_simplest(table), self.stacked, source))

    def pop(self, index: Any = -1) -> Any:
        if isinstance(index, slice):
            raise invalid_type("got a slice of a list of unknown length, expected one position")
        item, count = self[index], self.count
        rows = ops.iota((apply(max, count - 1, 0),))
        self.hold(self._rows(rows + (rows >= index + (index < 0) * count)).stacked)
        return item

    __delitem__ = pop

    def insert(self, index: Any, x: Any) -> None:
        index, last = self._position(index), self.count
        index = ops.minimum(ops.maximum(ops.where(index < 0, index + last, index), 0), last)
        self.append(x)
        rows = ops.iota((last + 1,))
        rows = ops.where(rows == index, last, ops.where(rows > index, rows - 1, rows))
        self.hold(self._rows(rows).stacked)

    def reverse(self) -> None:
        self.hold(self[::-1].stacked)

    def copy(self) -> TensorArray:
        twin = TensorArray(self.stacked)
        twin.kind = self.kind
        return twin

    def repeated(self, times: Any) -> TensorArray:
        """Return what `*` makes of a list."""
        total = self.count * apply(max, freeze("times", times), 0)
        return self._rows(ops.iota((total,)) % apply(max, self.count, 1))

    @_keeping_history
    def _rows(self, subscript: Any) -> TensorArray:
        if self.stacked is None:
            return TensorArray()
        table = self.table.map(lambda column: column.rows(subscript))
        return TensorArray(aliases.derived(table, self.stacked))

    def unzipped(self) -> list[TensorArray]:
        """Return an array for each place in the items, which are tuples."""
        if self.stacked is None or not isinstance(self.table.pattern, tuple):
            raise invalid_type("got a list of unknown length to unzip, expected tuples in it")
        columns, tables = iter(self.table.columns), []
        for pattern in self.table.pattern:
            own = tuple(next(columns) for x in leaves(pattern) if x is ...)
            if not own:
                raise invalid_type(f"got {pattern!r} in a list of unknown length, expected Tensors")
            tables.append(aliases.derived(Table(pattern, own), self.stacked))
        return list(map(TensorArray, tables))

    def column(self) -> Column:
        """Return the items, which are not tuples."""
        if self.stacked is None or size_is(self.count, 0):
            raise out_of_range("got a tensor array that is empty, expected at least one Tensor")
        if self.table.pattern is not ...:
            raise invalid_type("got a list of tuples, expected a list of Tensors")
        return self.table.columns[0]

    def stack(self, axis: int) -> Any:
        """Return the items along a new axis."""
        return self.column().stack(axis)

    def concat(self, axis: int) -> Any:
        """Return the items joined along an axis that they have."""
        return self.column().concat(axis)

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(self.count))

    @_keeping_history
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._rows(index)
        if self.stacked is None:
            raise out_of_range("got an index into a tensor array that is empty")
        index = ops.reshape(index, ()) if isinstance(index, Operand) and index.ndim else index
        return aliases.derived(self.table.item(index), self.stacked)

    def _position(self, index: Any) -> Any:
        return ops.reshape(ops.cast(index, dtypes.int64), ())

    def _replace(self, index: Any, x: Any, length: Any) -> None:
        last, rows = self.count, ops.iota((length,))
        self.append(x)
        self.hold(self._rows(ops.where(rows == index, last, rows)).stacked)

    def __setitem__(self, index: Any, x: Any) -> None:
        index, count = self._position(index), self.count
        self._replace(ops.checked(ops.where(index < 0, index + count, index), count), x, count)

    def write(self, index: Any, x: Any) -> None:
        """Replace an item, or add one if the index is the length."""
        index = ops.checked(self._position(index), self.count + 1)
        self._replace(index, x, freeze("length", ops.maximum(index + 1, self.count)))

    def __len__(self) -> int:
        return self.count


class Slots(TensorArray):
    """What `[None] * n` gives: a list of a fixed, unknown length that is filled in by position.

    It keeps the items in the order that they came, and for each position the number of its item.
    """

    def __init__(self, count: Any) -> None:
        self._items = TensorArray()
        self._numbers = TensorArray(ops.full(-1, (count,), dtypes.int64))
        self._count = count

    def _filled(self, numbers: Any) -> Any:
        message = "(InvalidType) got an item of a list that is still None, expected a Tensor"
        ops.raise_if(ops.any(numbers < 0), "TypeError", message)
        if self._items.stacked is None:
            raise invalid_type("reads from a list of unknown length that holds only None")
        return ops.maximum(numbers, 0)

    @property
    def stacked(self) -> Any:
        return self._items._rows(self._filled(self._numbers.stacked)).stacked

    @property
    def count(self) -> Any:
        return self._count

    def hold(self, stacked: Any) -> None:
        raise invalid_type("a list of unknown length that began as None can only have items set")

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._items._rows(self._filled(self._numbers.stacked[index]))
        return self._items[self._filled(self._numbers[index])]

    def __setitem__(self, index: Any, x: Any) -> None:
        self._numbers[index] = ops.full(self._items.count, (), dtypes.int64)
        self._items.append(x)
