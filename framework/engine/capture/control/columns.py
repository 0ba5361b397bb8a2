"""How a recording holds a list whose length only a run decides: as a few tensors.

Items are tensors, numbers or tuples of them. Each place in an item has a *column*, which stacks
what all the items have there. Tensors of different shapes are padded, and their sizes are kept.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import ops
from paddle.devices import dtypes
from paddle.devices.errors import invalid_type
from paddle.ops.core.axes import along, as_axis
from paddle.ops.core.sizes import apply
from paddle.ops.core.spec import SCALARS

from ... import mode
from ...runtime import branching
from ...tensor.operand import Operand
from ...tensor.pytree import leaves, mapped


def _resized(dims: tuple[Any, ...], axis: int, size: Any) -> tuple[Any, ...]:
    return (*dims[:axis], size, *dims[axis + 1 :])


def _padded(x: Any, axis: int, size: Any) -> Any:
    if x.dims[axis] == size:
        return x
    zeros = ops.full(0, _resized(x.dims, axis, size - x.dims[axis]), x.dtype)
    return ops.reshape(ops.concat(x, zeros, axis=axis), _resized(x.dims, axis, size))


def _spec(x: Any) -> Any:
    return x._spec if isinstance(x, Operand) else SCALARS[type(x)]


def uneven_axes(shapes: Sequence[tuple[Any, ...]]) -> set[int]:
    """Return the axes along which shapes may differ."""
    return {axis for axis, sizes in enumerate(zip(*shapes, strict=False)) if len(set(sizes)) > 1}


@dataclass(frozen=True, eq=False)
class Column:
    #: The first axis counts the items.
    padded: Any
    #: For each of the items' axes along which they may differ, the size of every item.
    lengths: dict[int, Any]
    is_numbers: bool = False

    @staticmethod
    def of(x: Any) -> Column:
        """Return a column of one item."""
        spec = _spec(x)
        return Column(ops.stack(ops.convert(x, spec.dtype)), {}, spec.weak)

    @staticmethod
    def joined(columns: Sequence[Column]) -> Column:
        """Return the items of one column after another's."""
        if len({(x.is_numbers, x.padded.dtype, x.padded.ndim) for x in columns}) > 1:
            raise invalid_type(
                "a list whose length depends on a tensor takes items of one dtype and one number "
                f"of axes, but got {' and '.join(sorted({x.described() for x in columns}))}"
            )
        uneven = uneven_axes([x.padded.dims[1:] for x in columns])
        parts, lengths = [x.padded for x in columns], {}
        for axis in sorted(uneven.union(*(x.lengths for x in columns))):
            sizes = dict.fromkeys(x.dims[axis + 1] for x in parts)
            longest = functools.reduce(functools.partial(apply, max), sizes)
            parts = [_padded(x, axis + 1, longest) for x in parts]
            lengths[axis] = ops.concat(*(x.sizes(axis) for x in columns))
        return Column(ops.concat(*parts), lengths, columns[0].is_numbers)

    def described(self) -> str:
        label = self.padded.dtype.label
        return f"{label} numbers" if self.is_numbers else f"{label}{list(self.padded.dims[1:])}"

    def sizes(self, axis: int) -> Any:
        """Return each item's size along one of its axes."""
        if axis in self.lengths:
            return self.lengths[axis]
        return ops.full(self.padded.dims[axis + 1], self.padded.dims[:1], dtypes.int64)

    def rows(self, subscript: Any) -> Column:
        """Return the items that a slice or a vector of positions picks."""
        lengths = {axis: sizes[subscript] for axis, sizes in self.lengths.items()}
        return Column(self.padded[subscript], lengths, self.is_numbers)

    def with_axis(self, axis: int) -> Column:
        """Return the items, each with a new axis of size 1."""
        dims = self.padded.dims
        lengths = {n + (n >= axis): sizes for n, sizes in self.lengths.items()}
        return Column(ops.reshape(self.padded, (*dims[: axis + 1], 1, *dims[axis + 1 :])), lengths)

    def item(self, index: Any) -> Any:
        x = self.padded[index]
        if self.is_numbers:
            return x.item() if mode.is_eager() else branching.item(x)
        for axis, sizes in self.lengths.items():
            x = x[(*[slice(None)] * axis, slice(sizes[index]))]
        return ops.copy(x)

    def _trimmed(self, name: str, but: int | None = None) -> Any:
        """Return the stack without its padding. Sizes have to be equal along every axis but one."""
        x = self.padded
        for axis, sizes in self.lengths.items():
            if axis != but:
                size = ops.max(ops.concat(sizes, ops.full(0, (1,), dtypes.int64)))
                message = f"(InvalidArgument) {name}: got tensors that differ along axis {axis}"
                ops.raise_if(ops.any(sizes != size), kind="ValueError", message=message)
                x = x[(*[slice(None)] * (axis + 1), slice(size))]
        return x

    def stack(self, axis: int) -> Any:
        """Return the items along a new axis."""
        order = list(range(1, self.padded.ndim))
        order.insert(as_axis(axis, self.padded.ndim), 0)
        return ops.copy(ops.transpose(self._trimmed("stack"), tuple(order)))

    def concat(self, axis: int) -> Any:
        """Return the items joined along an axis that they have. A 0-D one counts as a vector."""
        axis = as_axis(axis, self.padded.ndim - 1)
        if self.padded.ndim == 1:
            return self.stack(0)
        x = Column(self._trimmed("concat", but=axis), {}).stack(axis)
        count, longest = x.dims[axis : axis + 2]
        x = ops.reshape(x, (*x.dims[:axis], count * longest, *x.dims[axis + 2 :]))
        if axis not in self.lengths:
            return x
        is_filled = ops.iota((1, longest)) < self.lengths[axis][:, None]
        filled = ops.nonzero(ops.reshape(is_filled, (count * longest,)))
        return ops.gather(x, ops.slice(filled, along(1, 2, 0)), axis=axis)


def _is_held(x: Any) -> bool:
    return isinstance(x, Operand) or type(x) in SCALARS


def is_item(x: Any) -> bool:
    """Return whether a table can hold it. Writes to a list or a dict in there would be lost."""
    if isinstance(x, tuple):
        return any(map(_is_held, leaves(x))) and all(
            is_item(part) or isinstance(part, str | None) for part in x
        )
    return _is_held(x)


def pattern_of(item: Any) -> Any:
    """Return an item with `...` in the place of each tensor and number."""
    return mapped(lambda x: ... if _is_held(x) else x, item)


def held_in(item: Any) -> list[Any]:
    """Return what an item has for each column."""
    return list(filter(_is_held, leaves(item)))


@dataclass(frozen=True, eq=False)
class Table:
    pattern: Any
    columns: tuple[Column, ...]

    @staticmethod
    def of(items: Sequence[Any]) -> Table:
        """Return the table of one item or more."""
        if others := [x for x in items if not is_item(x)]:
            raise invalid_type(
                "a list whose length depends on a tensor takes tensors, numbers and tuples of "
                f"them, but got a {type(others[0]).__name__}"
            )
        return Table.joined(
            [Table(pattern_of(x), tuple(map(Column.of, held_in(x)))) for x in items]
        )

    @staticmethod
    def joined(tables: Sequence[Table]) -> Table:
        """Return the items of one table after another's."""
        if len(patterns := {repr(x.pattern) for x in tables}) > 1:
            raise invalid_type(
                "a list whose length depends on a tensor takes items that are alike, but got "
                + " and ".join(sorted(patterns)).replace("Ellipsis", "x")
            )
        columns = zip(*(x.columns for x in tables), strict=True)
        return Table(tables[0].pattern, tuple(map(Column.joined, columns)))

    @property
    def count(self) -> Any:
        return self.columns[0].padded.dims[0]

    def map(self, function: Callable[[Column], Column]) -> Table:
        return Table(self.pattern, tuple(map(function, self.columns)))

    def item(self, index: Any) -> Any:
        found = (column.item(index) for column in self.columns)
        return mapped(lambda _: next(found), self.pattern, type(...))

    def __iter__(self) -> Iterator[Any]:
        return map(self.item, range(self.count))
