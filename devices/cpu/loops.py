"""A fused loop nest as vector code.

A task is a block of rows and a tile of columns. Each row is swept once for every reduction that a
later value depends on, so a layer norm reads memory once and does the rest in cache.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backend import Launch, Region, as_word
from ..symbolic import ceildiv, computed, estimate, exact_quotient, hint_of
from ..tile import maths, xp
from ..tile.expr import Expr
from ..tile.nest import Extent, Instruction, Level, Nest, identity, stages
from .convention import KernelFunction, dot
from .jit import LANES, Kernel
from .llvm import Pointer, Variable

_EFFECTS = ("store", "down", "across")
_REREAD = ("load", "position")
_STRETCH = 64  # vectors that are summed on their own first, for accuracy
#: Lanes for long formulas. Where that is two registers, each hides the other's latency.
_WIDE = 16
#: From so many rows, those that fit in `_WIDE` lanes get a kernel for their very length.
_MANY_ROWS = 32


class _Sweeps:
    """Which instructions each sweep over a row runs, and which values wait in scratch memory."""

    def __init__(self, code: Sequence[Instruction]) -> None:
        self.stages = stages(code)
        self.bodies: list[list[int]] = []
        self.spills: dict[int, None] = {}
        self.downs = [n for n, step in enumerate(code) if step.opcode == "down"]
        computed: set[int] = set()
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
                    if n in computed and code[n].opcode not in _REREAD:
                        self.spills[n] = None
                    elif code[n].level is Level.ELEMENT and n not in body:
                        body.add(n)
                        pending.append(n)
            computed |= {n for n in body if code[n].level is Level.ELEMENT}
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


class _Printer:
    def __init__(self, nest: Nest, sweeps: _Sweeps, lanes: int, has_tail: bool, width: int) -> None:
        self.code, self.sweeps, self.lanes, self.has_tail = nest.code, sweeps, lanes, has_tail
        self.width = width
        self.fn = fn = KernelFunction()
        self.values: dict[int, Expr] = {}
        self.registers = {n: fn.local(self.code[n].dtype, lanes) for n in sweeps.places if width}
        self.tile, self.block, self.segment, *self.sizes, self.columns = fn.next_words(
            nest.rank + 4
        )
        self.addresses, self.strides, self.steps = [], [], []
        for step in nest.steps:
            self.addresses.append(fn.next_address())
            *strides, along = fn.next_words(nest.rank + 1)
            self.strides.append(strides)
            self.steps.append(along if step is None else step)
        for n, instruction in enumerate(self.code):
            if instruction.opcode == "scalar":
                self.values[n] = fn.next_scalar(instruction.dtype)

    def print(self) -> str:
        fn = self.fn
        self.offsets = [fn.constant(0)] * len(self.addresses)
        self._run_scalars(Level.KERNEL, 0)
        tiles, blocks = fn.ceil_div(self.columns, self.tile), fn.ceil_div(self.segment, self.block)
        with fn.loop(fn.begin, fn.end) as task:
            self.block_number, self.tile_number = fn.divmod(task, tiles)
            segment, block = fn.divmod(self.block_number, blocks)
            first = segment * self.segment + block * self.block
            last = xp.minimum(first + self.block, (segment + 1) * self.segment)
            self.left = self.tile_number * self.tile
            self.right = xp.minimum(self.left + self.tile, self.columns)
            if self.width:
                self.tile_number, self.left, self.right = map(fn.constant, (0, 0, self.width))
            self._start_block()
            row = fn.variable(first)
            with fn.repeat() as while_:  # once for each stretch of rows that have one stride
                while_(row.get() < last)
                coordinates = fn.unravel(row.get(), self.sizes)
                starts = [dot(coordinates, strides) for strides in self.strides]
                count = xp.minimum(self.sizes[-1] - coordinates[-1], last - row.get())
                with fn.loop(0, count) as n:
                    pairs = zip(starts, self.strides, strict=True)
                    self.offsets = [start + n * strides[-1] for start, strides in pairs]
                    self._row()
                row.set(row.get() + count)
            self._end_block()
        return fn.source()

    def _row(self) -> None:
        for stage, body in enumerate(self.sweeps.bodies):
            self._run_scalars(Level.ROW, stage)
            if body:
                self._sweep(body)

    def _pointer(self, region: int, dtype: np.dtype) -> Pointer:
        return self.fn.pointer(self.addresses[region], dtype) + self.offsets[region]

    def _totals(self, step: Instruction) -> Pointer:
        start = self.fn.pointer(self.addresses[step.parameter[1]], step.dtype)
        return start + self.block_number * self.columns

    def _spill(self, n: int, column: Expr) -> Pointer:
        if self.width:
            return self.registers[n]
        record = self.fn.scratch + (column - self.left) * self.sweeps.record
        return self.fn.pointer(record + self.sweeps.places[n] * self.lanes, self.code[n].dtype)

    def _identity(self, combine: str, dtype: np.dtype) -> Expr:
        return self.fn.splat(self.fn.constant(identity(combine, dtype), dtype), self.lanes)

    def _start_block(self) -> None:
        for n in self.sweeps.downs:
            start = self._identity(self.code[n].parameter[0], self.code[n].dtype)
            with self.fn.loop(self.left, self.right, self.lanes) as column:
                self._spill(n, column).store(start)

    def _end_block(self) -> None:
        for n in self.sweeps.downs:
            with self.fn.loop(self.left, self.right, self.lanes) as column:
                mask = (
                    self.fn.first_lanes(self.right - column, self.lanes) if self.has_tail else None
                )
                (self._totals(self.code[n]) + column).store(
                    self._spill(n, column).load(self.lanes), mask
                )

    def _run_scalars(self, level: Level, stage: int) -> None:
        for n, step in enumerate(self.code):
            if step.level is not level or self.sweeps.stages[n] != stage or n in self.values:
                continue
            operands = [self.values[operand] for operand in step.operands]
            match step.opcode:
                case "constant":
                    value = np.frombuffer(step.parameter, step.dtype)[0]
                    self.values[n] = self.fn.constant(value, step.dtype)
                case "load":
                    self.values[n] = self._pointer(step.parameter, step.dtype).load()
                case "pick":
                    self.values[n] = self._pointer(step.parameter, step.dtype)[operands[0]]
                case "position":
                    self.values[n] = self.offsets[step.parameter]
                case "store":
                    self._pointer(step.parameter, step.dtype)[self.tile_number] = operands[0]
                case _:
                    self.values[n] = self.fn.emit(step.opcode, step.dtype, *operands)

    def _sweep(self, body: list[int]) -> None:
        fn = self.fn
        totals = {
            n: fn.variable(self._identity(self.code[n].parameter, self.code[n].dtype))
            for n in body
            if self.code[n].opcode == "across"
        }
        whole = self.right - ((self.right - self.left) & (self.lanes - 1))
        sums = [n for n in totals if self.code[n].parameter == "add"]
        with fn.loop(self.left, whole, _STRETCH * self.lanes if sums else whole) as start:
            partial = {n: fn.variable(self._identity("add", self.code[n].dtype)) for n in sums}
            stop = xp.minimum(start + _STRETCH * self.lanes, whole) if sums else whole
            with fn.loop(start, stop, self.lanes) as column:
                self._run_vectors(body, totals | partial, column, None)
            for n in sums:
                totals[n].set(totals[n].get() + partial[n].get())
        if self.has_tail:
            with fn.when(whole < self.right):
                self._run_vectors(
                    body, totals, whole, fn.first_lanes(self.right - whole, self.lanes)
                )
        for n, total in totals.items():
            self.values[n] = fn.across(getattr(xp, self.code[n].parameter), total.get())

    def _run_vectors(
        self, body: list[int], totals: dict[int, Variable], column: Expr, mask: Expr | None
    ) -> None:
        fn, values = self.fn, dict(self.values)

        def read(n: int) -> Expr:
            if n not in values:
                values[n] = self._spill(n, column).load(self.lanes)
            return fn.splat(values[n], self.lanes)

        def element(step: Instruction) -> tuple[Pointer, Expr | int]:
            along = self.steps[step.parameter]
            return self._pointer(step.parameter, step.dtype) + column * along, along

        for n in body:
            step = self.code[n]
            operands = [read(operand) for operand in step.operands]
            match step.opcode:
                case "load":
                    at, along = element(step)
                    values[n] = at.load(self.lanes, mask, along)
                case "store":
                    at, along = element(step)
                    at.store(operands[0], mask, along)
                case "pick":
                    (at, along), index = element(step), step.operands[0]
                    if self.code[index].level is Level.ELEMENT:
                        offsets = operands[0] + fn.lane_numbers(self.lanes) * along
                        values[n] = at.gather(offsets, mask)
                    else:
                        values[n] = (at + values[index]).load(self.lanes, mask, along)
                case "position":
                    along, index = self.steps[step.parameter], column + fn.lane_numbers(self.lanes)
                    values[n] = self.offsets[step.parameter] + index * along
                case "across":
                    old = totals[n].get()
                    new = getattr(xp, step.parameter)(old, operands[0])
                    totals[n].set(new if mask is None else xp.where(mask, new, old))
                case "down":
                    at, combine = self._spill(n, column), getattr(xp, step.parameter[0])
                    at.store(combine(at.load(self.lanes), operands[0]))
                case _:
                    values[n] = fn.emit(step.opcode, step.dtype, *operands)
            if n in self.sweeps.spills:
                self._spill(n, column).store(values[n])


@functools.lru_cache(maxsize=2048)
def _compile(nest: Nest, lanes: int, has_tail: bool, width: int) -> tuple[Kernel, int, float]:
    """The kernel, the bytes that it spills for a column, and about its nanoseconds an element.

    Rows of whole vectors need no code for a last, partial one, which halves the time to compile.
    A `width` other than 0 is the length of every row, which is then one vector and needs no loop.
    """
    sweeps = _Sweeps(nest.code)
    weights = dict.fromkeys(maths.FUNCTIONS, 0.2) | {
        "load": 0.05,
        "pick": 0.3,
        "store": 0.08,
        "down": 0.05,
    }
    cost = sum(weights.get(step.opcode, 0.01) for step in nest.code if step.level is Level.ELEMENT)
    return (
        Kernel(_Printer(nest, sweeps, lanes, has_tail, width).print()),
        sweeps.record,
        cost + nest.steps.count(None),
    )


def _work(
    rows: int, columns: int, tile: int, block: int, segment: int, cost: float
) -> tuple[int, int]:
    """The number of tasks, and about their nanoseconds."""
    tasks = rows // segment * ceildiv(segment, block) * ceildiv(columns, tile)
    return tasks, int(rows * (2 + cost * max(columns, LANES)))


def launch(nest: Nest, extent: Extent, regions: Sequence[Region], scalars: Sequence[Any]) -> Launch:
    (*_, columns), tile, block, segment = extent
    is_long = any(x.opcode in maths.FUNCTIONS or x.opcode == "across" for x in nest.code)
    lanes, rows = _WIDE, extent.rows
    if LANES < _WIDE:
        if estimate(columns) <= _WIDE:
            lanes = LANES if estimate(columns) <= LANES else _WIDE
        elif not (is_long and (estimate(tile) >= 256 or not estimate(columns) % _WIDE)):
            lanes = LANES
    is_short = type(columns) is int and columns <= _WIDE and hint_of(rows) >= _MANY_ROWS
    has_tail = exact_quotient(columns, lanes) is None
    kernel, spilled, cost = _compile(nest, lanes, has_tail, columns if is_short else 0)
    arguments: list[int | Region] = [tile, block, segment, *extent.shape]
    for region in regions:
        arguments += [region, *region.layout.strides]
    arguments += map(as_word, scalars)
    tasks, total = computed(_work, rows, columns, tile, block, segment, cost)
    return Launch(kernel, arguments, tasks, total, spilled * (tile + lanes))
