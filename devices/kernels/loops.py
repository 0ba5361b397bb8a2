"""A fused loop nest as vector code.

A task is a block of rows and a tile of columns. Each row is swept once for every reduction that a
later value depends on, so a layer norm reads memory once and does the rest in cache.

In another template's slot, a nest runs on whichever rows and columns that template calls it for.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ..backend import Launch, Loops, Slot
from ..symbolic import ceildiv, computed, estimate, exact_quotient, hint_of
from ..target import Target
from ..tile import maths, xp
from ..tile.builder import Pointer, TaskKernel, Variable, offset_of
from ..tile.expr import Expr
from ..tile.ir import WORD
from ..tile.nest import Instruction, Level, Nest, identity, stages
from .elements import Elements

#: How much a template makes before its epilogue runs, which stays in the nearest cache.
STRIP_BYTES = 1 << 14

_EFFECTS = ("store", "down", "across")
_REREAD = ("load", "position")
_STRETCH = 64  # vectors that are summed on their own first, for accuracy
#: Lanes for long formulas. Where that is two registers, each hides the other's latency.
_WIDE = 16
#: From so many rows, those that fit in `_WIDE` lanes get a kernel for their very length.
_MANY_ROWS = 32
#: Roughly the nanoseconds of an instruction for one element.
_COSTS = dict.fromkeys(maths.FUNCTIONS, 0.2) | {
    "load": 0.05,
    "pick": 0.3,
    "store": 0.08,
    "down": 0.05,
}


class _Sweeps:
    """Which instructions each sweep over a row runs, and which values wait in scratch memory."""

    def __init__(self, code: Sequence[Instruction]) -> None:
        self.stages = stages(code)
        self.bodies: list[list[int]] = []
        self.spills: dict[int, None] = {}
        self.downs = [n for n, step in enumerate(code) if step.opcode == "down"]
        done: set[int] = set()
        for stage in range(max(self.stages) + 1):
            pending = [
                n
                for n, step in enumerate(code)
                if (step.opcode == "across" and self.stages[n] == stage + 1)
                or (
                    step.opcode in _EFFECTS
                    and step.level is Level.ELEMENT
                    and self.stages[n] == stage
                )
            ]
            body = set(pending)
            while pending:
                for n in code[pending.pop()].operands:
                    if n in done and code[n].opcode not in _REREAD:
                        self.spills[n] = None
                    elif code[n].level is Level.ELEMENT and n not in body:
                        body.add(n)
                        pending.append(n)
            done |= {n for n in body if code[n].level is Level.ELEMENT}
            # Stores come last, since a region may be overwritten in place.
            self.bodies.append(sorted(body, key=lambda n: (code[n].opcode == "store", n)))
        #: Scratch memory has a record for each vector of a row: its spilled values, and the totals
        #: of each reduction down. These are their places and its size, in bytes for each lane.
        self.places: dict[int, int] = {}
        self.record = 0
        for n in sorted([*self.spills, *self.downs], key=lambda n: -code[n].dtype.itemsize):
            self.places[n] = self.record
            self.record += code[n].dtype.itemsize
        self.record += (4 - self.record) % 8 if self.record else 0  # which staggers them in cache


class _Template:
    def __init__(self, target: Target, nest: Nest, lanes: int, has_tail: bool, width: int) -> None:
        """Rows of whole vectors need no code for a tail, which halves the time to compile. A
        `width` other than 0 is the length of every row, which is then one vector with no loop."""
        self.code, self.lanes, self.has_tail, self.width = nest.code, lanes, has_tail, width
        self.fn = fn = target.new_kernel()
        self.sweeps, self.elements = _Sweeps(nest.code), Elements(fn, nest)
        places = self.sweeps.places if width else {}
        self.registers = {n: fn.local(self.code[n].dtype, lanes) for n in places}
        self.elements.scalars(Level.KERNEL, 0)
        self.tile_number = fn.constant(0)

    def _take_columns(self, left: Expr, right: Expr) -> None:
        self.left, self.right = (
            map(self.fn.constant, (0, self.width)) if self.width else (left, right)
        )

    def in_tasks(self) -> TaskKernel:
        fn, columns = self.fn, self.elements.columns
        tile, block, segment = fn.next_words(3)
        tiles, blocks = fn.ceildiv(columns, tile), fn.ceildiv(segment, block)
        with fn.loop(fn.begin, fn.end) as task:
            block_number = task
            if not self.width:
                block_number, self.tile_number = fn.divmod(task, tiles)
            left = self.tile_number * tile
            self._take_columns(left, xp.minimum(left + tile, columns))
            segment_number, within = fn.divmod(block_number, blocks)
            first = segment_number * segment + within * block
            self._start_block()
            self._rows(first, xp.minimum(first + block, (segment_number + 1) * segment))
            self._end_block(block_number)
        return fn

    def in_slot(self, position: int) -> TaskKernel:
        """It runs on the rows `begin` to `end`. See `run_slot` for the rest."""
        fn, block = self.fn, self.fn.pointer(self.fn.scratch)
        left, right, self.elements.addresses[position], pitch = (block[n] for n in range(4))
        self._take_columns(left, right)
        self._rows(fn.begin, fn.end, (position, pitch))
        return fn

    def _rows(self, first: Expr, last: Expr, *pitches: tuple[int, Expr]) -> None:
        """`pitches` has the regions whose rows are evenly spaced, whatever their strides say."""
        fn, elements = self.fn, self.elements
        row = fn.variable(first)
        with fn.repeat() as while_:  # once for each stretch of rows that have one stride
            while_(row.get() < last)
            coordinates = fn.unravel(row.get(), elements.sizes)
            walks = [(offset_of(coordinates, strides), strides[-1]) for strides in elements.strides]
            for region, pitch in pitches:
                walks[region] = row.get() * pitch, pitch
            count = xp.minimum(elements.sizes[-1] - coordinates[-1], last - row.get())
            with fn.loop(0, count) as n:
                elements.offsets = [start + n * stride for start, stride in walks]
                for stage, body in enumerate(self.sweeps.bodies):
                    for at, value in elements.scalars(Level.ROW, stage):
                        at[self.tile_number] = value
                    if body:
                        self._sweep(body)
            row.set(row.get() + count)

    def _spill(self, n: int, column: Expr) -> Pointer:
        if self.width:
            return self.registers[n]
        record = self.fn.scratch + (column - self.left) * self.sweeps.record
        return self.fn.pointer(record + self.sweeps.places[n] * self.lanes, self.code[n].dtype)

    def _identity(self, n: int, combine: str) -> Expr:
        dtype = self.code[n].dtype
        return self.fn.full(identity(combine, dtype), dtype, self.lanes)

    def _start_block(self) -> None:
        for n in self.sweeps.downs:
            start = self._identity(n, self.code[n].parameter[0])
            with self.fn.loop(self.left, self.right, self.lanes) as column:
                self._spill(n, column).store(start)

    def _end_block(self, block_number: Expr) -> None:
        fn, lanes = self.fn, self.lanes
        for n in self.sweeps.downs:
            totals = self.elements.totals(self.code[n], block_number)
            with fn.loop(self.left, self.right, lanes) as column:
                mask = fn.first_lanes(self.right - column, lanes) if self.has_tail else None
                (totals + column).store(self._spill(n, column).load(lanes), mask)

    def _sweep(self, body: list[int]) -> None:
        fn, lanes = self.fn, self.lanes
        combines = {n: self.code[n].parameter for n in body if self.code[n].opcode == "across"}
        totals = {n: fn.variable(self._identity(n, combine)) for n, combine in combines.items()}
        whole = self.right - ((self.right - self.left) & (lanes - 1))
        sums = [n for n in totals if combines[n] == "add"]
        with fn.loop(self.left, whole, _STRETCH * lanes if sums else whole) as start:
            partial = {n: fn.variable(self._identity(n, "add")) for n in sums}
            stop = xp.minimum(start + _STRETCH * lanes, whole) if sums else whole
            with fn.loop(start, stop, lanes) as column:
                self._vectors(body, totals | partial, column, None)
            for n in sums:
                totals[n].set(totals[n].get() + partial[n].get())
        if self.has_tail:
            with fn.when(whole < self.right):
                self._vectors(body, totals, whole, fn.first_lanes(self.right - whole, lanes))
        for n, total in totals.items():
            self.elements.values[n] = fn.across(getattr(xp, combines[n]), total.get())

    def _vectors(
        self, body: list[int], totals: dict[int, Variable], column: Expr, mask: Expr | None
    ) -> None:
        values = dict(self.elements.values)

        def read(n: int) -> Expr:
            if n not in values:
                values[n] = self._spill(n, column).load(self.lanes)
            return self.fn.splat(values[n], self.lanes)

        for n in body:
            step = self.code[n]
            operands = [read(operand) for operand in step.operands]
            if step.opcode == "across":
                old = totals[n].get()
                new = getattr(xp, step.parameter)(old, operands[0])
                totals[n].set(new if mask is None else xp.where(mask, new, old))
            elif step.opcode == "down":
                at, combine = self._spill(n, column), getattr(xp, step.parameter[0])
                at.store(combine(at.load(self.lanes), operands[0]))
            else:
                values[n] = self.elements.vector(n, operands, column, self.lanes, mask)
            if n in self.sweeps.spills:
                self._spill(n, column).store(values[n])


@functools.lru_cache(maxsize=2048)
def _compile(target: Target, nest: Nest, slot: int | None, *row: Any) -> tuple[Any, int, float]:
    """The kernel, the bytes that it spills for a column, and about its nanoseconds an element."""
    template = _Template(target, nest, *row)
    cost = sum(_COSTS.get(step.opcode, 0.01) for step in nest.code if step.level is Level.ELEMENT)
    kernel = template.in_tasks() if slot is None else template.in_slot(slot)
    return kernel.compile(), template.sweeps.record, cost + nest.steps.count(None)


def _cost(rows: int, columns: int, each: float, lanes: int) -> int:
    return int(rows * (2 + each * max(columns, lanes)))


def _tasks(rows: int, columns: int, tile: int, block: int, segment: int) -> int:
    return rows // segment * ceildiv(segment, block) * ceildiv(columns, tile)


def _lanes(target: Target, loops: Loops) -> int:
    if target.lanes >= _WIDE:
        return _WIDE
    columns, tile = estimate((loops.extent.shape[-1], loops.extent.tile))
    if columns <= _WIDE:
        return target.lanes if columns <= target.lanes else _WIDE
    is_long = any(x.opcode in maths.FUNCTIONS or x.opcode == "across" for x in loops.nest.code)
    return _WIDE if is_long and (tile >= 256 or not columns % _WIDE) else target.lanes


def launch(target: Target, loops: Loops) -> Launch:
    ((*_, columns), *parts), rows, lanes = loops.extent, loops.extent.rows, _lanes(target, loops)
    is_short = type(columns) is int and columns <= _WIDE and hint_of(rows) >= _MANY_ROWS
    row = lanes, exact_quotient(columns, lanes) is None, columns if is_short else 0
    kernel, spilled, each = _compile(target, loops.nest, None, *row)
    tasks = computed(_tasks, rows, columns, *parts)
    cost = computed(_cost, rows, columns, each, target.lanes)
    return Launch(kernel, [*loops.arguments(), *parts], tasks, cost, spilled * (parts[0] + lanes))


def slot_launch(target: Target, slot: Slot, grain: int) -> Launch:
    """For a template that parts rows only at multiples of `grain` columns."""
    loops, columns = slot.loops, slot.loops.extent.shape[-1]
    lanes = _lanes(target, loops)
    has_tail = grain % lanes > 0 or exact_quotient(columns, lanes) is None
    width = columns if type(columns) is int and columns <= min(grain, lanes) else 0
    kernel, _, each = _compile(target, loops.nest, slot.position, lanes, has_tail, width)
    cost = computed(_cost, loops.extent.rows, columns, each, target.lanes)
    return Launch(kernel, loops.arguments(), cost=cost)


def run_slot(
    call: Callable[..., None],
    corner: Sequence[Expr],
    sizes: Sequence[Expr],
    at: Pointer,
    pitch: Expr,
) -> None:
    """Call a slot's kernel for a block of its matrix, whose first element is `at`."""
    (row, column), block = corner, at.function.local(WORD, 4)
    origin = at + -(row * pitch + column)
    for n, word in enumerate((column, column + sizes[1], origin.address(), pitch)):
        block[n] = word
    call(row, row + sizes[0], block.address())
