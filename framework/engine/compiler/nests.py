"""Writes a fused group as a nest: the program for one element, and the grid that it runs on.

y = x + b, of [8, 3] and [3]      8 rows, 3 columns: t0 = load x; t1 = load b; store y, t0 + t1
"""

import itertools
from collections.abc import Callable, Container
from typing import Any

from paddle.devices.backend import Loops, Region, Slot
from paddle.devices.layout import Layout, collapse, is_one, refine
from paddle.devices.symbolic import SymInt, ceildiv, computed, hint_of
from paddle.devices.tile.expr import Expr
from paddle.devices.tile.nest import Extent, Level, Nest, NestBuilder

from ..graph.nodes import Var
from .fuse import Group, in_order
from .steps import TILE, Access, Loop

_SHORT = 4
_TASK = 1 << 10  # elements; threads take several tasks at a time if they are cheap
_SQUARE = 64  # the side of the blocks in which a transposed operand is walked, to stay in cache


def _rows_of_a_task(rows: int, tile: int) -> int:
    return min(max(_TASK // tile, 1), rows)


class _Writer:
    def __init__(self, group: Group, row: int | None = None) -> None:
        """`row` is the number of columns that a template wants."""
        self.group = group
        self.builder = NestBuilder()
        self.regions: dict[Access, Region] = {}
        self.scalars: list[Any] = []
        self.values: dict[Var, Expr] = {}
        edges = in_order(group.breaks | {row or group.columns or group.size, group.size})[::-1]
        columns = edges[-1]
        rows = [outer // inner for outer, inner in itertools.pairwise(edges)]
        self._grid = (*(rows or [1]), columns)
        # Vectors along a row of a few elements would be mostly empty, so a longer axis is the row.
        self._order = list(range(len(self._grid)))
        longer = [n for n, size in enumerate(rows) if hint_of(size) >= 4 * hint_of(columns)]
        if type(columns) is int and columns <= _SHORT and longer and not (row or group.columns):
            self._order.append(self._order.pop(longer[-1]))
        self.shape = tuple(self._grid[n] for n in self._order)

    def region(self, access: Access) -> tuple[int, Level]:
        refined = refine(access.runs, self._grid)
        assert refined is not None
        strides = tuple(refined[n] for n in self._order)
        layout = Layout(self.shape, strides, access.offset)
        is_number = bool(access.buffer and access.buffer.spec.weak)
        self.regions.setdefault(access, Region(access.buffer, access.dtype, layout, is_number))
        level = Level.ELEMENT if strides[-1] else Level.ROW if any(strides) else Level.KERNEL
        return list(self.regions).index(access), level

    def read(self, access: Access, times: int) -> Any:
        dtype = access.dtype.numpy
        if access.is_indirect:
            region, level = self.region(access.repeated(times))
            code = self.builder.code
            return lambda by: self.builder.add(
                "pick", dtype, region, max(level, code[by.ref].level), by
            )
        if access.is_constant:  # an argument, so that another size or rate needs no new kernel
            value = access.buffer.constant
            self.scalars.append(value if type(value) is SymInt else dtype.type(value))
            return self.builder.add("scalar", dtype, len(self.scalars) - 1, Level.KERNEL)
        if access.buffer in self.values:
            return self.values[access.buffer]
        opcode = "load" if access.buffer else "position"
        return self.builder.add(opcode, dtype, *self.region(access.repeated(times)))

    def add(self, loop: Loop, is_stored: bool) -> None:
        builder, output, reduction = self.builder, loop.output, loop.reduction
        times, dtype = self.group.size // loop.size, loop.output.dtype.numpy
        value = loop.compute(*(self.read(access, times) for access in loop.inputs)).astype(dtype)
        if reduction and reduction.block:
            region, _ = self.region(output._replace(runs=collapse([(loop.size, 1)])))
            builder.add("down", dtype, (reduction.combine, region), Level.ELEMENT, value)
            return
        if reduction:
            value = builder.add("across", dtype, reduction.combine, Level.ROW, value)
            times, tiles = reduction.columns, ceildiv(reduction.columns, reduction.tile)
            output = output._replace(runs=collapse([(loop.size // times, tiles)]))
        if not loop.is_partial:
            self.values[output.buffer] = value
        if is_stored:
            region, _ = self.region(output.repeated(times))
            builder.add(
                "store", dtype, region, Level.ELEMENT if is_one(times) else Level.ROW, value
            )

    def extent(self, is_strided: bool) -> Extent:
        group, columns = self.group, self.shape[-1]
        rows = group.size // columns
        if group.across or group.has_row_loops:
            tile = group.across.tile if group.across else columns
        else:
            tile = computed(min, columns, _SQUARE if is_strided and not is_one(rows) else TILE)
        if group.down:
            return Extent(self.shape, tile, group.down.block, group.down.segment)
        return Extent(self.shape, tile, computed(_rows_of_a_task, rows, tile), rows)

    def write(self, stored: Callable[[Var], bool]) -> Loops:
        group = self.group
        for loop in sorted(group.loops, key=group.loops.__getitem__):
            self.add(loop, stored(loop.output.buffer))
        regions = list(self.regions.values())
        strides = [region.layout.strides[-1] for region in regions]
        steps = tuple(x if type(x) is int and -1 <= x <= 2 else None for x in strides)
        nest = Nest(len(self.shape) - 1, steps, tuple(self.builder.code))
        return Loops(nest, self.extent(None in steps), regions, self.scalars)


def loops_of(group: Group, stored: Container[Var]) -> Loops:
    """`stored` holds the buffers that are needed in memory."""
    return _Writer(group).write(stored.__contains__)


def slot_of(group: Group, stored: Container[Var], matrix: Region, is_private: bool) -> Slot:
    """For a group that makes or takes a template's matrix, which the template then places."""
    loops = _Writer(group, matrix.layout.shape[-1]).write(
        lambda x: x is matrix.buffer or x in stored
    )
    regions = [x._replace(buffer=None) if x.buffer is matrix.buffer else x for x in loops.regions]
    position = [x.buffer for x in loops.regions].index(matrix.buffer)
    return Slot(loops._replace(regions=regions), position, is_private)
